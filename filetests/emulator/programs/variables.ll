; Variables keep their values from one run to the next, and one holds another's address.
; run: count out:i32[5 0]
; run: count out:i32[6 5]

@counter = protected addrspace(1) global i32 5
@previous = protected addrspace(1) global i32 0
@pointer = protected addrspace(1) externally_initialized global ptr addrspace(1) @counter

define amdgpu_kernel void @count(ptr addrspace(1) %out) {
  %at = load ptr addrspace(1), ptr addrspace(1) @pointer
  %now = atomicrmw add ptr addrspace(1) %at, i32 1 monotonic
  %before = atomicrmw xchg ptr addrspace(1) @previous, i32 %now monotonic
  store i32 %now, ptr addrspace(1) %out
  %second = getelementptr i32, ptr addrspace(1) %out, i32 1
  store i32 %before, ptr addrspace(1) %second
  ret void
}
