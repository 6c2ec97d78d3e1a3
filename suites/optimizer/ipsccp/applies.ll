; Constants flow into private functions and out of results.
; RUN: opt -S -passes='ipsccp' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@twice(
; CHECK-NEXT: ret i32
define internal i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}

; CHECK-LABEL: define {{.*}}@caller(
; CHECK: ret i32 8
define i32 @caller() {
  %v = call i32 @twice(i32 4)
  ret i32 %v
}
