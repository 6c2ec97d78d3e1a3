; Conditions that do not hold at the place, and values that may be undef or poison.
; RUN: opt -S -passes=instsimplify %s | FileCheck %s

declare void @may_not_return()

; CHECK-LABEL: @bypassed(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1 %c, label %test, label %join
; CHECK: test:
; CHECK-NEXT: %small = icmp ult i8 %x, 10
; CHECK-NEXT: br i1 %small, label %join, label %out
; CHECK: join:
; CHECK-NEXT: %r = urem i8 %x, 10
; CHECK-NEXT: ret i8 %r
; CHECK: out:
; CHECK-NEXT: ret i8 0
define i8 @bypassed(i8 %x, i1 %c) {
entry:
  br i1 %c, label %test, label %join
test:
  %small = icmp ult i8 %x, 10
  br i1 %small, label %join, label %out
join:
  %r = urem i8 %x, 10
  ret i8 %r
out:
  ret i8 0
}

; CHECK-LABEL: @assumed_too_late(
; CHECK-NEXT: %r = icmp eq i8 %x, 20
; CHECK-NEXT: call void @may_not_return()
; CHECK-NEXT: %small = icmp ult i8 %x, 10
; CHECK-NEXT: call void @llvm.assume(i1 %small)
; CHECK-NEXT: ret i1 %r
define i1 @assumed_too_late(i8 %x) {
  %r = icmp eq i8 %x, 20
  call void @may_not_return()
  %small = icmp ult i8 %x, 10
  call void @llvm.assume(i1 %small)
  ret i1 %r
}

; CHECK-LABEL: @keeps_the_assumption(
; CHECK-NEXT: %small = icmp ult i8 %x, 10
; CHECK-NEXT: call void @llvm.assume(i1 %small)
; CHECK-NEXT: ret void
define void @keeps_the_assumption(i8 %x) {
  %small = icmp ult i8 %x, 10
  call void @llvm.assume(i1 %small)
  ret void
}

; CHECK-LABEL: @choice_may_be_undef(
; CHECK-NEXT: %small = icmp ult i8 %x, 16
; CHECK-NEXT: %s = select i1 %small, i8 %x, i8 0
; CHECK-NEXT: %r = and i8 %s, 15
; CHECK-NEXT: ret i8 %r
define i8 @choice_may_be_undef(i8 %x) {
  %small = icmp ult i8 %x, 16
  %s = select i1 %small, i8 %x, i8 0
  %r = and i8 %s, 15
  ret i8 %r
}

; CHECK-LABEL: @other_half_may_be_poison(
; CHECK-NEXT: %z = icmp eq i8 %n, 0
; CHECK-NEXT: %a = call i8 @llvm.fshl.i8(i8 %x, i8 %y, i8 %n)
; CHECK-NEXT: %r = select i1 %z, i8 %x, i8 %a
; CHECK-NEXT: ret i8 %r
define i8 @other_half_may_be_poison(i8 %x, i8 %y, i8 %n) {
  %z = icmp eq i8 %n, 0
  %a = call i8 @llvm.fshl.i8(i8 %x, i8 %y, i8 %n)
  %r = select i1 %z, i8 %x, i8 %a
  ret i8 %r
}

; CHECK-LABEL: @sum_may_be_nan(
; CHECK-NEXT: %a = fadd float %x, %y
; CHECK-NEXT: %r = fcmp ord float %a, 0.000000e+00
; CHECK-NEXT: ret i1 %r
define i1 @sum_may_be_nan(float nofpclass(nan) %x, float nofpclass(nan) %y) {
  %a = fadd float %x, %y
  %r = fcmp ord float %a, 0.0
  ret i1 %r
}
