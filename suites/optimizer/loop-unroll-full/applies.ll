; A small loop with a known count becomes straight code.
; RUN: opt -S -passes='loop-unroll-full' %s | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: define {{.*}}@three(
; CHECK: @use(i32 0)
; CHECK-NEXT: @use(i32 1)
; CHECK-NEXT: @use(i32 2)
; CHECK-NEXT: ret void
define void @three() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, 3
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
