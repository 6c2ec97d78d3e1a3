; Unused values go, with what only they used.
; RUN: opt -S -passes='dce' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@chain(
; CHECK-NEXT: ret void
define void @chain(i32 %x, ptr %p) {
  %a = load i32, ptr %p
  %b = add i32 %a, %x
  ret void
}
