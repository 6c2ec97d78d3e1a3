; `verify-fixpoint` runs `instcombine` again, and an incremental run finds what has changed since the last.
; RUN: opt -S -passes='instcombine<verify-fixpoint>' %s | FileCheck %s --check-prefix=ONCE
; RUN: opt -S -passes='instcombine<incremental>,mem2reg,instcombine<incremental>' %s | FileCheck %s

; ONCE: mul i32
; CHECK: shl i32 %x, 3
define i32 @factor_from_memory(i32 %x) {
  %slot = alloca i32
  store i32 8, ptr %slot
  br label %next
next:
  %factor = load i32, ptr %slot
  %product = mul i32 %x, %factor
  ret i32 %product
}
