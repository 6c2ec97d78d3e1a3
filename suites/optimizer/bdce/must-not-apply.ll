; Carries, sign bits and divisors depend on more bits than the result shows.
; RUN: opt -S %s -o %t.before && opt -S -passes='bdce' %s | diff %t.before -

define i8 @carry(i32 %x, i32 %y) {
  %low = or i32 %x, 1
  %sum = add i32 %low, %y
  %high = lshr i32 %sum, 24
  %byte = trunc i32 %high to i8
  ret i8 %byte
}

define i32 @sign(i32 %x) {
  %flipped = xor i32 %x, -2147483648
  %spread = ashr i32 %flipped, 8
  %top = and i32 %spread, 1073741824
  ret i32 %top
}

define i8 @divisor(i32 %x, i32 %y) {
  %nonzero = or i32 %y, 256
  %quotient = udiv i32 %x, %nonzero
  %byte = trunc i32 %quotient to i8
  ret i8 %byte
}
