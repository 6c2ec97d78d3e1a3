; How often loops go round, and when that cannot be said.
; RUN: opt -disable-output -passes='print<scalar-evolution>' -scalar-evolution-classify-expressions=0 %s 2>&1 | FileCheck %s

; CHECK-LABEL: @until_equal
; CHECK: backedge-taken count is (-1 + %n)
; CHECK-NEXT: constant max backedge-taken count is i32 -1
define void @until_equal(ptr %p, i32 %n) {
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

; CHECK-LABEL: @unguarded
; CHECK: backedge-taken count is (-1 + (1 smax %n))
define void @unguarded(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @guarded
; CHECK: backedge-taken count is (-1 + %n)
; CHECK-NEXT: constant max backedge-taken count is i32 2147483646
define void @guarded(ptr %p, i32 %n) {
entry:
  %enters = icmp sgt i32 %n, 0
  br i1 %enters, label %loop, label %exit
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp slt i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @by_three_round_the_circle
; CHECK: backedge-taken count is i8 -86
define void @by_three_round_the_circle(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %next = add i8 %i, 3
  %c = icmp ne i8 %next, 1
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @multiple
; CHECK: Trip multiple is 4
define void @multiple(ptr %p, i32 %n) {
entry:
  %m = shl i32 %n, 2
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %m
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @tripled
; CHECK: backedge-taken count is i32 4
define void @tripled(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 1, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = mul i32 %i, 3
  %c = icmp ult i32 %next, 100
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @shifted_out
; CHECK: Unpredictable backedge-taken count
; CHECK-NEXT: constant max backedge-taken count is i32 32
define void @shifted_out(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ %n, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = lshr i32 %i, 1
  %c = icmp ne i32 %next, 0
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @may_miss_the_bound
; CHECK: Unpredictable backedge-taken count
; CHECK-NEXT: Unpredictable constant max
define void @may_miss_the_bound(ptr %p, i32 %n) {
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

; CHECK-LABEL: @may_never_pass_the_bound
; CHECK: Unpredictable backedge-taken count
define void @may_never_pass_the_bound(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr %p
  %next = add i32 %i, 1
  %c = icmp ule i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
