; Lanes that nothing reads, and chains of insertions.
; RUN: opt -S -passes=instcombine %s | FileCheck %s

; CHECK-LABEL: @unread_constants(
; CHECK-NEXT: add <4 x i8> %v, <i8 poison, i8 2, i8 poison, i8 4>
define <2 x i8> @unread_constants(<4 x i8> %v) {
  %sum = add <4 x i8> %v, <i8 1, i8 2, i8 3, i8 4>
  %r = shufflevector <4 x i8> %sum, <4 x i8> poison, <2 x i32> <i32 3, i32 1>
  ret <2 x i8> %r
}

; CHECK-LABEL: @divisors_stay(
; CHECK-NEXT: udiv <4 x i8> %v, <i8 3, i8 5, i8 7, i8 9>
define <2 x i8> @divisors_stay(<4 x i8> %v) {
  %q = udiv <4 x i8> %v, <i8 3, i8 5, i8 7, i8 9>
  %r = shufflevector <4 x i8> %q, <4 x i8> poison, <2 x i32> <i32 3, i32 1>
  ret <2 x i8> %r
}

; CHECK-LABEL: @gathered(
; CHECK-NEXT: shufflevector <2 x i8> %a, <2 x i8> %b, <2 x i32> <i32 1, i32 2>
; CHECK-NEXT: ret
define <2 x i8> @gathered(<2 x i8> %a, <2 x i8> %b) {
  %x = extractelement <2 x i8> %a, i32 1
  %y = extractelement <2 x i8> %b, i32 0
  %half = insertelement <2 x i8> poison, i8 %x, i32 0
  %r = insertelement <2 x i8> %half, i8 %y, i32 1
  ret <2 x i8> %r
}

; CHECK-LABEL: @one_lane(
; CHECK-NEXT: extractelement <2 x i8> %b, i64 0
; CHECK-NEXT: mul i8 %x,
define i8 @one_lane(<2 x i8> %a, <2 x i8> %b, i8 %x) {
  %with = insertelement <2 x i8> %a, i8 %x, i32 0
  %product = mul <2 x i8> %with, %b
  %r = extractelement <2 x i8> %product, i32 0
  ret i8 %r
}

; CHECK-LABEL: @any_flag(
; CHECK-NEXT: bitcast <4 x i1> %v to i4
; CHECK-NEXT: icmp ne i4
define i1 @any_flag(<4 x i1> %v) {
  %r = call i1 @llvm.vector.reduce.or.v4i1(<4 x i1> %v)
  ret i1 %r
}

; CHECK-LABEL: @masked(
; CHECK-NEXT: load <2 x i32>, ptr %p, align 4
; CHECK-NEXT: @llvm.masked.load
define <2 x i32> @masked(ptr %p, ptr %q, <2 x i1> %mask) {
  %a = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 4 %p, <2 x i1> splat (i1 true), <2 x i32> poison)
  %b = call <2 x i32> @llvm.masked.load.v2i32.p0(ptr align 4 %q, <2 x i1> %mask, <2 x i32> %a)
  ret <2 x i32> %b
}
