; A callee that asks for it is inlined.
; RUN: opt -S -passes='always-inline' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@asks(
; CHECK-NEXT: ret
define i32 @asks() alwaysinline {
  ret i32 1
}

; CHECK-LABEL: define {{.*}}@caller(
; CHECK-NEXT: ret i32 1
define i32 @caller() {
  %v = call i32 @asks()
  ret i32 %v
}
