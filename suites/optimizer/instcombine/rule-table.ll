; How the table's rules match: in both orders, through a negated condition, lane by lane, and with their flags.
; RUN: opt -passes=instcombine -S %s | FileCheck %s
; RUN: opt -passes=instcombine -stats -disable-output %s 2>&1 | FileCheck %s --check-prefix=STATS
; STATS: rule {{ *}}- not-plus-constant

declare void @use(i32)

; CHECK-LABEL: @lanes_that_differ(
; CHECK-NEXT: sub <2 x i8> <i8 9, i8 19>, %x
define <2 x i8> @lanes_that_differ(<2 x i8> %x) {
  %n = xor <2 x i8> %x, <i8 -1, i8 poison>
  %r = add <2 x i8> %n, <i8 10, i8 20>
  ret <2 x i8> %r
}

; Only one lane is a power of two.
; CHECK-LABEL: @condition_in_every_lane(
; CHECK-NEXT: udiv
define <2 x i8> @condition_in_every_lane(<2 x i8> %x) {
  %r = udiv <2 x i8> %x, <i8 4, i8 5>
  ret <2 x i8> %r
}

; CHECK-LABEL: @opposite_condition(
; CHECK-NEXT: call i32 @llvm.usub.sat.i32(i32 %x, i32 %y)
define i32 @opposite_condition(i32 %x, i32 %y) {
  %c = icmp uge i32 %y, %x
  %d = sub i32 %x, %y
  %r = select i1 %c, i32 0, i32 %d
  ret i32 %r
}

; CHECK-LABEL: @shared_flags(
; CHECK-NEXT: %[[SUM:.*]] = add nuw i32 %x, %y
; CHECK-NEXT: shl nuw i32 %[[SUM]], %n
define i32 @shared_flags(i32 %x, i32 %y, i32 %n) {
  %a = shl nuw nsw i32 %x, %n
  %b = shl nuw i32 %y, %n
  %r = add nuw nsw i32 %a, %b
  ret i32 %r
}

; CHECK-LABEL: @second_use(
; CHECK: sub i32 %m, %y
define i32 @second_use(i32 %x, i32 %y) {
  %m = call i32 @llvm.umax.i32(i32 %x, i32 %y)
  call void @use(i32 %m)
  %r = sub i32 %m, %y
  ret i32 %r
}

; The rule's result needs a condition in each lane.
; CHECK-LABEL: @one_condition_for_a_vector(
; CHECK: select i1 %c
define <2 x i8> @one_condition_for_a_vector(i1 %c, <2 x i8> %x) {
  %s = lshr <2 x i8> %x, splat (i8 1)
  %r = select i1 %c, <2 x i8> %s, <2 x i8> %x
  ret <2 x i8> %r
}

; A difference that is flushed to zero does not mean that the operands are equal.
; CHECK-LABEL: @flushed_denormals(
; CHECK-NEXT: fsub
define i1 @flushed_denormals(float %x, float %y) "denormal-fp-math"="preserve-sign" {
  %d = fsub float %x, %y
  %r = fcmp ogt float %d, 0.0
  ret i1 %r
}

; CHECK-LABEL: @sign_test_stays_signed(
; CHECK-NEXT: icmp sgt i32 %x, -1
define i1 @sign_test_stays_signed(i32 %x) {
  %r = icmp ult i32 %x, -2147483648
  ret i1 %r
}
