; A size from memory, which `stackrestore` gives back: the rounds together would overflow the arena. An object whose
; address is not kept needs no arena, however often it is made.
; run: k grid=2 in:i32[3 200] out:i32[780 780]

define amdgpu_kernel void @k(ptr addrspace(1) %x, ptr addrspace(1) %out) {
entry:
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %n.at = getelementptr i32, ptr addrspace(1) %x, i32 %t
  %n = load i32, ptr addrspace(1) %n.at
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %more, %loop ]
  %cell = alloca i32, addrspace(5)
  %saved = call ptr addrspace(5) @llvm.stacksave.p5()
  %row = alloca i32, i32 %n, addrspace(5)
  %after = alloca i8, i32 %n, align 16, addrspace(5)
  %end = getelementptr i32, ptr addrspace(5) %row, i32 %n
  %last = getelementptr i32, ptr addrspace(5) %end, i32 -1
  store i32 %i, ptr addrspace(5) %last
  store i8 77, ptr addrspace(5) %after
  %v = load i32, ptr addrspace(5) %last
  store i32 %v, ptr addrspace(5) %cell
  call void @llvm.stackrestore.p5(ptr addrspace(5) %saved)
  %w = load i32, ptr addrspace(5) %cell
  %more = add i32 %sum, %w
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 40
  br i1 %again, label %loop, label %done
done:
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %t
  store i32 %more, ptr addrspace(1) %to
  ret void
}
