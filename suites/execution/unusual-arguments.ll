; Values that C cannot declare arrive whole, as named and as variable arguments.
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

define <4 x i1> @named(<3 x i8> %a, <2 x i16> %b, <3 x double> %c, <4 x i1> %d, { i32, i64 } %e, <3 x half> %f) {
  %r0 = extractelement <3 x i8> %a, i32 2
  %w0 = sext i8 %r0 to i64
  call void @show(i64 %w0)
; CHECK: -3
  %r1 = extractelement <2 x i16> %b, i32 1
  %w1 = sext i16 %r1 to i64
  call void @show(i64 %w1)
; CHECK-NEXT: -5
  %r2 = extractelement <3 x double> %c, i32 2
  %w2 = fptosi double %r2 to i64
  call void @show(i64 %w2)
; CHECK-NEXT: 8
  %r3 = extractvalue { i32, i64 } %e, 1
  call void @show(i64 %r3)
; CHECK-NEXT: 10
  %r4 = extractelement <3 x half> %f, i32 2
  %w4 = fptosi half %r4 to i64
  call void @show(i64 %w4)
; CHECK-NEXT: 13
  ret <4 x i1> %d
}

define void @variable(i32 %unused, ...) {
  %list = alloca [4 x i64]
  call void @llvm.va_start.p0(ptr %list)
  %t0 = va_arg ptr %list, <8 x i32>
  %r0 = extractelement <8 x i32> %t0, i32 7
  %w0 = sext i32 %r0 to i64
  call void @show(i64 %w0)
; CHECK-NEXT: 14
  %t1 = va_arg ptr %list, i256
  %t1.top = lshr i256 %t1, 192
  %r1 = trunc i256 %t1.top to i64
  call void @show(i64 %r1)
; CHECK-NEXT: -1
  %t2 = va_arg ptr %list, <2 x i1>
  %r2 = bitcast <2 x i1> %t2 to i2
  %w2 = sext i2 %r2 to i64
  call void @show(i64 %w2)
; CHECK-NEXT: 1
  ret void
}

define i32 @main() {
  %mask = call <4 x i1> @named(<3 x i8> <i8 1, i8 2, i8 -3>, <2 x i16> <i16 4, i16 -5>, <3 x double> <double 6.0, double 7.0, double 8.0>,
                               <4 x i1> <i1 1, i1 0, i1 0, i1 1>, { i32, i64 } { i32 9, i64 10 }, <3 x half> <half 11.0, half 12.0, half 13.0>)
  call void (i32, ...) @variable(i32 0, <8 x i32> splat (i32 14), i256 -15, <2 x i1> <i1 1, i1 0>)
  %bits = bitcast <4 x i1> %mask to i4
  %wide = zext i4 %bits to i64
  call void @show(i64 %wide)
; CHECK-NEXT: 9
  ret i32 0
}
