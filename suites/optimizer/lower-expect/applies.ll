; A hint becomes weights on the branch or switch that it decides.
; RUN: opt -S -passes=lower-expect %s | FileCheck %s --implicit-check-not="= call"

; CHECK-LABEL: @rarely(
; CHECK: br i1 %taken, label %yes, label %no, !prof [[RARELY:![0-9]+]]
define i32 @rarely(i64 %x) {
  %hint = call i64 @llvm.expect.i64(i64 %x, i64 0)
  %taken = icmp ne i64 %hint, 0
  br i1 %taken, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

; CHECK-LABEL: @mostly_seven(
; CHECK: ], !prof [[SEVEN:![0-9]+]]
define i32 @mostly_seven(i32 %x) {
  %hint = call i32 @llvm.expect.with.probability.i32(i32 %x, i32 7, double 0.5)
  switch i32 %hint, label %other [ i32 3, label %other  i32 7, label %seven ]
seven:
  ret i32 1
other:
  ret i32 0
}

; CHECK: [[RARELY]] = !{!"branch_weights", i32 1, i32 2000}
; CHECK: [[SEVEN]] = !{!"branch_weights", i32 536870913, i32 536870913, i32 1073741824}
