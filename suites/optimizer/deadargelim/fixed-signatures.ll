; Extra arguments that nothing reads go, and a visible function is passed poison for what it ignores.
; RUN: opt -S -passes=deadargelim %s | FileCheck %s

; CHECK: define internal i32 @ignores_the_rest(i32 %x) {
define internal i32 @ignores_the_rest(i32 %x, ...) {
  ret i32 %x
}

; CHECK: define i32 @visible(i32 %idle, i32 noundef %x)
define i32 @visible(i32 noundef %idle, i32 noundef %x) {
  ret i32 %x
}

define weak i32 @replaceable(i32 %idle) {
  ret i32 0
}

; CHECK: call i32 @ignores_the_rest(i32 %x)
; CHECK: call i32 @visible(i32 poison, i32 noundef %a)
; CHECK: call i32 @replaceable(i32 %b)
define i32 @caller(i32 %x) {
  %a = call i32 (i32, ...) @ignores_the_rest(i32 %x, i64 1, double 2.0)
  %b = call i32 @visible(i32 noundef %x, i32 noundef %a)
  %c = call i32 @replaceable(i32 %b)
  ret i32 %c
}
