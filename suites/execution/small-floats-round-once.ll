; A result in `half` or `bfloat` is rounded once. Each value here is just off a tie that a first rounding would make.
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

define void @show_bfloat(bfloat %value) {
  %bits = bitcast bfloat %value to i16
  %wide = zext i16 %bits to i64
  call void @show(i64 %wide)
  ret void
}

define void @half_fma(half %a, half %b, half %c) {
  %r = call half @llvm.fma.f16(half %a, half %b, half %c)
  %bits = bitcast half %r to i16
  %wide = zext i16 %bits to i64
  call void @show(i64 %wide)
  ret void
}

define void @bfloat_fma(bfloat %a, bfloat %b, bfloat %c) {
  %r = call bfloat @llvm.fma.bf16(bfloat %a, bfloat %b, bfloat %c)
  call void @show_bfloat(bfloat %r)
  ret void
}

define void @from_double(double %value) {
  %r = fptrunc double %value to bfloat
  call void @show_bfloat(bfloat %r)
  ret void
}

define void @from_integer(i64 %value) {
  %r = sitofp i64 %value to bfloat
  call void @show_bfloat(bfloat %r)
  ret void
}

define i32 @main() {
  ; 3 * 683 = 2049 lies between 2048 and 2050.
  call void @half_fma(half 3.0, half 683.0, half 0xH0001)
; CHECK: 26625
  call void @half_fma(half 3.0, half 683.0, half 0xH8001)
; CHECK-NEXT: 26624
  ; 7 * 37 = 259 lies between 258 and 260, and the addend is too small even for a double.
  call void @bfloat_fma(bfloat 7.0, bfloat 37.0, bfloat 0xR8080)
; CHECK-NEXT: 17281
  call void @bfloat_fma(bfloat 7.0, bfloat 37.0, bfloat 0.0)
; CHECK-NEXT: 17282
  call void @bfloat_fma(bfloat 0xR7F80, bfloat 1.0, bfloat 1.0)
; CHECK-NEXT: 32640
  ; 1 + 2^-8, and a little more or nothing.
  call void @from_double(double 0x3FF0100000000001)
; CHECK-NEXT: 16257
  call void @from_double(double 0x3FF0100000000000)
; CHECK-NEXT: 16256
  ; A little less than 1 + 3 * 2^-8.
  call void @from_double(double 0x3FF02FFFFFFFFFFF)
; CHECK-NEXT: 16257
  call void @from_double(double 1.0e300)
; CHECK-NEXT: 32640
  call void @from_double(double 0x7FF8000000000000)
; CHECK-NEXT: 32704
  ; 2^60 + 2^52 + 1, and its negation.
  call void @from_integer(i64 1157425104234217473)
; CHECK-NEXT: 23937
  call void @from_integer(i64 -1157425104234217473)
; CHECK-NEXT: 56705
  ret i32 0
}
