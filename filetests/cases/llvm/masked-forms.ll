; A gather in LLVM 21's spelling, and a store that packs. A lane that is left out touches no memory.
; run: k in:i32[13] in:i32[10 20 30] inout:i32[0 0 0 0]->[30 10 20 0]

define amdgpu_kernel void @k(ptr addrspace(1) %bits, ptr addrspace(1) %x, ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr i32, ptr addrspace(1) %bits, i32 %t
  %a = load i32, ptr addrspace(1) %a.at
  %n = trunc i32 %a to i4
  %m = bitcast i4 %n to <4 x i1>
  %at = getelementptr i32, ptr addrspace(1) %x, <4 x i32> <i32 2, i32 9999, i32 0, i32 1>
  %v = call <4 x i32> @llvm.masked.gather.v4i32.v4p1(<4 x ptr addrspace(1)> %at, i32 4, <4 x i1> %m, <4 x i32> poison)
  call void @llvm.masked.compressstore.v4i32(<4 x i32> %v, ptr addrspace(1) align 4 %out, <4 x i1> %m)
  ret void
}
