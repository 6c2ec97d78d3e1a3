; Shuffles and arithmetic move past each other, unless a lane that was dropped could then trap.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @blend_of_constants(
; CHECK-NEXT: mul <2 x i8> %x, <i8 3, i8 9>
; CHECK-NEXT: ret
define <2 x i8> @blend_of_constants(<2 x i8> %x) {
  %a = mul <2 x i8> %x, <i8 3, i8 5>
  %b = mul nsw <2 x i8> %x, <i8 7, i8 9>
  %r = shufflevector <2 x i8> %a, <2 x i8> %b, <2 x i32> <i32 0, i32 3>
  ret <2 x i8> %r
}

; CHECK-LABEL: @unused_divisor_is_one(
; CHECK-NEXT: udiv <3 x i8> %x, <i8 1, i8 5, i8 1>
define <3 x i8> @unused_divisor_is_one(<3 x i8> %x) {
  %a = udiv <3 x i8> %x, <i8 3, i8 5, i8 7>
  %r = shufflevector <3 x i8> %x, <3 x i8> %a, <3 x i32> <i32 0, i32 4, i32 poison>
  ret <3 x i8> %r
}

; CHECK-LABEL: @same_mask(
; CHECK-NEXT: %[[SUM:.*]] = add <2 x i8> %x, %y
; CHECK-NEXT: shufflevector <2 x i8> %[[SUM]], <2 x i8> poison, <2 x i32> <i32 1, i32 0>
define <2 x i8> @same_mask(<2 x i8> %x, <2 x i8> %y) {
  %a = shufflevector <2 x i8> %x, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %b = shufflevector <2 x i8> %y, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  %r = add <2 x i8> %a, %b
  ret <2 x i8> %r
}

; CHECK-LABEL: @dropped_lane_may_be_zero(
; CHECK-NEXT: shufflevector
; CHECK-NEXT: udiv
define <2 x i8> @dropped_lane_may_be_zero(<2 x i8> %x) {
  %a = shufflevector <2 x i8> %x, <2 x i8> poison, <2 x i32> zeroinitializer
  %r = udiv <2 x i8> splat (i8 100), %a
  ret <2 x i8> %r
}

; CHECK-LABEL: @cut_of_a_shuffle(
; CHECK-NEXT: shufflevector <2 x i8> %x, <2 x i8> %y, <2 x i32> <i32 1, i32 2>
; CHECK-NEXT: ret
define <2 x i8> @cut_of_a_shuffle(<2 x i8> %x, <2 x i8> %y) {
  %a = shufflevector <2 x i8> %x, <2 x i8> %y, <4 x i32> <i32 1, i32 2, i32 0, i32 3>
  %r = shufflevector <4 x i8> %a, <4 x i8> poison, <2 x i32> <i32 0, i32 1>
  ret <2 x i8> %r
}
