; A feature that the target lacks is ignored, and an alias may name a part of a variable.
; run: k grid=2 out:i32[6 7]

@table = weak_odr addrspace(4) constant [3 x i32] [i32 5, i32 6, i32 7], section ".rodata", align 4
@tail = alias i32, getelementptr (i32, ptr addrspace(4) @table, i32 1)

define amdgpu_kernel void @k(ptr addrspace(1) %out) "target-features"="+cumode,+tgsplit" {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(4) @tail, i32 %t
  %v = load i32, ptr addrspace(4) %at
  call void asm sideeffect "; a comment", "~{memory}"()
  %v.to = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %v, ptr addrspace(1) %v.to
  ret void
}
