; OpenCL 2.0's get_local_size picks one of two hidden arguments. The kernel must not then ask for a hostcall buffer or a heap.
; snapshot: ir

define amdgpu_kernel void @k(ptr addrspace(1) %out) #0 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %count = load i32, ptr addrspace(4) %hidden
  %whole = icmp ult i32 %group, %count
  %offset = select i1 %whole, i64 12, i64 18
  %at = getelementptr inbounds i8, ptr addrspace(4) %hidden, i64 %offset
  %size = load i16, ptr addrspace(4) %at
  store i16 %size, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-no-hostcall-ptr" "amdgpu-no-heap-ptr" }
