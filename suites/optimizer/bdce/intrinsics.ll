; Bits that pass through intrinsics, or that the other operand decides.
; RUN: opt -S -passes=bdce %s | FileCheck %s

; CHECK-LABEL: @swapped_away(
; CHECK-NEXT: %b = call i16 @llvm.bswap.i16(i16 %x)
; CHECK-NEXT: %r = trunc i16 %b to i8
; CHECK-NEXT: ret i8 %r
define i8 @swapped_away(i16 %x) {
  %a = or i16 %x, 255
  %b = call i16 @llvm.bswap.i16(i16 %a)
  %r = trunc i16 %b to i8
  ret i8 %r
}

; CHECK-LABEL: @masked_by_known_zeros(
; CHECK-NEXT: %low = lshr i8 %y, 4
; CHECK-NEXT: %r = and i8 %x, %low
; CHECK-NEXT: ret i8 %r
define i8 @masked_by_known_zeros(i8 %x, i8 %y) {
  %low = lshr i8 %y, 4
  %a = xor i8 %x, 64
  %r = and i8 %a, %low
  ret i8 %r
}
