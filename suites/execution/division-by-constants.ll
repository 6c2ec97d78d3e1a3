; Division by multiplication is right at the ends of the range.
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

define void @i32_by_1(i32 %x) {
  %sdiv = sdiv i32 %x, 1
  %srem = srem i32 %x, 1
  %udiv = udiv i32 %x, 1
  %urem = urem i32 %x, 1
  %signed = xor i32 %sdiv, %srem
  %unsigned = xor i32 %udiv, %urem
  %signed.wide = sext i32 %signed to i64
  call void @show(i64 %signed.wide)
  %unsigned.wide = sext i32 %unsigned to i64
  call void @show(i64 %unsigned.wide)
  ret void
}

define void @i32_by_7(i32 %x) {
  %sdiv = sdiv i32 %x, 7
  %srem = srem i32 %x, 7
  %udiv = udiv i32 %x, 7
  %urem = urem i32 %x, 7
  %signed = xor i32 %sdiv, %srem
  %unsigned = xor i32 %udiv, %urem
  %signed.wide = sext i32 %signed to i64
  call void @show(i64 %signed.wide)
  %unsigned.wide = sext i32 %unsigned to i64
  call void @show(i64 %unsigned.wide)
  ret void
}

define void @i32_by_minus_3(i32 %x) {
  %sdiv = sdiv i32 %x, -3
  %srem = srem i32 %x, -3
  %udiv = udiv i32 %x, -3
  %urem = urem i32 %x, -3
  %signed = xor i32 %sdiv, %srem
  %unsigned = xor i32 %udiv, %urem
  %signed.wide = sext i32 %signed to i64
  call void @show(i64 %signed.wide)
  %unsigned.wide = sext i32 %unsigned to i64
  call void @show(i64 %unsigned.wide)
  ret void
}

define void @i32_by_8(i32 %x) {
  %sdiv = sdiv i32 %x, 8
  %srem = srem i32 %x, 8
  %udiv = udiv i32 %x, 8
  %urem = urem i32 %x, 8
  %signed = xor i32 %sdiv, %srem
  %unsigned = xor i32 %udiv, %urem
  %signed.wide = sext i32 %signed to i64
  call void @show(i64 %signed.wide)
  %unsigned.wide = sext i32 %unsigned to i64
  call void @show(i64 %unsigned.wide)
  ret void
}

define void @i32_by_641(i32 %x) {
  %sdiv = sdiv i32 %x, 641
  %srem = srem i32 %x, 641
  %udiv = udiv i32 %x, 641
  %urem = urem i32 %x, 641
  %signed = xor i32 %sdiv, %srem
  %unsigned = xor i32 %udiv, %urem
  %signed.wide = sext i32 %signed to i64
  call void @show(i64 %signed.wide)
  %unsigned.wide = sext i32 %unsigned to i64
  call void @show(i64 %unsigned.wide)
  ret void
}

define void @i64_by_10(i64 %x) {
  %sdiv = sdiv i64 %x, 10
  %srem = srem i64 %x, 10
  %udiv = udiv i64 %x, 10
  %urem = urem i64 %x, 10
  %signed = xor i64 %sdiv, %srem
  %unsigned = xor i64 %udiv, %urem
  call void @show(i64 %signed)
  call void @show(i64 %unsigned)
  ret void
}

define void @i64_by_minus_7(i64 %x) {
  %sdiv = sdiv i64 %x, -7
  %srem = srem i64 %x, -7
  %udiv = udiv i64 %x, -7
  %urem = urem i64 %x, -7
  %signed = xor i64 %sdiv, %srem
  %unsigned = xor i64 %udiv, %urem
  call void @show(i64 %signed)
  call void @show(i64 %unsigned)
  ret void
}

define void @i64_by_1000000007(i64 %x) {
  %sdiv = sdiv i64 %x, 1000000007
  %srem = srem i64 %x, 1000000007
  %udiv = udiv i64 %x, 1000000007
  %urem = urem i64 %x, 1000000007
  %signed = xor i64 %sdiv, %srem
  %unsigned = xor i64 %udiv, %urem
  call void @show(i64 %signed)
  call void @show(i64 %unsigned)
  ret void
}

define i32 @exact(i32 %a) {
  %r = sdiv exact i32 %a, 24
  ret i32 %r
}

define i32 @main() {
  call void @i32_by_1(i32 -2147483648)
  call void @i32_by_1(i32 2147483647)
  call void @i32_by_7(i32 -2147483648)
  call void @i32_by_7(i32 2147483647)
  call void @i32_by_minus_3(i32 -2147483648)
  call void @i32_by_minus_3(i32 2147483647)
  call void @i32_by_8(i32 -2147483648)
  call void @i32_by_8(i32 2147483647)
  call void @i32_by_641(i32 -2147483648)
  call void @i32_by_641(i32 2147483647)
  call void @i64_by_10(i64 -9223372036854775807)
  call void @i64_by_minus_7(i64 -9223372036854775807)
  call void @i64_by_1000000007(i64 -9223372036854775807)
  %r1 = call i32 @exact(i32 -2400)
  %w1 = sext i32 %r1 to i64
  call void @show(i64 %w1)
  %r2 = sdiv i32 -262144, 1
  %w2 = sext i32 %r2 to i64
  call void @show(i64 %w2)
  ret i32 0
}

; CHECK: -2147483648
; CHECK-NEXT: -2147483648
; CHECK-NEXT: 2147483647
; CHECK-NEXT: 2147483647
; CHECK-NEXT: 306783376
; CHECK-NEXT: 306783376
; CHECK-NEXT: 306783379
; CHECK-NEXT: 306783379
; CHECK-NEXT: -715827884
; CHECK-NEXT: -2147483648
; CHECK-NEXT: -715827881
; CHECK-NEXT: 2147483647
; CHECK-NEXT: -268435456
; CHECK-NEXT: 268435456
; CHECK-NEXT: 268435448
; CHECK-NEXT: 268435448
; CHECK-NEXT: 3350400
; CHECK-NEXT: 3350400
; CHECK-NEXT: 3350527
; CHECK-NEXT: 3350527
; CHECK-NEXT: 922337203685477581
; CHECK-NEXT: 922337203685477573
; CHECK-NEXT: 1317624576693539401
; CHECK-NEXT: -9223372036854775807
; CHECK-NEXT: 9472545377
; CHECK-NEXT: 9472545377
; CHECK-NEXT: -100
; CHECK-NEXT: -262144
