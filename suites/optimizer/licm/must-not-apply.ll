; What a store may change, or what might trap, stays in the loop.
; RUN: opt -S -passes='licm' %s | FileCheck %s

declare void @use(i32)
declare void @effect()

; CHECK-LABEL: define {{.*}}@may_alias(
; CHECK: loop:
; CHECK: load i32
; CHECK: store i32
; CHECK: exit:
define void @may_alias(ptr %p, ptr %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %w = add i32 %v, %i
  store i32 %w, ptr %q
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: define {{.*}}@may_trap(
; CHECK: @effect
; CHECK-NEXT: udiv
define void @may_trap(i32 %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @effect()
  %y = udiv i32 1, %x
  call void @use(i32 %y)
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
