; Constrained floating point, the intrinsics of targets, and the math library.
; RUN: opt -S -passes=instsimplify %s | FileCheck %s

declare double @fmod(double, double)
declare i32 @llvm.nvvm.d2i.rp(double)
declare float @llvm.nvvm.fmin.ftz.f(float, float)
declare float @llvm.nvvm.add.rm.f(float, float)
declare float @llvm.amdgcn.cubeid(float, float, float)
declare i32 @llvm.amdgcn.perm(i32, i32, i32)
declare <4 x i1> @llvm.arm.mve.vctp32(i32)
declare i32 @llvm.x86.sse2.cvttsd2si(<2 x double>)

; CHECK-LABEL: @rounds_up(
; CHECK-NEXT: ret double 0x3FD5555555555556
define double @rounds_up() strictfp {
  %r = call double @llvm.experimental.constrained.fdiv.f64(double 1.0, double 3.0, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  ret double %r
}

; CHECK-LABEL: @exact_in_any_mode(
; CHECK-NEXT: ret double 6.000000e+00
define double @exact_in_any_mode() strictfp {
  %r = call double @llvm.experimental.constrained.fmul.f64(double 1.5, double 4.0, metadata !"round.dynamic", metadata !"fpexcept.maytrap") strictfp
  ret double %r
}

; CHECK-LABEL: @adds_nothing(
; CHECK-NEXT: ret double %x
define double @adds_nothing(double %x) strictfp {
  %r = call double @llvm.experimental.constrained.fadd.f64(double %x, double -0.0, metadata !"round.towardzero", metadata !"fpexcept.ignore") strictfp
  ret double %r
}

; CHECK-LABEL: @remainder(
; CHECK-NEXT: ret double 1.500000e+00
define double @remainder() {
  %r = call double @fmod(double 7.5, double 2.0)
  ret double %r
}

; CHECK-LABEL: @active_lanes(
; CHECK-NEXT: ret <4 x i1> <i1 true, i1 true, i1 false, i1 false>
define <4 x i1> @active_lanes() {
  %r = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i8(i8 253, i8 255)
  ret <4 x i1> %r
}

; CHECK-LABEL: @saturates(
; CHECK-NEXT: ret i32 2147483647
define i32 @saturates() {
  %r = call i32 @llvm.nvvm.d2i.rp(double 1.0e20)
  ret i32 %r
}

; CHECK-LABEL: @flushes(
; CHECK-NEXT: ret float -0.000000e+00
define float @flushes() {
  %r = call float @llvm.nvvm.fmin.ftz.f(float 0xB7D0000000000000, float 1.0)
  ret float %r
}

; CHECK-LABEL: @cancels_downward(
; CHECK-NEXT: ret float -0.000000e+00
define float @cancels_downward() {
  %r = call float @llvm.nvvm.add.rm.f(float 2.0, float -2.0)
  ret float %r
}

; CHECK-LABEL: @face(
; CHECK-NEXT: ret float 3.000000e+00
define float @face() {
  %r = call float @llvm.amdgcn.cubeid(float 1.0, float -8.0, float 2.0)
  ret float %r
}

; CHECK-LABEL: @bytes(
; CHECK-NEXT: ret i32 16729224
define i32 @bytes() {
  %r = call i32 @llvm.amdgcn.perm(i32 u0x11223344, i32 u0x55667788, i32 u0x0c0d0400)
  ret i32 %r
}

; CHECK-LABEL: @tail(
; CHECK-NEXT: ret <4 x i1> <i1 true, i1 true, i1 true, i1 false>
define <4 x i1> @tail() {
  %r = call <4 x i1> @llvm.arm.mve.vctp32(i32 3)
  ret <4 x i1> %r
}

; CHECK-LABEL: @truncates(
; CHECK-NEXT: ret i32 -9
define i32 @truncates() {
  %r = call i32 @llvm.x86.sse2.cvttsd2si(<2 x double> <double -9.75, double 0.0>)
  ret i32 %r
}
