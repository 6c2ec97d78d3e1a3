; A test of the sign stays signed, so that a loop which counts down to zero can be counted.
; RUN: opt -S -passes=instcombine %s | FileCheck %s

; CHECK: icmp sgt i32 %x, -1
define i1 @f(i32 %x) {
  %result = icmp sge i32 %x, 0
  ret i1 %result
}
