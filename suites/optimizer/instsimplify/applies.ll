; An instruction is replaced by a value that already exists.
; RUN: opt -S -passes='instsimplify' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@cancels(
; CHECK-NEXT: ret i32 %x
define i32 @cancels(i32 %x, i32 %y) {
  %a = add i32 %x, %y
  %b = sub i32 %a, %y
  ret i32 %b
}

; CHECK-LABEL: define {{.*}}@known_bits(
; CHECK-NEXT: ret i1 true
define i1 @known_bits(i8 %x) {
  %a = and i8 %x, 15
  %b = icmp ult i8 %a, 16
  ret i1 %b
}

; CHECK-LABEL: define {{.*}}@no_wrap(
; CHECK-NEXT: ret i1 true
define i1 @no_wrap(i32 %x) {
  %a = add nsw i32 %x, 1
  %b = icmp sgt i32 %a, %x
  ret i1 %b
}
