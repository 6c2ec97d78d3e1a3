; An equality settles another test of the same value, and the table's rules apply where they build nothing.
; RUN: opt -passes=instsimplify -S %s | FileCheck %s

; CHECK-LABEL: @implied(
; CHECK: ret i1 %top
define i1 @implied(i8 %x, i8 %y) {
  %top = icmp eq i8 %x, 127
  %order = icmp sge i8 %x, %y
  %r = and i1 %order, %top
  ret i1 %r
}

; CHECK-LABEL: @covered(
; CHECK: ret i1 %some
define i1 @covered(i8 %x, i8 %y) {
  %bits = and i8 %x, %y
  %some = icmp ne i8 %bits, 0
  %set = icmp ne i8 %x, 0
  %r = and i1 %set, %some
  ret i1 %r
}

; CHECK-LABEL: @not_settled(
; CHECK: or i1
define i1 @not_settled(i8 %x, i8 %y) {
  %top = icmp eq i8 %x, 127
  %order = icmp sgt i8 %x, %y
  %r = or i1 %order, %top
  ret i1 %r
}

; CHECK-LABEL: @from_the_table(
; CHECK-NEXT: ret i1 false
define i1 @from_the_table(i8 %n) {
  %power = shl i8 1, %n
  %r = icmp eq i8 %power, 6
  ret i1 %r
}
