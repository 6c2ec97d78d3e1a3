; Counters get their final values, their bounds and a wider type.
; RUN: opt -S -passes='indvars' %s | FileCheck %s

target datalayout = "n32:64"

; CHECK-LABEL: define {{.*}}@final_value(
; CHECK: ret i32 10
define i32 @final_value() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, 10
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: define {{.*}}@widens(
; CHECK: %indvars.iv = phi i64
; CHECK-NEXT: getelementptr i8, ptr %p, i64 %indvars.iv
define void @widens(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %w = sext i32 %i to i64
  %e = getelementptr i8, ptr %p, i64 %w
  store i8 0, ptr %e
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
