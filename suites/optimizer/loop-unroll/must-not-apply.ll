; A hint, a call that may not be copied, or the lack of a count keeps a loop as it is.
; RUN: opt -S -passes='loop-unroll<runtime;partial>' %s | FileCheck %s

declare void @once() noduplicate
declare void @together() convergent

; CHECK-LABEL: @refused(
; CHECK: store
; CHECK-NOT: store
define void @refused(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit, !llvm.loop !0
exit:
  ret void
}

; CHECK-LABEL: @not_to_be_copied(
; CHECK: store
; CHECK-NOT: store
define void @not_to_be_copied(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  call void @once()
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @convergent(
; CHECK: store
; CHECK-NOT: store
define void @convergent(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  call void @together()
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @no_count(
; CHECK: store
; CHECK-NOT: store
define void @no_count(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 2
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @small(
; CHECK: store
; CHECK-NOT: store
define void @small(ptr %p, i32 %n) optsize {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
