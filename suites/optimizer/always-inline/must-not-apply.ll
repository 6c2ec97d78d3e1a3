; No other is.
; RUN: opt -S -passes='always-inline' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@small(
; CHECK-NEXT: ret
define i32 @small() {
  ret i32 1
}

; CHECK-LABEL: define {{.*}}@caller(
; CHECK-NEXT: call i32 @small
define i32 @caller() {
  %v = call i32 @small()
  ret i32 %v
}
