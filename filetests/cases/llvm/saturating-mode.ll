; Triton's conversions to 8 bits: with the mode's overflow bit set, what is too large becomes the largest number.
; run: k grid=4 in:f32[1 1e9 -1e9 inf] out:u32[0x4040 0x407f 0x40ff 0x4080] out:u16[0x3c00 0x7bff 0xfbff 0x7c00]
; targets: gfx90a gfx942 gfx1201

target triple = "amdgpu9.42-amd-amdhsa"

define amdgpu_kernel void @k(ptr addrspace(1) %x, ptr addrspace(1) %bytes, ptr addrspace(1) %halves) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)
  %a.at = getelementptr float, ptr addrspace(1) %x, i32 %t
  %a = load float, ptr addrspace(1) %a.at
  %r = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float %a, float 1.0, i32 0, i1 false)
  %h = fptrunc float %a to half
  %r.to = getelementptr i32, ptr addrspace(1) %bytes, i32 %t
  store i32 %r, ptr addrspace(1) %r.to
  %h.to = getelementptr half, ptr addrspace(1) %halves, i32 %t
  store half %h, ptr addrspace(1) %h.to
  ret void
}
