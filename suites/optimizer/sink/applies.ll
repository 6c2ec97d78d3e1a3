; What only one arm needs moves into it.
; RUN: opt -S -passes='sink' %s | FileCheck %s

; CHECK: yes:
; CHECK-NEXT: %value = load
; CHECK-NEXT: %square = mul
define i32 @f(ptr %p, ptr noalias %q, i1 %c) {
entry:
  %value = load i32, ptr %p
  %square = mul i32 %value, %value
  store i32 0, ptr %q
  br i1 %c, label %yes, label %no
yes:
  ret i32 %square
no:
  ret i32 0
}
