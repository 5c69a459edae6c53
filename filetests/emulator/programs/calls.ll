; Recursion and function pointers that differ between lanes, and a stack that runs out.
; run: recurse grid=4 inout:i32[1 2 6 9]->[1 1 8 34]
; run: recurse grid=1 inout:i32[100000]->[_] fails="stack overflow at call depth"
; run: point grid=4 inout:i32[0 1 7 4]->[0 -1 -7 3]
; run: grow grid=2 inout:i32[3 90]->[3 90] u32:100
; run: grow grid=2 inout:i32[3 9000]->[_ _] u32:10000 fails="stack overflow at call depth 0"

@table = internal addrspace(4) constant [2 x ptr] [ptr @fibonacci, ptr @negate]

define internal i32 @fibonacci(i32 %n) {
  %small = icmp ult i32 %n, 2
  br i1 %small, label %leaf, label %both
leaf:
  ret i32 %n
both:
  %less = sub i32 %n, 1
  %least = sub i32 %n, 2
  %a = call i32 @fibonacci(i32 %less)
  %b = call i32 @fibonacci(i32 %least)
  %sum = add i32 %a, %b
  ret i32 %sum
}

define internal i32 @negate(i32 %n) {
  %negated = sub i32 0, %n
  ret i32 %negated
}

define amdgpu_kernel void @recurse(ptr addrspace(1) %values) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %values, i32 %id
  %n = load i32, ptr addrspace(1) %at
  %result = call i32 @fibonacci(i32 %n)
  store i32 %result, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @point(ptr addrspace(1) %values) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %values, i32 %id
  %n = load i32, ptr addrspace(1) %at
  %odd = and i32 %n, 1
  %entry = getelementptr ptr, ptr addrspace(4) @table, i32 %odd
  %function = load ptr, ptr addrspace(4) %entry
  %result = call i32 %function(i32 %n)
  store i32 %result, ptr addrspace(1) %at
  ret void
}

define amdgpu_kernel void @grow(ptr addrspace(1) %values, i32 %count) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %values, i32 %id
  %n = load i32, ptr addrspace(1) %at
  %room = alloca i32, i32 %count, addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %room, i32 %n
  store volatile i32 %n, ptr addrspace(5) %slot
  %back = load volatile i32, ptr addrspace(5) %slot
  store i32 %back, ptr addrspace(1) %at
  ret void
}
