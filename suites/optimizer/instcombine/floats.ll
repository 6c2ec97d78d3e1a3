; Powers, classes and sums of floats. What rounds differently needs a flag that allows it.
; RUN: opt -S -passes=instcombine %s | FileCheck %s

declare double @sqrt(double)
declare double @pow(double, double)

; CHECK-LABEL: @power_of_two(
; CHECK-NEXT: @llvm.ldexp.f64.i32(double 1.000000e+00, i32 %n)
define double @power_of_two(i32 %n) {
  %x = sitofp i32 %n to double
  %r = call double @llvm.pow.f64(double 2.0, double %x)
  ret double %r
}

; 3 * x would be rounded.
; CHECK-LABEL: @power_of_eight(
; CHECK-NEXT: @llvm.pow
define double @power_of_eight(double %x) {
  %r = call double @llvm.pow.f64(double 8.0, double %x)
  ret double %r
}

; The root of -inf sets errno, and its power does not.
; CHECK-LABEL: @half_power(
; CHECK-NEXT: @pow(
; CHECK-NEXT: call ninf nsz double @sqrt(
define double @half_power(double %x) {
  %a = call double @pow(double %x, double 0.5)
  %b = call ninf nsz double @pow(double %a, double 0.5)
  ret double %b
}

; CHECK-LABEL: @single_root(
; CHECK-NEXT: call float @sqrtf(float %x)
; CHECK-NEXT: ret float
define float @single_root(float %x) {
  %wide = fpext float %x to double
  %root = call double @sqrt(double %wide)
  %r = fptrunc double %root to float
  ret float %r
}

; CHECK-LABEL: @nan_or_zero(
; CHECK-NEXT: fcmp ueq float %x, 0.0
; CHECK-NEXT: ret
define i1 @nan_or_zero(float %x) {
  %nan = call i1 @llvm.is.fpclass.f32(float %x, i32 3)
  %zero = fcmp oeq float %x, 0.0
  %r = or i1 %nan, %zero
  ret i1 %r
}

; CHECK-LABEL: @denormals_may_equal_zero(
; CHECK-NEXT: @llvm.is.fpclass.f32(float %x, i32 96)
define i1 @denormals_may_equal_zero(float %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
  %r = call i1 @llvm.is.fpclass.f32(float %x, i32 96)
  ret i1 %r
}

; CHECK-LABEL: @like_terms(
; CHECK-NEXT: %a = fmul reassoc nsz float %x, 4.0
; CHECK-NEXT: %n = fmul float %a, 3.0
; CHECK-NEXT: fadd float
define float @like_terms(float %x) {
  %m = fmul reassoc nsz float %x, 3.0
  %a = fadd reassoc nsz float %m, %x
  %n = fmul float %a, 3.0
  %b = fadd float %n, %a
  ret float %b
}

; CHECK-LABEL: @sign_of_zero_matters(
; CHECK: select
define float @sign_of_zero_matters(float %x) {
  %negative = fcmp olt float %x, 0.0
  %minus = fneg float %x
  %r = select nnan i1 %negative, float %minus, float %x
  ret float %r
}
