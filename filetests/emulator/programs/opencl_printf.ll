; LLVM lowers the call to a record, for which `__printf_alloc` finds room.
; run: k grid=2 prints="0: 1.50 -7 words 1,2\n1: 1.50 -7 words 1,2\n"

target triple = "amdgcn-amd-amdhsa"

@format = private addrspace(4) constant [24 x i8] c"%d: %.2f %ld %s %v2hld\0A\00"
@word = private addrspace(4) constant [6 x i8] c"words\00"

declare i32 @printf(ptr addrspace(4), ...)

define hidden ptr addrspace(1) @__printf_alloc(i32 %bytes) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %place = getelementptr i8, ptr addrspace(4) %hidden, i32 72
  %buffer = load ptr addrspace(1), ptr addrspace(4) %place
  %used = atomicrmw add ptr addrspace(1) %buffer, i32 %bytes monotonic
  %offset = add i32 %used, 8
  %record = getelementptr i8, ptr addrspace(1) %buffer, i32 %offset
  ret ptr addrspace(1) %record
}

define amdgpu_kernel void @k() {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  call i32 (ptr addrspace(4), ...) @printf(ptr addrspace(4) @format, i32 %id, double 1.5, i64 -7, ptr addrspace(4) @word, <2 x i32> <i32 1, i32 2>)
  ret void
}
