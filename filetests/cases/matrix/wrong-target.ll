; snapshot: error gfx942

define amdgpu_kernel void @tile(ptr addrspace(1) %out, <16 x half> %a) {
  %c = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %a, <16 x half> %a, <8 x float> zeroinitializer)
  store <8 x float> %c, ptr addrspace(1) %out
  ret void
}
