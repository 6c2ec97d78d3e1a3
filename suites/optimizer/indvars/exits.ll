; Exit tests take one form, and values after a loop are computed without it.
; RUN: opt -S -passes=indvars %s | FileCheck %s

target datalayout = "n32:64"

; CHECK-LABEL: @last_value(
; CHECK: %[[MAX:.*]] = call i32 @llvm.smax.i32(i32 %n, i32 1)
; CHECK: ret i32 %[[MAX]]
define i32 @last_value(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret i32 %next
}

; CHECK-LABEL: @equality(
; CHECK: %exitcond = icmp ne i32 %next, 100
define void @equality(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp slt i32 %next, 100
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @in_floats(
; CHECK: phi i32
; CHECK: sitofp
; CHECK-NOT: fadd
define void @in_floats(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi double [ 0.0, %entry ], [ %next, %loop ]
  store volatile double %i, ptr %p
  %next = fadd double %i, 1.0
  %c = fcmp olt double %next, 50.0
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @in_halves(
; CHECK: fadd double
define void @in_halves(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi double [ 0.0, %entry ], [ %next, %loop ]
  store volatile double %i, ptr %p
  %next = fadd double %i, 0.5
  %c = fcmp olt double %next, 50.0
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; The first counter becomes poison unnoticed. That says nothing of the second.
; CHECK-LABEL: @shares_no_flags(
; CHECK: sext i8
define void @shares_no_flags(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %j = phi i8 [ 0, %entry ], [ %j.next, %loop ]
  %wide = sext i8 %j to i64
  store volatile i64 %wide, ptr %p
  %j.next = add i8 %j, 1
  %next = add nsw i8 %i, 1
  %c = icmp ne i8 %j.next, -56
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
