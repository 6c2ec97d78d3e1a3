; Vectors of legal, short, long and odd shapes, with masks and shuffles.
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

define i32 @distance(<16 x i8> %a, <16 x i8> %b) {
  %wide_a = zext <16 x i8> %a to <16 x i32>
  %wide_b = sext <16 x i8> %b to <16 x i32>
  %difference = sub <16 x i32> %wide_a, %wide_b
  %square = mul <16 x i32> %difference, %difference
  %r = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %square)
  ret i32 %r
}

define i64 @clamp(<4 x i16> %a) {
  %over = icmp ugt <4 x i16> %a, splat (i16 1000)
  %kept = select <4 x i1> %over, <4 x i16> splat (i16 1000), <4 x i16> %a
  %turned = shufflevector <4 x i16> %kept, <4 x i16> %a, <4 x i32> <i32 3, i32 4, i32 1, i32 0>
  %r = bitcast <4 x i16> %turned to i64
  ret i64 %r
}

define i8 @signs(<8 x float> %a) {
  %negative = fcmp olt <8 x float> %a, zeroinitializer
  %r = bitcast <8 x i1> %negative to i8
  ret i8 %r
}

define float @three_lanes(<3 x float> %a, i32 %index) {
  %slot = alloca [4 x float]
  %after = getelementptr float, ptr %slot, i32 3
  store float 100.0, ptr %after
  %square = fmul <3 x float> %a, %a
  store <3 x float> %square, ptr %slot, align 4
  %again = load <4 x float>, ptr %slot, align 4
  %r = extractelement <4 x float> %again, i32 %index
  ret float %r
}

define i21 @odd_lanes(<3 x i7> %a, i32 %index) {
  %changed = insertelement <3 x i7> %a, i7 -1, i32 %index
  %halved = lshr <3 x i7> %changed, splat (i7 1)
  %r = bitcast <3 x i7> %halved to i21
  ret i21 %r
}

declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)

define i32 @main() {
  %r1 = call i32 @distance(<16 x i8> splat (i8 200), <16 x i8> <i8 0, i8 -1, i8 2, i8 -3, i8 4, i8 -5, i8 6, i8 -7, i8 8, i8 9, i8 10, i8 11, i8 12, i8 13, i8 14, i8 -128>)
  %w1 = sext i32 %r1 to i64
  call void @show(i64 %w1)
  %r2 = call i64 @clamp(<4 x i16> <i16 -1, i16 999, i16 5, i16 1001>)
  call void @show(i64 %r2)
  %r3 = call i8 @signs(<8 x float> <float -1.0, float 0.0, float -0.0, float -2.0, float 3.0, float -4.0, float -5.0, float 6.0>)
  %w3 = sext i8 %r3 to i64
  call void @show(i64 %w3)
  %r4 = call float @three_lanes(<3 x float> <float 1.5, float 2.5, float 3.5>, i32 2)
  %w4 = fpext float %r4 to double
  call void @show_real(double %w4)
  %r5 = call float @three_lanes(<3 x float> <float 1.5, float 2.5, float 3.5>, i32 3)
  %w5 = fpext float %r5 to double
  call void @show_real(double %w5)
  %r6 = call i21 @odd_lanes(<3 x i7> <i7 10, i7 20, i7 -30>, i32 1)
  %w6 = sext i21 %r6 to i64
  call void @show(i64 %w6)
  ret i32 0
}

; CHECK: 679399
; CHECK-NEXT: 281479271677887464
; CHECK-NEXT: 105
; CHECK-NEXT: 12.25
; CHECK-NEXT: 100
; CHECK-NEXT: 810885
