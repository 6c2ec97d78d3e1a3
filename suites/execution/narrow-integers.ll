; The bits above an odd or narrow integer must never show in a result.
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

define i1 @below(i8 %a, i8 %b) {
  %sum = add i8 %a, %b
  %r = icmp ult i8 %sum, %a
  ret i1 %r
}

define i17 @shift(i17 %a, i17 %b) {
  %product = mul i17 %a, %b
  %r = lshr i17 %product, 9
  ret i17 %r
}

define i5 @signed_shift(i5 %a, i5 %b) {
  %r = ashr i5 %a, %b
  ret i5 %r
}

define i24 @quotient(i24 %a, i24 %b) {
  %difference = sub i24 %a, %b
  %r = sdiv i24 %difference, %b
  ret i24 %r
}

define i1 @parity(i1 %a, i1 %b) {
  %r = add i1 %a, %b
  ret i1 %r
}

define i33 @rest(i33 %a, i33 %b) {
  %negated = sub i33 0, %a
  %r = urem i33 %negated, %b
  ret i33 %r
}

define i64 @through_memory(i56 %a) {
  %slot = alloca i64
  store i64 -1, ptr %slot
  store i56 %a, ptr %slot
  %r = load i64, ptr %slot
  ret i64 %r
}

define i32 @main() {
  %r1 = call i1 @below(i8 200, i8 100)
  %w1 = zext i1 %r1 to i64
  call void @show(i64 %w1)
  %r2 = call i1 @below(i8 20, i8 100)
  %w2 = zext i1 %r2 to i64
  call void @show(i64 %w2)
  %r3 = call i17 @shift(i17 60000, i17 777)
  %w3 = sext i17 %r3 to i64
  call void @show(i64 %w3)
  %r4 = call i5 @signed_shift(i5 -13, i5 2)
  %w4 = sext i5 %r4 to i64
  call void @show(i64 %w4)
  %r5 = call i24 @quotient(i24 -8388608, i24 1000)
  %w5 = sext i24 %r5 to i64
  call void @show(i64 %w5)
  %r6 = call i1 @parity(i1 true, i1 true)
  %w6 = zext i1 %r6 to i64
  call void @show(i64 %w6)
  %r7 = call i33 @rest(i33 5, i33 1000003)
  %w7 = sext i33 %r7 to i64
  call void @show(i64 %w7)
  %r8 = call i64 @through_memory(i56 305419896)
  call void @show(i64 %r8)
  ret i32 0
}

; CHECK: 1
; CHECK-NEXT: 0
; CHECK-NEXT: 174
; CHECK-NEXT: -4
; CHECK-NEXT: 8387
; CHECK-NEXT: 0
; CHECK-NEXT: 908820
; CHECK-NEXT: -72057593732508040
