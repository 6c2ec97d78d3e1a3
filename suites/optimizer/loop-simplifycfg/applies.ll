; Constant branches inside a loop fold, and its blocks merge. One that leaves the loop stays.
; RUN: opt -S -passes='loop-simplifycfg,print<loops>' %s 2>&1 | FileCheck %s

; CHECK: Loop at depth 1 containing: %loop<header><latch><exiting>
; CHECK-NOT: store volatile i32 2
; CHECK: br i1 true, label %exit, label %loop
define void @f(ptr %p) {
entry:
  br label %loop
loop:
  br i1 true, label %taken, label %never
taken:
  store volatile i32 1, ptr %p
  br label %latch
never:
  store volatile i32 2, ptr %p
  br label %latch
latch:
  br i1 true, label %exit, label %loop
exit:
  ret void
}
