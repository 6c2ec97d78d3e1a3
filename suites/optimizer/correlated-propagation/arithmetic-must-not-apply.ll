; Operands that may be out of range.
; RUN: opt -S -passes=correlated-propagation %s | FileCheck %s

; CHECK-LABEL: @least_by_minus_one(
; CHECK-NEXT: %r = sdiv i16 %x, %y
; CHECK-NEXT: ret i16 %r
define i16 @least_by_minus_one(i16 range(i16 -128, 128) %x, i16 range(i16 -4, 4) %y) {
  %r = sdiv i16 %x, %y
  ret i16 %r
}

; CHECK-LABEL: @condition_may_be_undef(
; CHECK-NEXT: %plus = icmp sgt i8 %x, 0
; CHECK-NEXT: %wide = sext i8 %x to i16
; CHECK-NEXT: %r = select i1 %plus, i16 %wide, i16 1
; CHECK-NEXT: ret i16 %r
define i16 @condition_may_be_undef(i8 %x) {
  %plus = icmp sgt i8 %x, 0
  %wide = sext i8 %x to i16
  %r = select i1 %plus, i16 %wide, i16 1
  ret i16 %r
}
