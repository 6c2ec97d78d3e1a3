; Negations, common factors, powers, and floats that allow it.
; RUN: opt -S -passes=reassociate %s | FileCheck %s

; CHECK-LABEL: @common_factor(
; CHECK-NEXT: %reass.add = add i8 %c, %b
; CHECK-NEXT: %reass.mul = mul i8 %reass.add, %a
; CHECK-NEXT: ret i8 %reass.mul
define i8 @common_factor(i8 %a, i8 %b, i8 %c) {
  %x = mul i8 %a, %b
  %y = mul i8 %c, %a
  %r = add i8 %x, %y
  ret i8 %r
}

; CHECK-LABEL: @repeated(
; CHECK-NEXT: %factor = mul i8 %a, 3
; CHECK-NEXT: %r = add i8 %factor, %b
; CHECK-NEXT: ret i8 %r
define i8 @repeated(i8 %a, i8 %b) {
  %x = add i8 %a, %b
  %y = add i8 %x, %a
  %r = add i8 %y, %a
  ret i8 %r
}

; CHECK-LABEL: @fourth_power(
; CHECK-NEXT: %1 = mul i8 %a, %a
; CHECK-NEXT: %2 = mul i8 %1, %1
; CHECK-NEXT: ret i8 %2
define i8 @fourth_power(i8 %a) {
  %x = mul i8 %a, %a
  %y = mul i8 %x, %a
  %r = mul i8 %y, %a
  ret i8 %r
}

; CHECK-LABEL: @keeps_nuw(
; CHECK-NEXT: %x = add nuw i8 %b, %a
; CHECK-NEXT: %r = add nuw i8 %x, %c
; CHECK-NEXT: ret i8 %r
define i8 @keeps_nuw(i8 %a, i8 %b, i8 %c) {
  %x = add nuw nsw i8 %c, %a
  %r = add nuw i8 %x, %b
  ret i8 %r
}

; CHECK-LABEL: @loses_nsw(
; CHECK-NEXT: %x = add i8 %b, %a
; CHECK-NEXT: %r = add i8 %x, %c
; CHECK-NEXT: ret i8 %r
define i8 @loses_nsw(i8 %a, i8 %b, i8 %c) {
  %x = add nsw i8 %c, %a
  %r = add nsw i8 %x, %b
  ret i8 %r
}

; CHECK-LABEL: @loose_floats(
; CHECK-NEXT: %r = fmul reassoc nsz float %a, 8.000000e+00
; CHECK-NEXT: ret float %r
define float @loose_floats(float %a) {
  %x = fmul reassoc nsz float %a, 2.0
  %r = fmul reassoc nsz float %x, 4.0
  ret float %r
}

; CHECK-LABEL: @negative_constant(
; CHECK-NEXT: %x = fmul float %b, 3.000000e+00
; CHECK-NEXT: %r = fsub float %a, %x
; CHECK-NEXT: ret float %r
define float @negative_constant(float %a, float %b) {
  %x = fmul float %b, -3.0
  %r = fadd float %a, %x
  ret float %r
}
