; The rarer read-modify-write operations, and accesses that go through the library because they are wide or misaligned.
; RUN: %if cc %{ %llc-x86 -O0 %in-text && cc %t.s %linked && %and-check %}
; RUN: %if cc %{ %llc-x86 -O2 %in-object && cc %t.o %linked && %and-check %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [6 x i8] c"%lld\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

@cell = global i128 0, align 16

define i32 @main() {
  store i32 5, ptr @cell
  atomicrmw uinc_wrap ptr @cell, i32 5 seq_cst
  %r0 = load atomic i32, ptr @cell acquire, align 8
  %w0 = sext i32 %r0 to i64
  call void @show(i64 %w0)
; CHECK: 0
  store i32 0, ptr @cell
  atomicrmw udec_wrap ptr @cell, i32 9 seq_cst
  %r1 = load atomic i32, ptr @cell acquire, align 8
  %w1 = sext i32 %r1 to i64
  call void @show(i64 %w1)
; CHECK-NEXT: 9
  store i8 3, ptr @cell
  atomicrmw usub_sat ptr @cell, i8 5 seq_cst
  %r2 = load atomic i8, ptr @cell acquire, align 8
  %w2 = sext i8 %r2 to i64
  call void @show(i64 %w2)
; CHECK-NEXT: 0
  store i16 3, ptr @cell
  atomicrmw usub_cond ptr @cell, i16 5 seq_cst
  %r3 = load atomic i16, ptr @cell acquire, align 8
  %w3 = sext i16 %r3 to i64
  call void @show(i64 %w3)
; CHECK-NEXT: 3
  store i64 6, ptr @cell
  atomicrmw nand ptr @cell, i64 3 seq_cst
  %r4 = load atomic i64, ptr @cell acquire, align 8
  call void @show(i64 %r4)
; CHECK-NEXT: -3
  store i32 4, ptr @cell
  atomicrmw min ptr @cell, i32 -2 seq_cst
  %r5 = load atomic i32, ptr @cell acquire, align 8
  %w5 = sext i32 %r5 to i64
  call void @show(i64 %w5)
; CHECK-NEXT: -2
  store i8 4, ptr @cell
  atomicrmw umin ptr @cell, i8 -2 seq_cst
  %r6 = load atomic i8, ptr @cell acquire, align 8
  %w6 = sext i8 %r6 to i64
  call void @show(i64 %w6)
; CHECK-NEXT: 4
  store float 4.0, ptr @cell
  atomicrmw fsub ptr @cell, float 1.0 seq_cst
  %r7 = load atomic float, ptr @cell acquire, align 8
  %w7 = fptosi float %r7 to i64
  call void @show(i64 %w7)
; CHECK-NEXT: 3
  store double 4.0, ptr @cell
  atomicrmw fmax ptr @cell, double 6.0 seq_cst
  %r8 = load atomic double, ptr @cell acquire, align 8
  %w8 = fptosi double %r8 to i64
  call void @show(i64 %w8)
; CHECK-NEXT: 6
  store float 4.0, ptr @cell
  atomicrmw fminimum ptr @cell, float 6.0 seq_cst
  %r9 = load atomic float, ptr @cell acquire, align 8
  %w9 = fptosi float %r9 to i64
  call void @show(i64 %w9)
; CHECK-NEXT: 4
  store atomic i128 40, ptr @cell release, align 16
  atomicrmw add ptr @cell, i128 2 monotonic, align 16
  %t10 = load atomic i128, ptr @cell acquire, align 16
  %r10 = trunc i128 %t10 to i64
  call void @show(i64 %r10)
; CHECK-NEXT: 42
  %t11 = cmpxchg ptr getelementptr (i8, ptr @cell, i32 1), i32 0, i32 1 acq_rel acquire, align 1
  %r11 = load i32, ptr @cell
  %w11 = sext i32 %r11 to i64
  call void @show(i64 %w11)
; CHECK-NEXT: 298
  ret i32 0
}
