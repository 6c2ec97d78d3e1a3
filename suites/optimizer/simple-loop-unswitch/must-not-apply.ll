; Without copying the loop, a branch does not move past an effect.
; RUN: opt -S %s -o %t.before && opt -S -passes='simple-loop-unswitch' %s | diff %t.before -

declare i1 @more()

define i32 @after_a_call(i1 %c) {
entry:
  br label %loop
loop:
  call i1 @more()
  br i1 %c, label %body, label %early
body:
  %again = call i1 @more()
  br i1 %again, label %loop, label %out
early:
  ret i32 1
out:
  ret i32 0
}
