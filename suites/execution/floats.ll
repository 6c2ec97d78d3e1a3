; Arithmetic, conversions at the limits, and comparisons with NaN.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [6 x i8] c"%lld\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

@real = private constant [7 x i8] c"%.17g\0A\00"

define void @show_real(double %value) {
  call i32 (ptr, ...) @printf(ptr @real, double %value)
  ret void
}

define double @mix(double %a, double %b) {
  %product = fmul double %a, %b
  %size = call double @llvm.fabs.f64(double %product)
  %root = call double @llvm.sqrt.f64(double %size)
  %r = fdiv double %root, %b
  ret double %r
}

define float @rest(float %a, float %b) {
  %r = frem float %a, %b
  ret float %r
}

define float @from_unsigned(i64 %a) {
  %r = uitofp i64 %a to float
  ret float %r
}

define i64 @to_unsigned(double %a) {
  %r = fptoui double %a to i64
  ret i64 %r
}

define i16 @saturate(float %a) {
  %r = call i16 @llvm.fptosi.sat.i16.f32(float %a)
  ret i16 %r
}

define double @least(double %a, double %b) {
  %r = call double @llvm.minnum.f64(double %a, double %b)
  ret double %r
}

define i32 @relations(double %a, double %b) {
  %oeq = fcmp oeq double %a, %b
  %bit0 = select i1 %oeq, i32 1, i32 0
  %olt = fcmp olt double %a, %b
  %bit1 = select i1 %olt, i32 2, i32 0
  %set1 = or i32 %bit0, %bit1
  %oge = fcmp oge double %a, %b
  %bit2 = select i1 %oge, i32 4, i32 0
  %set2 = or i32 %set1, %bit2
  %one = fcmp one double %a, %b
  %bit3 = select i1 %one, i32 8, i32 0
  %set3 = or i32 %set2, %bit3
  %ord = fcmp ord double %a, %b
  %bit4 = select i1 %ord, i32 16, i32 0
  %set4 = or i32 %set3, %bit4
  %ueq = fcmp ueq double %a, %b
  %bit5 = select i1 %ueq, i32 32, i32 0
  %set5 = or i32 %set4, %bit5
  %ugt = fcmp ugt double %a, %b
  %bit6 = select i1 %ugt, i32 64, i32 0
  %set6 = or i32 %set5, %bit6
  %une = fcmp une double %a, %b
  %bit7 = select i1 %une, i32 128, i32 0
  %set7 = or i32 %set6, %bit7
  ret i32 %set7
}

declare double @llvm.fabs.f64(double)
declare double @llvm.sqrt.f64(double)
declare double @llvm.minnum.f64(double, double)
declare i16 @llvm.fptosi.sat.i16.f32(float)

define i32 @main() {
  %r1 = call double @mix(double -2.0, double 3.0)
  call void @show_real(double %r1)
  %r2 = call float @rest(float 7.5, float 2.0)
  %w2 = fpext float %r2 to double
  call void @show_real(double %w2)
  %r3 = call float @from_unsigned(i64 -549755813889)
  %w3 = fpext float %r3 to double
  call void @show_real(double %w3)
  %r4 = call i64 @to_unsigned(double 1.5e19)
  call void @show(i64 %r4)
  %r5 = call i16 @saturate(float -1.0e6)
  %w5 = sext i16 %r5 to i64
  call void @show(i64 %w5)
  %r6 = call i16 @saturate(float 0x7FF8000000000000)
  %w6 = sext i16 %r6 to i64
  call void @show(i64 %w6)
  %r7 = call double @least(double 0x7FF8000000000000, double 4.0)
  call void @show_real(double %r7)
  %r8 = call i32 @relations(double 1.0, double 2.0)
  %w8 = sext i32 %r8 to i64
  call void @show(i64 %w8)
  %r9 = call i32 @relations(double 0.0, double -0.0)
  %w9 = sext i32 %r9 to i64
  call void @show(i64 %w9)
  %r10 = call i32 @relations(double 1.0, double 0x7FF8000000000000)
  %w10 = sext i32 %r10 to i64
  call void @show(i64 %w10)
  ret i32 0
}

; CHECK: 0.81649658092772592
; CHECK-NEXT: 1.5
; CHECK-NEXT: 1.8446742974197924e+19
; CHECK-NEXT: -3446744073709551616
; CHECK-NEXT: -32768
; CHECK-NEXT: 0
; CHECK-NEXT: 4
; CHECK-NEXT: 154
; CHECK-NEXT: 53
; CHECK-NEXT: 224
