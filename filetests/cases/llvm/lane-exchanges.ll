; `ds.permute` sends: the last sender wins, and a lane that nobody names gets 0. `fcmp` is a ballot, and the swap trades rows.
; run: send grid=4 in:i32[8 0 8 4] out:i32[11 13 12 0]
; run: compare grid=4 in:f32[1 2 3 nan] out:i64[1*4] out:i64[14*4]
; run: swap grid=32 out:i32[0..16 100..116] out:i32[16..32 116..132]

define amdgpu_kernel void @send(ptr addrspace(1) %x, ptr addrspace(1) %out) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr i32, ptr addrspace(1) %x, i32 %t
  %a = load i32, ptr addrspace(1) %a.at
  %v = add i32 %t, 10
  %r = call i32 @llvm.amdgcn.ds.permute(i32 %a, i32 %v)
  %r.to = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %r, ptr addrspace(1) %r.to
  ret void
}

define amdgpu_kernel void @compare(ptr addrspace(1) %x, ptr addrspace(1) %olt, ptr addrspace(1) %uge) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %a.at = getelementptr float, ptr addrspace(1) %x, i32 %t
  %a = load float, ptr addrspace(1) %a.at
  %r = call i64 @llvm.amdgcn.fcmp.i64.f32(float %a, float 2.0, i32 4)
  %s = call i64 @llvm.amdgcn.fcmp.i64.f32(float %a, float 2.0, i32 11)
  %r.to = getelementptr i64, ptr addrspace(1) %olt, i32 %t
  store i64 %r, ptr addrspace(1) %r.to
  %s.to = getelementptr i64, ptr addrspace(1) %uge, i32 %t
  store i64 %s, ptr addrspace(1) %s.to
  ret void
}

define amdgpu_kernel void @swap(ptr addrspace(1) %first, ptr addrspace(1) %second) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %v = add i32 %t, 100
  %both = call { i32, i32 } @llvm.amdgcn.permlane16.swap(i32 %t, i32 %v, i1 false, i1 false)
  %r = extractvalue { i32, i32 } %both, 0
  %s = extractvalue { i32, i32 } %both, 1
  %r.to = getelementptr i32, ptr addrspace(1) %first, i32 %t
  store i32 %r, ptr addrspace(1) %r.to
  %s.to = getelementptr i32, ptr addrspace(1) %second, i32 %t
  store i32 %s, ptr addrspace(1) %s.to
  ret void
}
