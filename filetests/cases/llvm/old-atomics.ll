; The intrinsics that `atomicrmw` has replaced, a buffer's compare-and-swap, and atomics through a buffer pointer.
; run: k grid=4 inout:i32[0]->[1] inout:f32[1]->[3] inout:i32[0 5 2 5]->[10 6 10 5]

define amdgpu_kernel void @k(ptr addrspace(1) %count, ptr addrspace(1) %sum, ptr addrspace(1) %words) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %a = call i32 @llvm.amdgcn.atomic.inc.i32.p1(ptr addrspace(1) %count, i32 2, i32 2, i32 0, i1 false)
  %b = call float @llvm.amdgcn.global.atomic.fadd.f32.p1.f32(ptr addrspace(1) %sum, float 0.5)
  %buffer = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %words, i16 0, i32 12, i32 159744)
  %offset = shl i32 %t, 2
  %c = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32(i32 9, i32 %t, ptr addrspace(8) %buffer, i32 %offset, i32 0, i32 0)
  %start = addrspacecast ptr addrspace(8) %buffer to ptr addrspace(7)
  %at = getelementptr i32, ptr addrspace(7) %start, i32 %t
  %d = atomicrmw add ptr addrspace(7) %at, i32 1 monotonic
  ret void
}
