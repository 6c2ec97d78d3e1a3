; A store to some lanes of a vector does not take on the poison of the others.
; RUN: opt -S -passes=sroa %s | FileCheck %s --implicit-check-not=i128

; CHECK-LABEL: @two_lanes(
; CHECK: shufflevector <4 x i32> %v, <4 x i32> {{.*}}, <4 x i32> <i32 0, i32 5, i32 6, i32 3>
define <4 x i32> @two_lanes(<4 x i32> %v, <2 x i32> %pair) {
  %slot = alloca <4 x i32>
  store <4 x i32> %v, ptr %slot
  %middle = getelementptr i8, ptr %slot, i64 4
  store <2 x i32> %pair, ptr %middle, align 4
  %result = load <4 x i32>, ptr %slot
  ret <4 x i32> %result
}
