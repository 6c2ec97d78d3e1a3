; Work on bits that nothing sees goes, with the flags that spoke of them.
; RUN: opt -S -passes='bdce' %s | FileCheck %s

; CHECK-LABEL: @f(
; CHECK-NEXT: %high = shl i32 0, 8
; CHECK-NEXT: %wide = zext i8 %small to i32
; CHECK-NEXT: %sum = add i32 %wide, %x
; CHECK-NEXT: %both = or i32 %sum, %high
; CHECK-NEXT: trunc i32 %both to i8
define i8 @f(i32 %x, i32 %y, i8 %small) {
  %square = mul i32 %y, %y
  %high = shl i32 %square, 8
  %masked = and i32 %x, 255
  %wide = sext i8 %small to i32
  %sum = add nsw i32 %wide, %masked
  %both = or disjoint i32 %sum, %high
  %low = trunc nuw i32 %both to i8
  ret i8 %low
}
