; Comparisons that the analyses of values decide, at common widths and beyond.
; RUN: opt -S -passes=instsimplify %s | FileCheck %s

; CHECK-LABEL: @wide_bits(
; CHECK-NEXT: ret i1 false
define i1 @wide_bits(i200 %x) {
  %a = shl i200 %x, 150
  %b = or i200 %a, 1
  %r = icmp eq i200 %b, 2
  ret i1 %r
}

; CHECK-LABEL: @wide_range(
; CHECK-NEXT: ret i1 true
define i1 @wide_range(i96 %x) {
  %a = urem i96 %x, 1000
  %r = icmp ult i96 %a, 1000
  ret i1 %r
}

; CHECK-LABEL: @exact_quotient(
; CHECK-NEXT: ret i1 false
define i1 @exact_quotient(i8 %x) {
  %a = or i8 %x, 1
  %b = udiv exact i8 %a, 3
  %r = icmp eq i8 %b, 4
  ret i1 %r
}

; CHECK-LABEL: @saturated_sum(
; CHECK-NEXT: ret i1 true
define i1 @saturated_sum(i8 %x) {
  %a = call i8 @llvm.uadd.sat.i8(i8 %x, i8 -64)
  %r = icmp slt i8 %a, 0
  ret i1 %r
}

; CHECK-LABEL: @consecutive(
; CHECK-NEXT: ret i1 false
define i1 @consecutive(i8 %x) {
  %a = add i8 %x, 3
  %b = xor i8 %a, %x
  %r = icmp eq i8 %b, 6
  ret i1 %r
}

; CHECK-LABEL: @one_lane(
; CHECK-NEXT: ret i1 false
define i1 @one_lane(<2 x i8> %x) {
  %a = or <2 x i8> %x, <i8 0, i8 4>
  %b = extractelement <2 x i8> %a, i32 1
  %r = icmp eq i8 %b, 3
  ret i1 %r
}

; CHECK-LABEL: @doubling(
; CHECK-NEXT: entry:
; CHECK-NEXT: br label %loop
; CHECK: loop:
; CHECK-NEXT: %p = phi i8 [ 3, %entry ], [ %q, %loop ]
; CHECK-NEXT: %q = shl nuw i8 %p, 1
; CHECK-NEXT: %more = icmp ult i8 %q, %n
; CHECK-NEXT: br i1 %more, label %loop, label %done
; CHECK: done:
; CHECK-NEXT: ret i1 false
define i1 @doubling(i8 %n) {
entry:
  br label %loop
loop:
  %p = phi i8 [ 3, %entry ], [ %q, %loop ]
  %q = shl nuw i8 %p, 1
  %more = icmp ult i8 %q, %n
  br i1 %more, label %loop, label %done
done:
  %r = icmp eq i8 %p, 0
  ret i1 %r
}

; CHECK-LABEL: @odd_multiples(
; CHECK-NEXT: ret i1 true
define i1 @odd_multiples(i8 %x) {
  %y = add i8 %x, 2
  %a = mul i8 %x, 5
  %b = mul i8 %y, 5
  %r = icmp ne i8 %a, %b
  ret i1 %r
}

; CHECK-LABEL: @power_less_one(
; CHECK-NEXT: ret i8 0
define i8 @power_less_one(i8 %n, i1 %c) {
  %a = shl i8 1, %n
  %p = select i1 %c, i8 %a, i8 8
  %m = add i8 %p, -1
  %r = and i8 %m, %p
  ret i8 %r
}

; CHECK-LABEL: @between(
; CHECK-NEXT: ret i1 true
define i1 @between(i8 %x, i8 %y, i8 %z) {
  %low = and i8 %x, %y
  %high = or i8 %x, %z
  %r = icmp ule i8 %low, %high
  ret i1 %r
}

; CHECK-LABEL: @root_of_magnitude(
; CHECK-NEXT: ret i1 true
define i1 @root_of_magnitude(float nofpclass(nan) %x) {
  %a = call float @llvm.fabs.f32(float %x)
  %b = call float @llvm.sqrt.f32(float %a)
  %r = fcmp oge float %b, 0.0
  ret i1 %r
}

; CHECK-LABEL: @guarded_rotation(
; CHECK-NEXT: %a = call i8 @llvm.fshl.i8(i8 %x, i8 %x, i8 %n)
; CHECK-NEXT: ret i8 %a
define i8 @guarded_rotation(i8 %x, i8 %n) {
  %z = icmp eq i8 %n, 0
  %a = call i8 @llvm.fshl.i8(i8 %x, i8 %x, i8 %n)
  %r = select i1 %z, i8 %x, i8 %a
  ret i8 %r
}
