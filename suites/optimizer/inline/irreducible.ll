; A constant argument closes one way into a cycle, whose blocks are all still reached by the other.
; RUN: opt -S -passes=inline %s | FileCheck %s

define internal i8 @two_ways(i1 %c, i8 %x) {
entry:
  br i1 %c, label %a, label %b
a:
  %i = phi i8 [ %x, %entry ], [ %half, %b ]
  %less = sub i8 %i, 1
  %done = icmp ult i8 %i, 2
  br i1 %done, label %exit, label %b
b:
  %j = phi i8 [ %x, %entry ], [ %less, %a ]
  %half = lshr i8 %j, 1
  br label %a
exit:
  ret i8 %i
}

; CHECK-LABEL: define {{.*}}@both(
; CHECK-NOT: call
; CHECK: ret i8
define i8 @both(i8 %x) {
  %first = call i8 @two_ways(i1 true, i8 %x)
  %second = call i8 @two_ways(i1 false, i8 %x)
  %sum = add i8 %first, %second
  ret i8 %sum
}
