; A branch bounds a value in the blocks that it guards.
; RUN: opt -S -passes='correlated-propagation' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@decided(
; CHECK: small:
; CHECK-NEXT: ret i1 true
define i1 @decided(i32 %x) {
entry:
  %c = icmp ult i32 %x, 10
  br i1 %c, label %small, label %large
small:
  %r = icmp slt i32 %x, 20
  ret i1 %r
large:
  ret i1 false
}

; CHECK-LABEL: define {{.*}}@unsigned(
; CHECK: udiv i8 %{{.*}}, 3
define i32 @unsigned(i32 %x) {
entry:
  %c = icmp ult i32 %x, 10
  br i1 %c, label %small, label %large
small:
  %r = sdiv i32 %x, 3
  ret i32 %r
large:
  ret i32 0
}
