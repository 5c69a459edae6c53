; `s.sendmsghalt` takes its data from M0, and is skipped where no lane comes to it.
;
; targets: gfx803 gfx1100 gfx1201
; interpreter: no
; snapshot: asm gfx803 gfx1100
; count: gfx803 gfx1201 k s_sendmsghalt 1
; run: k grid=2 inout:i32[0 0]->[7 7]

define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %lane
  %data = load i32, ptr addrspace(1) %at
  %halts = icmp ne i32 %data, 0
  br i1 %halts, label %halt, label %done
halt:
  call void @llvm.amdgcn.s.sendmsghalt(i32 1, i32 %data)
  br label %done
done:
  store i32 7, ptr addrspace(1) %at
  ret void
}
