; Operations that move through phis, and negations and inversions that move into expressions.
; RUN: opt -S -passes=instcombine %s | FileCheck %s

declare void @effect()

; CHECK-LABEL: @into_edges(
; CHECK: left:
; CHECK-NEXT: add i8 %x, 5
; CHECK: phi i8 [ %{{.*}}, %left ], [ 7, %entry ]
; CHECK-NEXT: ret
define i8 @into_edges(i1 %c, i8 %x) {
entry:
  br i1 %c, label %left, label %join
left:
  br label %join
join:
  %p = phi i8 [ %x, %left ], [ 2, %entry ]
  %r = add i8 %p, 5
  ret i8 %r
}

; The call may not return, so the division cannot go before it.
; CHECK-LABEL: @division_stays(
; CHECK: @effect
; CHECK-NEXT: udiv
define i8 @division_stays(i1 %c, i8 %x) {
entry:
  br i1 %c, label %left, label %join
left:
  br label %join
join:
  %p = phi i8 [ %x, %left ], [ 2, %entry ]
  call void @effect()
  %r = udiv i8 100, %p
  ret i8 %r
}

; CHECK-LABEL: @which_way(
; CHECK: ret i1 %c
define i1 @which_way(i1 %c) {
entry:
  br i1 %c, label %left, label %join
left:
  br label %join
join:
  %p = phi i1 [ true, %left ], [ false, %entry ]
  ret i1 %p
}

; CHECK-LABEL: @load_cannot_pass_a_call(
; CHECK-COUNT-2: load i8
define i8 @load_cannot_pass_a_call(i1 %c, ptr %p, ptr %q) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = load i8, ptr %p
  call void @effect()
  br label %join
right:
  %b = load i8, ptr %q
  br label %join
join:
  %r = phi i8 [ %a, %left ], [ %b, %right ]
  ret i8 %r
}

; CHECK-LABEL: @negated_choice(
; CHECK-NEXT: sub i8 %y, %x
; CHECK-NEXT: select i1 %c, i8 %{{.*}}, i8 -9
; CHECK-NEXT: ret
define i8 @negated_choice(i1 %c, i8 %x, i8 %y) {
  %d = sub i8 %x, %y
  %s = select i1 %c, i8 %d, i8 9
  %r = sub i8 0, %s
  ret i8 %r
}

; CHECK-LABEL: @inverted_sum(
; CHECK-NEXT: sub i8 %x, %y
; CHECK-NEXT: icmp ugt i8 %{{.*}}, -11
define i1 @inverted_sum(i8 %x, i8 %y) {
  %n = xor i8 %x, -1
  %s = add i8 %n, %y
  %r = icmp ult i8 %s, 10
  ret i1 %r
}

; CHECK-LABEL: @counts_that_cancel(
; CHECK-NEXT: lshr i32 %x, 9
define i32 @counts_that_cancel(i32 %x, i32 %n) {
  %a = sub i32 12, %n
  %b = add i32 %n, -3
  %first = lshr i32 %x, %a
  %r = lshr i32 %first, %b
  ret i32 %r
}

; CHECK-LABEL: @reversed_bits(
; CHECK-NEXT: @llvm.bitreverse.i4(i4 %x)
define i4 @reversed_bits(i4 %x) {
  %halves = call i4 @llvm.fshl.i4(i4 %x, i4 %x, i4 2)
  %down = lshr i4 %halves, 1
  %low = and i4 %down, 5
  %up = shl i4 %halves, 1
  %high = and i4 %up, -6
  %r = or i4 %low, %high
  ret i4 %r
}
