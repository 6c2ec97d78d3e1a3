; An expected value that is not constant says nothing of the branch.
; RUN: opt -S -passes=lower-expect %s | FileCheck %s --implicit-check-not=!prof

; CHECK: br i1 %c,
define i32 @unknown(i1 %c, i1 %expected) {
  %hint = call i1 @llvm.expect.i1(i1 %c, i1 %expected)
  br i1 %hint, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
