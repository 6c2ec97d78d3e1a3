; The terms of a sum that stands at the end of its block are added as they arrive, so none waits on the stack.
; RUN: llc -O2 -verify-machineinstrs -mtriple=x86_64-linux-gnu < %s | FileCheck %s --implicit-check-not=%rsp --implicit-check-not=push

; CHECK-LABEL: squares:
; CHECK-COUNT-24: imul
define i64 @squares(ptr %p) {
  %x0 = load volatile i64, ptr %p
  %square0 = mul i64 %x0, %x0
  %x1 = load volatile i64, ptr %p
  %square1 = mul i64 %x1, %x1
  %x2 = load volatile i64, ptr %p
  %square2 = mul i64 %x2, %x2
  %x3 = load volatile i64, ptr %p
  %square3 = mul i64 %x3, %x3
  %x4 = load volatile i64, ptr %p
  %square4 = mul i64 %x4, %x4
  %x5 = load volatile i64, ptr %p
  %square5 = mul i64 %x5, %x5
  %x6 = load volatile i64, ptr %p
  %square6 = mul i64 %x6, %x6
  %x7 = load volatile i64, ptr %p
  %square7 = mul i64 %x7, %x7
  %x8 = load volatile i64, ptr %p
  %square8 = mul i64 %x8, %x8
  %x9 = load volatile i64, ptr %p
  %square9 = mul i64 %x9, %x9
  %x10 = load volatile i64, ptr %p
  %square10 = mul i64 %x10, %x10
  %x11 = load volatile i64, ptr %p
  %square11 = mul i64 %x11, %x11
  %x12 = load volatile i64, ptr %p
  %square12 = mul i64 %x12, %x12
  %x13 = load volatile i64, ptr %p
  %square13 = mul i64 %x13, %x13
  %x14 = load volatile i64, ptr %p
  %square14 = mul i64 %x14, %x14
  %x15 = load volatile i64, ptr %p
  %square15 = mul i64 %x15, %x15
  %x16 = load volatile i64, ptr %p
  %square16 = mul i64 %x16, %x16
  %x17 = load volatile i64, ptr %p
  %square17 = mul i64 %x17, %x17
  %x18 = load volatile i64, ptr %p
  %square18 = mul i64 %x18, %x18
  %x19 = load volatile i64, ptr %p
  %square19 = mul i64 %x19, %x19
  %x20 = load volatile i64, ptr %p
  %square20 = mul i64 %x20, %x20
  %x21 = load volatile i64, ptr %p
  %square21 = mul i64 %x21, %x21
  %x22 = load volatile i64, ptr %p
  %square22 = mul i64 %x22, %x22
  %x23 = load volatile i64, ptr %p
  %square23 = mul i64 %x23, %x23
  %sum1 = add i64 %square0, %square1
  %sum2 = add i64 %sum1, %square2
  %sum3 = add i64 %sum2, %square3
  %sum4 = add i64 %sum3, %square4
  %sum5 = add i64 %sum4, %square5
  %sum6 = add i64 %sum5, %square6
  %sum7 = add i64 %sum6, %square7
  %sum8 = add i64 %sum7, %square8
  %sum9 = add i64 %sum8, %square9
  %sum10 = add i64 %sum9, %square10
  %sum11 = add i64 %sum10, %square11
  %sum12 = add i64 %sum11, %square12
  %sum13 = add i64 %sum12, %square13
  %sum14 = add i64 %sum13, %square14
  %sum15 = add i64 %sum14, %square15
  %sum16 = add i64 %sum15, %square16
  %sum17 = add i64 %sum16, %square17
  %sum18 = add i64 %sum17, %square18
  %sum19 = add i64 %sum18, %square19
  %sum20 = add i64 %sum19, %square20
  %sum21 = add i64 %sum20, %square21
  %sum22 = add i64 %sum21, %square22
  %sum23 = add i64 %sum22, %square23
  ret i64 %sum23
}
