; Arguments beyond the registers, aggregates in and out, byval, sret and tail calls.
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

%record = type { i8, i64, [5 x i32] }

define double @many(i8 signext %first, i64 %i0, double %d0, float %f0, i64 %i1, double %d1, float %f1, i64 %i2, double %d2, float %f2, i64 %i3, double %d3, float %f3, i64 %i4, double %d4, float %f4, i64 %i5, double %d5, float %f5, i64 %i6, double %d6, float %f6) {
  %ints = sub i64 %i6, %i1
  %real = sitofp i64 %ints to double
  %singles = fsub float %f6, %f0
  %wider = fpext float %singles to double
  %doubles = fdiv double %d6, %d3
  %product = fmul double %real, %wider
  %r = fadd double %product, %doubles
  ret double %r
}

define { i64, double, [6 x i32] } @spread(i32 %x) {
  %a = insertvalue { i64, double, [6 x i32] } { i64 -5, double 2.5, [6 x i32] zeroinitializer }, i32 %x, 2, 5
  ret { i64, double, [6 x i32] } %a
}

define void @fill(ptr sret(%record) %out, i32 %x) {
  store %record { i8 1, i64 2, [5 x i32] [i32 3, i32 4, i32 5, i32 6, i32 7] }, ptr %out
  %last = getelementptr %record, ptr %out, i32 0, i32 2, i32 4
  store i32 %x, ptr %last
  ret void
}

; Changes its own copy only.
define i32 @consume(i32 %before, ptr byval(%record) align 8 %copy, i32 %after) {
  %last = getelementptr %record, ptr %copy, i32 0, i32 2, i32 4
  %value = load i32, ptr %last
  store i32 0, ptr %last
  %scaled = mul i32 %value, %before
  %r = add i32 %scaled, %after
  ret i32 %r
}

; Far deeper than any stack, unless the calls are jumps.
define fastcc i64 @count_down(i32 %n, i64 %sum) {
  %finished = icmp eq i32 %n, 0
  br i1 %finished, label %done, label %again
again:
  %fewer = sub i32 %n, 1
  %more = add i64 %sum, 3
  %r = musttail call fastcc i64 @count_down(i32 %fewer, i64 %more)
  ret i64 %r
done:
  ret i64 %sum
}

define i32 @main() {
  %r1 = call double @many(i8 signext -1, i64 0, double 0.5, float 0.25, i64 1, double 1.5, float 1.25, i64 4, double 2.5, float 2.25, i64 9, double 3.5, float 3.25, i64 16, double 4.5, float 4.25, i64 25, double 5.5, float 5.25, i64 36, double 6.5, float 6.25)
  call void @show_real(double %r1)
  %spread = call { i64, double, [6 x i32] } @spread(i32 77)
  %r2 = extractvalue { i64, double, [6 x i32] } %spread, 2, 5
  %w2 = sext i32 %r2 to i64
  call void @show(i64 %w2)
  %r3 = extractvalue { i64, double, [6 x i32] } %spread, 1
  call void @show_real(double %r3)
  %record = alloca %record, align 8
  call void @fill(ptr sret(%record) %record, i32 11)
  %r4 = call i32 @consume(i32 2, ptr byval(%record) align 8 %record, i32 100)
  %w4 = sext i32 %r4 to i64
  call void @show(i64 %w4)
  %r5 = call i32 @consume(i32 3, ptr byval(%record) align 8 %record, i32 200)
  %w5 = sext i32 %r5 to i64
  call void @show(i64 %w5)
  %r6 = call fastcc i64 @count_down(i32 1000000, i64 0)
  call void @show(i64 %r6)
  ret i32 0
}

; CHECK: 211.85714285714286
; CHECK-NEXT: 77
; CHECK-NEXT: 2.5
; CHECK-NEXT: 122
; CHECK-NEXT: 233
; CHECK-NEXT: 3000000
