; The x87 format, quadruple precision and half precision, which also travel through calls.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}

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

define x86_fp80 @extended(x86_fp80 %a, x86_fp80 %b) {
  %quotient = fdiv x86_fp80 %a, %b
  %r = fsub x86_fp80 %quotient, %a
  ret x86_fp80 %r
}

define fp128 @quad(fp128 %a, fp128 %b) {
  %quotient = fdiv fp128 %a, %b
  %r = fmul fp128 %quotient, %a
  ret fp128 %r
}

define <2 x half> @halves(<2 x half> %a, <2 x half> %b) {
  %quotient = fdiv <2 x half> %a, %b
  %r = fneg <2 x half> %quotient
  ret <2 x half> %r
}

define i32 @main() {
  %big = sitofp i64 9007199254740993 to x86_fp80
  %three = fpext double 3.0 to x86_fp80
  %e = call x86_fp80 @extended(x86_fp80 %big, x86_fp80 %three)
  %r1 = fptosi x86_fp80 %e to i64
  call void @show(i64 %r1)
  %r2 = fcmp olt x86_fp80 %e, %three
  %w2 = zext i1 %r2 to i64
  call void @show(i64 %w2)
  %one = fpext float 1.0 to fp128
  %seven = uitofp i32 7 to fp128
  %q = call fp128 @quad(fp128 %one, fp128 %seven)
  %r3 = fptrunc fp128 %q to double
  call void @show_real(double %r3)
  %h = call <2 x half> @halves(<2 x half> <half 1.0, half 10.0>, <2 x half> <half 3.0, half 7.0>)
  %second = extractelement <2 x half> %h, i32 1
  %r4 = fpext half %second to float
  %w4 = fpext float %r4 to double
  call void @show_real(double %w4)
  call void @unsigned_round_trip(i64 -3, i32 -3)
  call void @unsigned_round_trip(i64 9223372036854775807, i32 5)
  ret i32 0
}

; Half of the number shows that it was not taken as negative.
define void @unsigned_round_trip(i64 %wide, i32 %narrow) noinline {
  %x = uitofp i64 %wide to x86_fp80
  %back = fptoui x86_fp80 %x to i64
  call void @show(i64 %back)
  %y = uitofp i32 %narrow to x86_fp80
  %narrow_back = fptoui x86_fp80 %y to i32
  %shown = zext i32 %narrow_back to i64
  call void @show(i64 %shown)
  %half = fmul x86_fp80 %x, 0xK3FFE8000000000000000
  %halved = fptoui x86_fp80 %half to i64
  call void @show(i64 %halved)
  ret void
}

; CHECK: -6004799503160662
; CHECK-NEXT: 1
; CHECK-NEXT: 0.14285714285714285
; CHECK-NEXT: -1.4287109375
; CHECK-NEXT: -3
; CHECK-NEXT: 4294967293
; CHECK-NEXT: 9223372036854775806
; CHECK-NEXT: 9223372036854775807
; CHECK-NEXT: 5
; CHECK-NEXT: 4611686018427387903
