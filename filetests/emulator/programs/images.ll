; Samples, loads, stores and sizes. The samples are those of OpenCL's chapter on addressing and filtering.
; targets: gfx803 gfx906 gfx1010 gfx1030 gfx1100 gfx1201
; run: line grid=4 image1d:in:r32_float:4:f32[10 20 30 40] sampler:nearest:edge in:f32[-3 0.9 2 7] out:f32[10 10 30 40]
; run: line grid=4 image1d:in:r32_float:4:f32[10 20 30 40] sampler:linear:border in:f32[0 0.5 1.75 4.25] out:f32[5 10 22.5 10]
; run: line grid=3 image1d:in:r32_float:4:f32[10 20 30 40] sampler:linear:repeat:normalized in:f32[0 1.25 -0.125] out:f32[25 15 40]
; run: line grid=3 image1d:in:r32_float:4:f32[10 20 30 40] sampler:nearest:mirror:normalized in:f32[-0.3 1.1 2.1] out:f32[20 40 10]
; run: lines grid=3 image1d_array:in:r8_unorm:2x2:u8[0 255 255 255] sampler:linear:edge in:f32[1 0.4 1 0.6 0 9] out:f32[0.5 1 1]
; run: plane grid=2 image2d:in:r32_float:2x2:f32[0 4 8 12] sampler:linear:edge in:f32[1 1 0 0.75 1.5 0] out:f32[6 9]
; run: plane image2d:in:r32_uint:2x2:u32[0..4] sampler:linear:edge in:f32[1 1 0] out:f32[_] fails="an image of integers"
; run: planes grid=2 image2d_array:in:r16_float:1x2x2:f16[0 4 8 12] sampler:linear:edge:normalized
;   in:f32[0.5 0.5 1 0.5 0.25 0] out:f32[10 0]
; run: volume grid=2 image3d:in:r32_float:2x2x2:f32[0..8] sampler:linear:edge in:f32[1 1 1 1.5 0.5 1.25] out:f32[3.5 4]
; run: fetch grid=3 image3d:in:rg8_uint:1x2x2:u8[1..9] in:i32[0 1 1 0 0 2 0 0 0 0 0 1] out:u32[7 8 0 1 0 0 0 1 0 0 0 1]
; run: measure image3d:in:r8_uint:5x3x2:u8[0*30] in:i32[0] out:u32[5 3 2 1]
; run: fill grid=2 image2d:inout:r32_float:3x1:f32[1 2 3]->[9 9 3]

define amdgpu_kernel void @line(ptr addrspace(4) %i, ptr addrspace(4) %s, ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %image = load <8 x i32>, ptr addrspace(4) %i
  %sampler = load <4 x i32>, ptr addrspace(4) %s
  %at.x = getelementptr [1 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %x = load float, ptr addrspace(1) %at.x
  %value = call float @llvm.amdgcn.image.sample.lz.1d(i32 1, float %x, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %value, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @lines(ptr addrspace(4) %i, ptr addrspace(4) %s, ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %image = load <8 x i32>, ptr addrspace(4) %i
  %sampler = load <4 x i32>, ptr addrspace(4) %s
  %at.x = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %x = load float, ptr addrspace(1) %at.x
  %at.layer = getelementptr [2 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %layer = load float, ptr addrspace(1) %at.layer
  %value = call float @llvm.amdgcn.image.sample.lz.1darray(i32 1, float %x, float %layer, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %value, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @plane(ptr addrspace(4) %i, ptr addrspace(4) %s, ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %image = load <8 x i32>, ptr addrspace(4) %i
  %sampler = load <4 x i32>, ptr addrspace(4) %s
  %at.x = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %x = load float, ptr addrspace(1) %at.x
  %at.y = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %y = load float, ptr addrspace(1) %at.y
  %at.level = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 2
  %level = load float, ptr addrspace(1) %at.level
  %value = call float @llvm.amdgcn.image.sample.l.2d(i32 1, float %x, float %y, float %level, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %value, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @planes(ptr addrspace(4) %i, ptr addrspace(4) %s, ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %image = load <8 x i32>, ptr addrspace(4) %i
  %sampler = load <4 x i32>, ptr addrspace(4) %s
  %at.x = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %x = load float, ptr addrspace(1) %at.x
  %at.y = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %y = load float, ptr addrspace(1) %at.y
  %at.layer = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 2
  %layer = load float, ptr addrspace(1) %at.layer
  %value = call float @llvm.amdgcn.image.sample.lz.2darray(i32 1, float %x, float %y, float %layer, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %value, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @volume(ptr addrspace(4) %i, ptr addrspace(4) %s, ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %image = load <8 x i32>, ptr addrspace(4) %i
  %sampler = load <4 x i32>, ptr addrspace(4) %s
  %at.x = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 0
  %x = load float, ptr addrspace(1) %at.x
  %at.y = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 1
  %y = load float, ptr addrspace(1) %at.y
  %at.z = getelementptr [3 x float], ptr addrspace(1) %in, i32 %id, i32 2
  %z = load float, ptr addrspace(1) %at.z
  %value = call float @llvm.amdgcn.image.sample.lz.3d(i32 1, float %x, float %y, float %z, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %id
  store float %value, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @fetch(ptr addrspace(4) %i, ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %image = load <8 x i32>, ptr addrspace(4) %i
  %at.x = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %x = load i32, ptr addrspace(1) %at.x
  %at.y = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id, i32 1
  %y = load i32, ptr addrspace(1) %at.y
  %at.z = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id, i32 2
  %z = load i32, ptr addrspace(1) %at.z
  %at.level = getelementptr [4 x i32], ptr addrspace(1) %in, i32 %id, i32 3
  %level = load i32, ptr addrspace(1) %at.level
  %value = call <4 x float> @llvm.amdgcn.image.load.mip.3d(i32 15, i32 %x, i32 %y, i32 %z, i32 %level, <8 x i32> %image, i32 0, i32 0)
  %to = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %id
  store <4 x float> %value, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @measure(ptr addrspace(4) %i, ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %image = load <8 x i32>, ptr addrspace(4) %i
  %at.level = getelementptr [1 x i32], ptr addrspace(1) %in, i32 %id, i32 0
  %level = load i32, ptr addrspace(1) %at.level
  %value = call <4 x float> @llvm.amdgcn.image.getresinfo.3d(i32 15, i32 %level, <8 x i32> %image, i32 0, i32 0)
  %to = getelementptr <4 x float>, ptr addrspace(1) %out, i32 %id
  store <4 x float> %value, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @fill(ptr addrspace(4) %i) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %image = load <8 x i32>, ptr addrspace(4) %i
  call void @llvm.amdgcn.image.store.2d(float 9.0, i32 1, i32 %id, i32 0, <8 x i32> %image, i32 0, i32 0)
  ret void
}
