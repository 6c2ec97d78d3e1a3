; Constrained arithmetic rounds by the current mode and raises its exceptions, each in its place and no others.
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [6 x i8] c"%llx\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define void @show32(i32 %value) {
  %wide = zext i32 %value to i64
  call void @show(i64 %wide)
  ret void
}

declare i32 @feclearexcept(i32)
declare i32 @fetestexcept(i32)

; FE_INVALID is 1 on every target.
define void @show_invalid() strictfp {
  %raised = call i32 @fetestexcept(i32 1) strictfp
  call void @show32(i32 %raised) strictfp
  call i32 @feclearexcept(i32 1) strictfp
  ret void
}

define void @thirds(float %one, float %three) strictfp {
  call void @llvm.set.rounding(i32 2) strictfp
  %up = call float @llvm.experimental.constrained.fdiv.f32(float %one, float %three, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %upward = call i32 @llvm.get.rounding() strictfp
  call void @llvm.set.rounding(i32 3) strictfp
  %down = call float @llvm.experimental.constrained.fdiv.f32(float %one, float %three, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  %downward = call i32 @llvm.get.rounding() strictfp
  call void @llvm.set.rounding(i32 1) strictfp
  %up.bits = bitcast float %up to i32
  %down.bits = bitcast float %down to i32
  call void @show32(i32 %up.bits) strictfp
  call void @show32(i32 %down.bits) strictfp
  call void @show32(i32 %upward) strictfp
  call void @show32(i32 %downward) strictfp
  ret void
}
; CHECK: 3eaaaaab
; CHECK-NEXT: 3eaaaaaa
; CHECK-NEXT: 2
; CHECK-NEXT: 3

define void @exceptions(double %zero, double %nan, double %large) strictfp {
  call i32 @feclearexcept(i32 1) strictfp
  %unused = call double @llvm.experimental.constrained.fdiv.f64(double %zero, double %zero, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void @show_invalid() strictfp
; CHECK-NEXT: 1
  %quiet = call i1 @llvm.experimental.constrained.fcmp.f64(double %zero, double %nan, metadata !"olt", metadata !"fpexcept.strict") strictfp
  call void @show_invalid() strictfp
; CHECK-NEXT: 0
  %loud = call i1 @llvm.experimental.constrained.fcmps.f64(double %zero, double %nan, metadata !"ult", metadata !"fpexcept.strict") strictfp
  call void @show_invalid() strictfp
; CHECK-NEXT: 1
  %loud.wide = zext i1 %loud to i32
  call void @show32(i32 %loud.wide) strictfp
; CHECK-NEXT: 1
  %word = call i32 @llvm.experimental.constrained.fptoui.i32.f64(double %large, metadata !"fpexcept.strict") strictfp
  call void @show_invalid() strictfp
  call void @show32(i32 %word) strictfp
; CHECK-NEXT: 0
; CHECK-NEXT: b2d05e00
  ; The lanes that a register has to spare must not divide zero by zero.
  %ones = call <2 x float> @llvm.experimental.constrained.fdiv.v2f32(<2 x float> splat (float 2.0), <2 x float> splat (float 2.0), metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  call void @show_invalid() strictfp
; CHECK-NEXT: 0
  ret void
}

define i32 @main() strictfp {
  call void @thirds(float 1.0, float 3.0) strictfp
  call void @exceptions(double 0.0, double 0x7FF8000000000000, double 3.0e9) strictfp
  %saved = call i256 @llvm.get.fpenv.i256() strictfp
  call void @llvm.set.rounding(i32 0) strictfp
  %zeroward = call i32 @llvm.get.rounding() strictfp
  call void @llvm.set.fpenv.i256(i256 %saved) strictfp
  %restored = call i32 @llvm.get.rounding() strictfp
  call void @llvm.set.rounding(i32 2) strictfp
  call void @llvm.reset.fpenv() strictfp
  %default = call i32 @llvm.get.rounding() strictfp
  call void @show32(i32 %zeroward) strictfp
  call void @show32(i32 %restored) strictfp
  call void @show32(i32 %default) strictfp
; CHECK-NEXT: 0
; CHECK-NEXT: 1
; CHECK-NEXT: 1
  ret i32 0
}
