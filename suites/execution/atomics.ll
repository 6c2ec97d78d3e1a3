; Each atomic operation returns the old value and leaves the new one, at every width.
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

@bytes = global [4 x i8] c"\01\FE\03\04", align 4
@short = global i16 -5
@word = global i32 10
@long = global i64 4294967295, align 8
@real.sum = global float 1.5

define i32 @main() {
  %r1 = atomicrmw add ptr getelementptr (i8, ptr @bytes, i32 1), i8 7 seq_cst
  %w1 = sext i8 %r1 to i64
  call void @show(i64 %w1)
  %r2 = load atomic i32, ptr @bytes acquire, align 4
  %w2 = sext i32 %r2 to i64
  call void @show(i64 %w2)
  %r3 = atomicrmw umin ptr @short, i16 9 monotonic
  %w3 = sext i16 %r3 to i64
  call void @show(i64 %w3)
  %r4 = atomicrmw xchg ptr @short, i16 1 acq_rel
  %w4 = sext i16 %r4 to i64
  call void @show(i64 %w4)
  %r5 = atomicrmw nand ptr @word, i32 6 seq_cst
  %w5 = sext i32 %r5 to i64
  call void @show(i64 %w5)
  %r6 = atomicrmw max ptr @word, i32 -20 seq_cst
  %w6 = sext i32 %r6 to i64
  call void @show(i64 %w6)
  fence seq_cst
  %missed = cmpxchg ptr @word, i32 0, i32 1 seq_cst seq_cst
  %r7 = extractvalue { i32, i1 } %missed, 1
  %w7 = zext i1 %r7 to i64
  call void @show(i64 %w7)
  %r8 = atomicrmw add ptr @long, i64 1 seq_cst, align 8
  call void @show(i64 %r8)
  %hit = cmpxchg ptr @long, i64 4294967296, i64 -1 seq_cst monotonic, align 8
  %r9 = extractvalue { i64, i1 } %hit, 1
  %w9 = zext i1 %r9 to i64
  call void @show(i64 %w9)
  %r10 = load atomic i64, ptr @long seq_cst, align 8
  call void @show(i64 %r10)
  store atomic i64 8589934593, ptr @long release, align 8
  %r11 = load i64, ptr @long
  call void @show(i64 %r11)
  %r12 = atomicrmw fadd ptr @real.sum, float 2.0 seq_cst
  %w12 = fpext float %r12 to double
  call void @show_real(double %w12)
  %r13 = load float, ptr @real.sum
  %w13 = fpext float %r13 to double
  call void @show_real(double %w13)
  ret i32 0
}

; CHECK: -2
; CHECK-NEXT: 67306753
; CHECK-NEXT: -5
; CHECK-NEXT: 9
; CHECK-NEXT: 10
; CHECK-NEXT: -3
; CHECK-NEXT: 0
; CHECK-NEXT: 4294967295
; CHECK-NEXT: 1
; CHECK-NEXT: -1
; CHECK-NEXT: 8589934593
; CHECK-NEXT: 1.5
; CHECK-NEXT: 3.5
