; A twin whose address need not differ may become an alias.
; RUN: opt -S -passes=mergefunc -mergefunc-use-aliases %s | FileCheck %s

; CHECK: @second = unnamed_addr alias i32 (i32), ptr @first
; CHECK: define i32 @first(
; CHECK: define i32 @third(
; CHECK-NEXT: tail call i32 @first(
define i32 @first(i32 %x) {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}

define i32 @second(i32 %x) unnamed_addr {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}

define i32 @third(i32 %x) {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}
