; Values that are less certain than they look.
; RUN: opt -O2 -S %s | FileCheck %s

@limit = constant i32 4
@own = dso_local constant i32 5

; CHECK-LABEL: @interposable(
; CHECK: load i32, ptr @limit
; CHECK-NEXT: add {{.*}}, 5
define i32 @interposable() {
  %a = load i32, ptr @limit
  %b = load i32, ptr @own
  %sum = add i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: @flushed_input(
; CHECK-NEXT: ret <2 x float> <float -0.000000e+00, float 2.000000e+00>
define <2 x float> @flushed_input() "denormal-fp-math-f32"="ieee,preserve-sign" {
  %r = fmul <2 x float> <float 0xB800000000000000, float 1.0>, splat (float 2.0)
  ret <2 x float> %r
}

; CHECK-LABEL: @flushed_output(
; CHECK-NEXT: ret double 0.000000e+00
define double @flushed_output() "denormal-fp-math"="positive-zero,ieee" {
  %r = fmul double 0x8010000000000000, 0.5
  ret double %r
}

; CHECK-LABEL: @other_type(
; CHECK-NEXT: ret double 0x8008000000000000
define double @other_type() "denormal-fp-math-f32"="positive-zero" {
  %r = fmul double 0x8010000000000000, 0.5
  ret double %r
}

; CHECK-LABEL: @unknown_mode(
; CHECK-NEXT: fcmp
define i1 @unknown_mode() "denormal-fp-math"="dynamic" {
  %r = fcmp oeq double 0x0000000000000001, 0.0
  ret i1 %r
}

; CHECK-LABEL: @not_zero_but_flushed(
; CHECK-NEXT: fcmp
define i1 @not_zero_but_flushed(float nofpclass(zero) %x) "denormal-fp-math"="preserve-sign" {
  %r = fcmp oeq float %x, 0.0
  ret i1 %r
}

; CHECK-LABEL: @zero_equals_a_denormal(
; CHECK: select
define double @zero_equals_a_denormal(double %x) "denormal-fp-math"="preserve-sign" {
  %same = fcmp oeq double %x, 0x0000000000000001
  %r = select i1 %same, double 0x0000000000000001, double %x
  ret double %r
}

declare void @thumb() align 4

; CHECK-LABEL: @lowest_bit_of_code(
; CHECK-NEXT: and
define i32 @lowest_bit_of_code() {
  %address = ptrtoint ptr @thumb to i32
  %bit = and i32 %address, 1
  ret i32 %bit
}

; CHECK-LABEL: @rounding_mode(
; CHECK-NEXT: call double @llvm.rint
define double @rounding_mode() strictfp {
  %r = call double @llvm.rint.f64(double 1.5) strictfp
  ret double %r
}

define internal i32 @masks(i32 %index) noinline {
; CHECK-LABEL: @masks(
; CHECK-NEXT: and i32 %index, 255
  %safe = and i32 %index, 255
  ret i32 %safe
}

define i32 @passes_undef() {
  %a = call i32 @masks(i32 undef)
  %b = call i32 @masks(i32 1)
  %c = call i32 @masks(i32 2)
  %ab = add i32 %a, %b
  %sum = add i32 %ab, %c
  ret i32 %sum
}

; The inner loop may wait for ever, so the division is not certain to run.
; CHECK-LABEL: @waits(
; CHECK: load volatile
; CHECK: sdiv
define void @waits(ptr %port, i32 %a, i32 %b) mustprogress {
entry:
  br label %outer
outer:
  br label %inner
inner:
  %ready = load volatile i1, ptr %port
  br i1 %ready, label %work, label %inner
work:
  %q = sdiv i32 %a, %b
  store volatile i32 %q, ptr %port
  br label %outer
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
