; A load of some lanes of a stored vector does not see the poison in the others.
; RUN: opt -S -passes=gvn %s | FileCheck %s

; CHECK-LABEL: @one_lane(
; CHECK: [[LANE:%.*]] = extractelement <4 x float> %v, i32 1
; CHECK-NEXT: ret float [[LANE]]
define float @one_lane(ptr %p, <4 x float> %v) {
  store <4 x float> %v, ptr %p
  %second = getelementptr i8, ptr %p, i64 4
  %x = load float, ptr %second
  ret float %x
}

; CHECK-LABEL: @two_lanes(
; CHECK: shufflevector <4 x i32> %v, <4 x i32> poison, <2 x i32> <i32 2, i32 3>
define i64 @two_lanes(ptr %p, <4 x i32> %v) {
  store <4 x i32> %v, ptr %p
  %half = getelementptr i8, ptr %p, i64 8
  %x = load i64, ptr %half
  ret i64 %x
}

; CHECK-LABEL: @across_lanes(
; CHECK: shufflevector <4 x i16> %v, <4 x i16> poison, <2 x i32> <i32 1, i32 2>
define i16 @across_lanes(ptr %p, <4 x i16> %v) {
  store <4 x i16> %v, ptr %p
  %odd = getelementptr i8, ptr %p, i64 3
  %x = load i16, ptr %odd, align 1
  ret i16 %x
}

; CHECK-LABEL: @lanes_of_bits(
; CHECK: freeze <16 x i1> %v
define i8 @lanes_of_bits(ptr %p, <16 x i1> %v) {
  store <16 x i1> %v, ptr %p
  %x = load i8, ptr %p
  ret i8 %x
}
