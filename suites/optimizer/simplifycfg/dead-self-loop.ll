; Folding the branch leaves a block that is its own only predecessor.
; RUN: opt -S -passes=simplifycfg %s | FileCheck %s

declare void @work()

; CHECK:     define void @f
; CHECK-NOT: @work
; CHECK:     ret void
define void @f(i1 %c) {
entry:
  br i1 %c, label %test, label %exit
test:
  call void @f(i1 false)
  br i1 %c, label %exit, label %loop
loop:
  call void @work()
  br label %loop
exit:
  ret void
}
