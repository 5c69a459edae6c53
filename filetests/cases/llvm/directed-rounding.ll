; `llvm.fptrunc.round` in each direction.
; run: k grid=6 in:f32[1.0001 -1.0001 1e9 1e-20 1.00048828125 2]
;   out:u16[0x3c00 0xbc00 0x7bff 0 0x3c00 0x4000]
;   out:u16[0x3c01 0xbc00 0x7c00 1 0x3c01 0x4000]
;   out:u16[0x3c00 0xbc01 0x7bff 0 0x3c00 0x4000]
;   out:u16[0x3c00 0xbc00 0x7c00 0 0x3c01 0x4000]

define amdgpu_kernel void @k(ptr addrspace(1) %x, ptr addrspace(1) %of.towardzero, ptr addrspace(1) %of.upward, ptr addrspace(1) %of.downward, ptr addrspace(1) %of.tonearestaway) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr float, ptr addrspace(1) %x, i32 %t
  %a = load float, ptr addrspace(1) %a.at
  %towardzero = call half @llvm.fptrunc.round.f16.f32(float %a, metadata !"round.towardzero")
  %towardzero.to = getelementptr half, ptr addrspace(1) %of.towardzero, i32 %t
  store half %towardzero, ptr addrspace(1) %towardzero.to
  %upward = call half @llvm.fptrunc.round.f16.f32(float %a, metadata !"round.upward")
  %upward.to = getelementptr half, ptr addrspace(1) %of.upward, i32 %t
  store half %upward, ptr addrspace(1) %upward.to
  %downward = call half @llvm.fptrunc.round.f16.f32(float %a, metadata !"round.downward")
  %downward.to = getelementptr half, ptr addrspace(1) %of.downward, i32 %t
  store half %downward, ptr addrspace(1) %downward.to
  %tonearestaway = call half @llvm.fptrunc.round.f16.f32(float %a, metadata !"round.tonearestaway")
  %tonearestaway.to = getelementptr half, ptr addrspace(1) %of.tonearestaway, i32 %t
  store half %tonearestaway, ptr addrspace(1) %tonearestaway.to
  ret void
}
