; Variable arguments from registers and from the stack, read twice through a copy of the list.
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

define double @sum(i32 %pairs, ...) {
entry:
  %list = alloca [4 x i64]
  %copy = alloca [4 x i64]
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  br label %loop
loop:
  %left = phi i32 [ %pairs, %entry ], [ %fewer, %loop ]
  %total = phi double [ 0.0, %entry ], [ %more, %loop ]
  %weight = va_arg ptr %list, i32
  %value = va_arg ptr %list, double
  %factor = sitofp i32 %weight to double
  %term = fmul double %factor, %value
  %more = fadd double %total, %term
  %fewer = sub i32 %left, 1
  %again = icmp ne i32 %fewer, 0
  br i1 %again, label %loop, label %done
done:
  %last = va_arg ptr %list, i64
  call void @show(i64 %last)
  %first = va_arg ptr %copy, i32
  %wide = sext i32 %first to i64
  call void @show(i64 %wide)
  call void @llvm.va_end.p0(ptr %list)
  call void @llvm.va_end.p0(ptr %copy)
  ret double %more
}

declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_copy.p0(ptr, ptr)
declare void @llvm.va_end.p0(ptr)

define i32 @main() {
  %r1 = call double (i32, ...) @sum(i32 1, i32 -2, double 1.5, i64 5000000000)
  call void @show_real(double %r1)
  %r2 = call double (i32, ...) @sum(i32 10, i32 1, double 0.5, i32 2, double 1.5, i32 3, double 2.5, i32 4, double 3.5, i32 5, double 4.5, i32 6, double 5.5, i32 7, double 6.5, i32 8, double 7.5, i32 9, double 8.5, i32 10, double 9.5, i64 -1)
  call void @show_real(double %r2)
  ret i32 0
}

; CHECK: 5000000000
; CHECK-NEXT: -2
; CHECK-NEXT: -3
; CHECK-NEXT: -1
; CHECK-NEXT: 1
; CHECK-NEXT: 357.5
