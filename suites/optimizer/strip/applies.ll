; Local names go.
; RUN: opt -S -passes=strip %s | FileCheck %s

; CHECK: define internal i32 @0(i32 %0)
define internal i32 @helper(i32 %x) {
  ret i32 %x
}
