; Results that depend on the rounding mode, raise an exception, trap or set errno.
; RUN: opt -S -passes=instsimplify %s | FileCheck %s

declare double @fmod(double, double)
declare i32 @llvm.x86.sse2.cvtsd2si(<2 x double>)
declare i32 @llvm.wasm.trunc.unsigned.i32.f64(double)

; CHECK-LABEL: @inexact_in_unknown_mode(
; CHECK-NEXT: %r = call double @llvm.experimental.constrained.fdiv.f64(double 1.000000e+00, double 3.000000e+00, metadata !"round.dynamic", metadata !"fpexcept.ignore")
; CHECK-NEXT: ret double %r
define double @inexact_in_unknown_mode() strictfp {
  %r = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 3.0, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  ret double %r
}

; CHECK-LABEL: @sign_of_zero_in_unknown_mode(
; CHECK-NEXT: %r = call double @llvm.experimental.constrained.fsub.f64(double 2.000000e+00, double 2.000000e+00, metadata !"round.dynamic", metadata !"fpexcept.ignore")
; CHECK-NEXT: ret double %r
define double @sign_of_zero_in_unknown_mode() strictfp {
  %r = call double @llvm.experimental.constrained.fsub.f64(double 2.0, double 2.0, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  ret double %r
}

; CHECK-LABEL: @raises(
; CHECK-NEXT: %r = call double @llvm.experimental.constrained.fdiv.f64(double 1.000000e+00, double 0.000000e+00, metadata !"round.tonearest", metadata !"fpexcept.strict")
; CHECK-NEXT: ret double %r
define double @raises() strictfp {
  %r = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 0.0, metadata !"round.tonearest", metadata !"fpexcept.strict") strictfp
  ret double %r
}

; CHECK-LABEL: @may_flip_a_zero(
; CHECK-NEXT: %r = call double @llvm.experimental.constrained.fadd.f64(double %x, double -0.000000e+00, metadata !"round.downward", metadata !"fpexcept.ignore")
; CHECK-NEXT: ret double %r
define double @may_flip_a_zero(double %x) strictfp {
  %r = call double @llvm.experimental.constrained.fadd.f64(double %x, double -0.0, metadata !"round.downward", metadata !"fpexcept.ignore") strictfp
  ret double %r
}

; CHECK-LABEL: @sets_errno(
; CHECK-NEXT: %r = call double @fmod(double 7.500000e+00, double 0.000000e+00)
; CHECK-NEXT: ret double %r
define double @sets_errno() {
  %r = call double @fmod(double 7.5, double 0.0)
  ret double %r
}

; CHECK-LABEL: @rounds_by_mode(
; CHECK-NEXT: %r = call i32 @llvm.x86.sse2.cvtsd2si(<2 x double> <double 2.500000e+00, double 0.000000e+00>)
; CHECK-NEXT: ret i32 %r
define i32 @rounds_by_mode() {
  %r = call i32 @llvm.x86.sse2.cvtsd2si(<2 x double> <double 2.5, double 0.0>)
  ret i32 %r
}

; CHECK-LABEL: @traps(
; CHECK-NEXT: %r = call i32 @llvm.wasm.trunc.unsigned.i32.f64(double -3.000000e+00)
; CHECK-NEXT: ret i32 %r
define i32 @traps() {
  %r = call i32 @llvm.wasm.trunc.unsigned.i32.f64(double -3.0)
  ret i32 %r
}
