; A function that others can call or replace is not specialised.
; RUN: opt -S -passes='ipsccp' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@visible(
; CHECK-NEXT: ret i32 %x
define i32 @visible(i32 %x) {
  ret i32 %x
}

; CHECK-LABEL: define {{.*}}@replaceable(
; CHECK-NEXT: ret i32 1
define weak i32 @replaceable() {
  ret i32 1
}

; CHECK-LABEL: define {{.*}}@caller(
; CHECK: add i32 %a, %b
define i32 @caller() {
  %a = call i32 @replaceable()
  %b = call i32 @visible(i32 4)
  %c = add i32 %a, %b
  ret i32 %c
}
