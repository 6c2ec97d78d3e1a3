; Constants meet, and opposite terms cancel.
; RUN: opt -S -passes='reassociate' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@constants(
; CHECK-NEXT: %b = add i32 %x, 7
; CHECK-NEXT: %c = add i32 %b, %y
define i32 @constants(i32 %x, i32 %y) {
  %a = add i32 %x, 3
  %b = add i32 %a, %y
  %c = add i32 %b, 4
  ret i32 %c
}

; CHECK-LABEL: define {{.*}}@cancels(
; CHECK-NEXT: %c = add i32 %z, %y
define i32 @cancels(i32 %x, i32 %y, i32 %z) {
  %a = add i32 %x, %y
  %b = add i32 %a, %z
  %c = sub i32 %b, %x
  ret i32 %c
}
