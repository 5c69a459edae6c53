; `llvm.pow` follows C in its special cases, and an exact power comes out exact.
; run: k grid=12 in:f32[-3 10 -8 -0.0 -0.0 -inf -1 1 nan -1 -2 0.5] in:f32[5 7 0.5 -1 0.5 0.5 inf nan 0 nan -2 inf]
;   out:f32[-243 10000000 nan -inf 0 inf 1 1 1 nan 0.25 0]

define amdgpu_kernel void @k(ptr addrspace(1) %x, ptr addrspace(1) %y, ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr float, ptr addrspace(1) %x, i32 %t
  %a = load float, ptr addrspace(1) %a.at
  %b.at = getelementptr float, ptr addrspace(1) %y, i32 %t
  %b = load float, ptr addrspace(1) %b.at
  %r = call float @llvm.pow.f32(float %a, float %b)
  %r.to = getelementptr float, ptr addrspace(1) %out, i32 %t
  store float %r, ptr addrspace(1) %r.to
  ret void
}
