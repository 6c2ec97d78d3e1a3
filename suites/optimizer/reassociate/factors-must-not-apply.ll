; Floats need both flags, and a shared product stays whole.
; RUN: opt -S -passes=reassociate %s | FileCheck %s

; CHECK-LABEL: @signed_zeros(
; CHECK-NEXT: %x = fadd reassoc float %a, 2.000000e+00
; CHECK-NEXT: %r = fadd reassoc float %x, 4.000000e+00
; CHECK-NEXT: ret float %r
define float @signed_zeros(float %a) {
  %x = fadd reassoc float %a, 2.0
  %r = fadd reassoc float %x, 4.0
  ret float %r
}

; CHECK-LABEL: @shared(
; CHECK-NEXT: %x = mul i8 %b, %a
; CHECK-NEXT: store i8 %x, ptr %p, align 1
; CHECK-NEXT: %y = mul i8 %c, %a
; CHECK-NEXT: %r = add i8 %y, %x
; CHECK-NEXT: ret i8 %r
define i8 @shared(i8 %a, i8 %b, i8 %c, ptr %p) {
  %x = mul i8 %b, %a
  store i8 %x, ptr %p
  %y = mul i8 %c, %a
  %r = add i8 %y, %x
  ret i8 %r
}
