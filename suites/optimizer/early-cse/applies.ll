; Equal computations and loads are reused, and lose flags that only one had.
; RUN: opt -S -passes='early-cse<memssa>' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@commuted(
; CHECK-NEXT: %a = add i32 %x, %y
; CHECK-NEXT: mul i32 %a, %a
define i32 @commuted(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = add i32 %y, %x
  %c = mul i32 %a, %b
  ret i32 %c
}

; CHECK-LABEL: define {{.*}}@past_other_object(
; CHECK: ret i32 1
define i32 @past_other_object(ptr noalias %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}
