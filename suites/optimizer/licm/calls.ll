; A call that may not return is hoisted only if no effect comes before it.
; RUN: opt -S -passes=licm %s | FileCheck %s

declare i32 @may_hang(i32) memory(none) nounwind

; CHECK-LABEL: @first(
; CHECK: call i32 @may_hang
; CHECK: loop:
define void @first(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = call i32 @may_hang(i32 %n)
  store volatile i32 %x, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @after_a_store(
; CHECK: loop:
; CHECK: call i32 @may_hang
define void @after_a_store(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store i32 %i, ptr %p
  %x = call i32 @may_hang(i32 %n)
  store volatile i32 %x, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
