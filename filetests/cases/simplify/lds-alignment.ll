; An array in LDS gets the alignment that its size allows, so its neighbouring elements are read at once.
; targets: gfx1100
; snapshot: asm gfx1100
; run: k grid=4 out:i32[6*4]
; count: gfx1100 k ds_load 1

@odd = internal addrspace(3) global i8 undef, align 1
@halves = internal addrspace(3) global [4 x i16] undef, align 2

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  store volatile i8 1, ptr addrspace(3) @odd
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %own = getelementptr i16, ptr addrspace(3) @halves, i32 %t
  %short = trunc i32 %t to i16
  store i16 %short, ptr addrspace(3) %own
  fence syncscope("workgroup") acq_rel
  %a = load i16, ptr addrspace(3) @halves
  %b = load i16, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @halves, i32 2)
  %c = load i16, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @halves, i32 4)
  %d = load i16, ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @halves, i32 6)
  %ab = add i16 %a, %b
  %cd = add i16 %c, %d
  %sum = add i16 %ab, %cd
  %wide = zext i16 %sum to i32
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %wide, ptr addrspace(1) %at
  ret void
}
