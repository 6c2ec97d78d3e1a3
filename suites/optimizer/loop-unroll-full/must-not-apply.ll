; A long loop, or one with an unknown count, stays.
; RUN: opt -S -passes='loop-unroll-full' %s | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: define {{.*}}@long(
; CHECK: @use(i32 %i)
define void @long() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, 1000
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: define {{.*}}@unknown(
; CHECK: @use(i32 %i)
define void @unknown(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @use(i32 %i)
  %next = add nsw i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
