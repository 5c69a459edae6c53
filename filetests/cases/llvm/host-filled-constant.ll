; HIP's `__constant__ float c[4];`, which the host fills with hipMemcpyToSymbol.
; snapshot: ir

target triple = "amdgcn-amd-amdhsa"
@c = protected addrspace(4) externally_initialized constant [4 x float] zeroinitializer, align 16
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %v = load float, ptr addrspace(4) @c
  store float %v, ptr addrspace(1) %p
  ret void
}
