; Every spelling of a number, and the constant expressions of LLVM 15.
; run: k out:u32[0x7f800000 0xffc00000 0x7fc0003f 0xff800001 0xc1400000 0x3dcccccd 1 128 0xffffff80 5 9] out:u16[0x3c00 0xfc00 0x7fc1 0x2e66 0x7d00]

/* A brace in a comment: { " ; */
define amdgpu_kernel void @k(ptr addrspace(1) align(4) %words, ptr addrspace("G") %halves) "uniform-work-group-size" {
  store <6 x float> <float +inf, float -qnan, float +nan(0x3F), float -snan(0x1), float -0x1.8p3, float 1.000000e-01>, ptr addrspace(1) %words, align 4
  %tiny = getelementptr i32, ptr addrspace(1) %words, i32 6 /* } */
  store float 0x1.p-149, ptr addrspace(1) %tiny
  %integers = getelementptr i32, ptr addrspace(1) %words, i32 7
  store [4 x b32] [b32 u0x80, b32 s0x80,
    b32 select (i1 icmp ult (i32 1, i32 2), b32 5, b32 6),
    b32 extractelement (<2 x b32> <b32 8, b32 9>, i32 1)], ptr addrspace(1) %integers
  store { half, half, bfloat, half, half } { half f0x3C00, half -inf, bfloat +nan(0x1), half 1.000000e-01, half 0x7FF4000000000000 }, ptr addrspace(1) %halves
  ret void
}
