; Floating-point sums keep their order.
; RUN: opt -S -passes='reassociate' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@floats(
; CHECK-NEXT: fadd float %x, 1.0
; CHECK-NEXT: fadd float %a, 2.0
define float @floats(float %x) {
  %a = fadd float %x, 1.0
  %b = fadd float %a, 2.0
  ret float %b
}
