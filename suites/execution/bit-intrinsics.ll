; Counting, reversing, funnel shifts, saturation and overflow.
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

define i64 @ones(i64 %a) {
  %r = call i64 @llvm.ctpop.i64(i64 %a)
  ret i64 %r
}
declare i64 @llvm.ctpop.i64(i64)

define i20 @leading(i20 %a) {
  %r = call i20 @llvm.ctlz.i20(i20 %a, i1 false)
  ret i20 %r
}
declare i20 @llvm.ctlz.i20(i20, i1)

define i64 @trailing(i64 %a) {
  %r = call i64 @llvm.cttz.i64(i64 %a, i1 false)
  ret i64 %r
}
declare i64 @llvm.cttz.i64(i64, i1)

define i48 @swap(i48 %a) {
  %r = call i48 @llvm.bswap.i48(i48 %a)
  ret i48 %r
}
declare i48 @llvm.bswap.i48(i48)

define i13 @mirror(i13 %a) {
  %r = call i13 @llvm.bitreverse.i13(i13 %a)
  ret i13 %r
}
declare i13 @llvm.bitreverse.i13(i13)

define i32 @funnel(i32 %a, i32 %b, i32 %c) {
  %r = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 %c)
  ret i32 %r
}
declare i32 @llvm.fshl.i32(i32, i32, i32)

define i11 @odd_funnel(i11 %a, i11 %b, i11 %c) {
  %r = call i11 @llvm.fshr.i11(i11 %a, i11 %b, i11 %c)
  ret i11 %r
}
declare i11 @llvm.fshr.i11(i11, i11, i11)

define i8 @add_capped(i8 %a, i8 %b) {
  %r = call i8 @llvm.sadd.sat.i8(i8 %a, i8 %b)
  ret i8 %r
}
declare i8 @llvm.sadd.sat.i8(i8, i8)

define i64 @subtract_capped(i64 %a, i64 %b) {
  %r = call i64 @llvm.usub.sat.i64(i64 %a, i64 %b)
  ret i64 %r
}
declare i64 @llvm.usub.sat.i64(i64, i64)

define i1 @overflows(i64 %a, i64 %b) {
  %pair = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %a, i64 %b)
  %r = extractvalue { i64, i1 } %pair, 1
  ret i1 %r
}
declare { i64, i1 } @llvm.smul.with.overflow.i64(i64, i64)

define i32 @main() {
  %r1 = call i64 @ones(i64 -4294967297)
  call void @show(i64 %r1)
  %r2 = call i20 @leading(i20 0)
  %w2 = sext i20 %r2 to i64
  call void @show(i64 %w2)
  %r3 = call i20 @leading(i20 1000)
  %w3 = sext i20 %r3 to i64
  call void @show(i64 %w3)
  %r4 = call i64 @trailing(i64 0)
  call void @show(i64 %r4)
  %r5 = call i64 @trailing(i64 68719476736)
  call void @show(i64 %r5)
  %r6 = call i48 @swap(i48 1108152157446)
  %w6 = sext i48 %r6 to i64
  call void @show(i64 %w6)
  %r7 = call i13 @mirror(i13 11)
  %w7 = sext i13 %r7 to i64
  call void @show(i64 %w7)
  %r8 = call i32 @funnel(i32 305419896, i32 -1, i32 32)
  %w8 = sext i32 %r8 to i64
  call void @show(i64 %w8)
  %r9 = call i32 @funnel(i32 305419896, i32 -1, i32 36)
  %w9 = sext i32 %r9 to i64
  call void @show(i64 %w9)
  %r10 = call i11 @odd_funnel(i11 5, i11 1000, i11 14)
  %w10 = sext i11 %r10 to i64
  call void @show(i64 %w10)
  %r11 = call i8 @add_capped(i8 -100, i8 -100)
  %w11 = sext i8 %r11 to i64
  call void @show(i64 %w11)
  %r12 = call i64 @subtract_capped(i64 5, i64 4294967296)
  call void @show(i64 %r12)
  %r13 = call i1 @overflows(i64 -4294967296, i64 2147483648)
  %w13 = zext i1 %r13 to i64
  call void @show(i64 %w13)
  %r14 = call i1 @overflows(i64 4294967296, i64 2147483648)
  %w14 = zext i1 %r14 to i64
  call void @show(i64 %w14)
  ret i32 0
}

; CHECK: 63
; CHECK-NEXT: 20
; CHECK-NEXT: 10
; CHECK-NEXT: 64
; CHECK-NEXT: 36
; CHECK-NEXT: 6618611909121
; CHECK-NEXT: -1536
; CHECK-NEXT: 305419896
; CHECK-NEXT: 591751055
; CHECK-NEXT: -643
; CHECK-NEXT: -128
; CHECK-NEXT: 0
; CHECK-NEXT: 0
; CHECK-NEXT: 1
