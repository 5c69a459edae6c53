; Where AGPRs share the file, `amdgpu-num-vgpr` allows as many of them again, so 24 values need no scratch there.
; targets: gfx906 gfx908 gfx942
; run: k grid=1 inout:i32[0..24]->[23 22 21 20 19 18 17 16 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0]
; run: kept grid=1 inout:i32[0..24]->[23 22 21 20 19 18 17 16 15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0]
; count: gfx942 k scratch_|v_accvgpr 0
; count: gfx908 k buffer_ 0
; count: gfx942 kept scratch_ 0

define void @reverse(ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %p = getelementptr [24 x i32], ptr addrspace(1) %out, i32 %t
  %v = load volatile <24 x i32>, ptr addrspace(1) %p, align 4
  %r = shufflevector <24 x i32> %v, <24 x i32> poison, <24 x i32> <i32 23, i32 22, i32 21, i32 20, i32 19, i32 18, i32 17, i32 16, i32 15, i32 14, i32 13, i32 12, i32 11, i32 10, i32 9, i32 8, i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  store volatile <24 x i32> %r, ptr addrspace(1) %p, align 4
  ret void
}
define amdgpu_kernel void @k(ptr addrspace(1) %out) "amdgpu-num-vgpr"="20" "amdgpu-waves-per-eu"="2,4" {
  call void @reverse(ptr addrspace(1) %out)
  ret void
}
define amdgpu_kernel void @kept(ptr addrspace(1) %out) "amdgpu-num-vgpr"="20" "amdgpu-agpr-alloc"="20" {
  call void @reverse(ptr addrspace(1) %out)
  ret void
}
