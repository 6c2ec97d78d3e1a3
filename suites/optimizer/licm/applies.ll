; Invariant work leaves the loop, and memory is kept in a register.
; RUN: opt -S -passes='licm' %s | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: define {{.*}}@hoists(
; CHECK: entry:
; CHECK-NEXT: %y = mul
define void @hoists(i32 %x, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %y = mul i32 %x, %x
  call void @use(i32 %y)
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: define {{.*}}@promotes(
; CHECK: %p.promoted = load
; CHECK-NOT: store
; CHECK: exit:
; CHECK: store i32
define void @promotes(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %p
  %w = add i32 %v, %i
  store i32 %w, ptr %p
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
