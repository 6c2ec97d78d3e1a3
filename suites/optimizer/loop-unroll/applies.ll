; Loops are unrolled in part, also by a count that is known only at run time, or peeled.
; RUN: opt -S -passes=loop-unroll -unroll-allow-partial -unroll-runtime -unroll-max-count=4 %s | FileCheck %s

; CHECK-LABEL: @in_part(
; CHECK-COUNT-4: store
; CHECK-NOT: store
; CHECK: br i1 %c.3, label %loop
define void @in_part(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, 1000
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @with_epilogue(
; CHECK: %xtraiter = and i32 %{{.*}}, 3
; CHECK-COUNT-4: store
; CHECK: loop.epil:
; CHECK: store
define void @with_epilogue(ptr %p, i32 %n) {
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

; CHECK-LABEL: @with_prologue(
; CHECK: loop.prol:
; CHECK: store
; CHECK: {{^}}loop:
; CHECK-COUNT-4: store
define void @with_prologue(ptr %p, i32 %n, i32 %from) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %from, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @first_round_differs(
; CHECK: loop.peel:
; CHECK: {{^}}loop:
; CHECK: store volatile i32 7
define void @first_round_differs(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %x = phi i32 [ 1, %entry ], [ 7, %loop ]
  store volatile i32 %x, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @last_round_differs(
; CHECK: {{^}}loop:
; CHECK: store volatile i1 false
; CHECK: icmp ne i32 %next, 999
; CHECK: loop.peel:
define void @last_round_differs(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %is.last = icmp eq i32 %i, 999
  %x = select i1 %is.last, i32 1, i32 2
  store volatile i1 %is.last, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, 1000
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @as_hinted(
; CHECK-COUNT-3: store
; CHECK: loop.epil:
define void @as_hinted(ptr %p, i32 %n) {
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

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 3}
