; Operands that do not change meet before the loop, if that is exact.
; RUN: opt -S -passes=licm %s | FileCheck %s

; CHECK-LABEL: @sum(
; CHECK: add i32 %a, %n
; CHECK: loop:
define void @sum(ptr %p, i32 %n, i32 %a) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = add i32 %i, %a
  %y = add i32 %x, %n
  store volatile i32 %y, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @bounds(
; CHECK: @llvm.umin.i32(i32 %a, i32 %n)
; CHECK: loop:
define void @bounds(ptr %p, i32 %n, i32 %a) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = icmp ult i32 %i, %a
  %y = icmp ult i32 %i, %n
  %next = add i32 %i, 1
  %c = and i1 %x, %y
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @offsets(
; CHECK: getelementptr i8, ptr %p, i32 %n
; CHECK: loop:
define void @offsets(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = getelementptr i8, ptr %p, i32 %i
  %y = getelementptr i8, ptr %x, i32 %n
  store i8 0, ptr %y
  %next = add i32 %i, 1
  %c = icmp ult i32 %next, 4
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @comparison(
; CHECK: icmp slt i32 %i, 7
define void @comparison(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = add nsw i32 %i, 3
  %next = add i32 %i, 1
  %c = icmp slt i32 %x, 10
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @comparison_may_wrap(
; CHECK: loop:
; CHECK: add nsw i32 %i, 3
define void @comparison_may_wrap(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = add nsw i32 %i, 3
  %next = add i32 %i, 1
  %c = icmp slt i32 %x, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @strict_floats(
; CHECK: loop:
; CHECK-COUNT-2: fadd
define void @strict_floats(ptr %p, i32 %n, float %a) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %v = load volatile float, ptr %p
  %x = fadd float %v, %a
  %y = fadd float %x, %a
  store volatile float %y, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
