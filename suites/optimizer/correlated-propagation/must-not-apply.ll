; The bound holds on one side only.
; RUN: opt -S -passes='correlated-propagation' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@other_side(
; CHECK: ret i1 %r
define i1 @other_side(i32 %x) {
entry:
  %c = icmp ult i32 %x, 10
  br i1 %c, label %small, label %large
small:
  ret i1 false
large:
  %r = icmp slt i32 %x, 20
  ret i1 %r
}
