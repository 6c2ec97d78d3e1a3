; A load is not reused across a store that may change it.
; RUN: opt -S -passes='early-cse<memssa>' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@clobbered(
; CHECK: ret i32 %v
define i32 @clobbered(ptr %p, ptr %q) {
  store i32 1, ptr %p
  store i32 2, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}
