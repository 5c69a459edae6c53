; The intrinsics that only move lanes, and a wave operation on a value that several hold.
; run: k in:i32[0 1 2 3] out:i32[2 3 3 1] out:i32[0 1 2 3]

define amdgpu_kernel void @k(ptr addrspace(1) %x, ptr addrspace(1) %out, ptr addrspace(1) %copy) {
  %v = load <4 x i32>, ptr addrspace(1) %x
  %reversed = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> %v)
  %halves = call { <2 x i32>, <2 x i32> } @llvm.vector.deinterleave2.v4i32(<4 x i32> %reversed)
  %even = extractvalue { <2 x i32>, <2 x i32> } %halves, 0
  %high = call <2 x i32> @llvm.vector.extract.v2i32.v4i32(<4 x i32> %v, i64 2)
  %mixed = call <4 x i32> @llvm.vector.interleave2.v4i32(<2 x i32> %high, <2 x i32> %even)
  %r = call <4 x i32> @llvm.vector.insert.v4i32.v2i32(<4 x i32> %mixed, <2 x i32> %even, i64 2)
  store <4 x i32> %r, ptr addrspace(1) %out
  %wide = bitcast <4 x i32> %v to i128
  %first = call i128 @llvm.amdgcn.readfirstlane.i128(i128 %wide)
  store i128 %first, ptr addrspace(1) %copy
  ret void
}
