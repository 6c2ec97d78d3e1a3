; A twin goes if its address does not matter, and otherwise calls the one that stays.
; RUN: opt -S -passes='mergefunc' %s | FileCheck %s

; CHECK: define i32 @kept(
; CHECK-NEXT: mul
define i32 @kept(i32 %x) {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}

; CHECK-NOT: @gone
define internal i32 @gone(i32 %x) {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}

define i32 @visible(i32 %x) {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}

; The linker may replace either, so neither calls the other.
; CHECK: define private i32 @0(
define weak i32 @weak_a(i32 %x) {
  %a = mul i32 %x, %x
  %b = xor i32 %a, 1
  ret i32 %b
}

define weak i32 @weak_b(i32 %x) {
  %a = mul i32 %x, %x
  %b = xor i32 %a, 1
  ret i32 %b
}

; CHECK: define i32 @user(
; CHECK-NEXT: call i32 @kept(
define i32 @user() {
  %result = call i32 @gone(i32 1)
  ret i32 %result
}

; CHECK: define i32 @visible(
; CHECK-NEXT: tail call i32 @kept(
; CHECK-COUNT-2: tail call i32 @0(
