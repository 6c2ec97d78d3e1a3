; A store that walks through memory becomes one call, and the idle loop can go.
; RUN: opt -S -passes='loop-idiom,indvars,loop-deletion' %s | FileCheck %s --implicit-check-not=phi

; CHECK-LABEL: @fill(
; CHECK: @llvm.umax.i64(i64 %n, i64 1)
; CHECK: @llvm.memset.p0.i64(ptr align 4 %p, i8 0,
define void @fill(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @downward(
; CHECK: @llvm.memset.p0.i64(ptr align 4 %p, i8 -1, i64 40,
define void @downward(ptr %p) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 9, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 -1, ptr %to
  %next = add nsw i64 %i, -1
  %more = icmp sge i64 %next, 0
  br i1 %more, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @copy(
; CHECK: @llvm.memcpy.p0.p0.i64(ptr align 4 %p, ptr align 4 %q,
define void @copy(ptr noalias %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  %from = getelementptr inbounds i32, ptr %q, i64 %i
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @shift(
; CHECK: @llvm.memmove.p0.p0.i64(ptr align 4 %p,
define void @shift(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  %ahead = add nsw i64 %i, 1
  %from = getelementptr inbounds i32, ptr %p, i64 %ahead
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @by_pointer(
; CHECK: @llvm.memset.p0.i64(ptr align 2 %begin, i8 0,
define ptr @by_pointer(ptr %begin, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %begin, %entry ], [ %next, %loop ]
  store i16 0, ptr %p
  %next = getelementptr inbounds i16, ptr %p, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %out, label %loop
out:
  ret ptr %next
}

; CHECK-LABEL: @in_a_row(
; CHECK: @llvm.memset.p0.i64(ptr align 1 %scevgep, i8 0,
define void @in_a_row(ptr %p, i32 %row, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = add nsw i32 %row, %i
  %to = getelementptr i8, ptr %p, i32 %at
  store i8 0, ptr %to
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

; CHECK-LABEL: @records(
; CHECK: %[[LENGTH:.*]] = mul nuw nsw i64 %{{.*}}, 12
; CHECK: @llvm.memcpy.p0.p0.i64(ptr align 1 %p, ptr align 1 %q, i64 %[[LENGTH]],
define void @records(ptr noalias %p, ptr %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr [12 x i8], ptr %p, i32 %i
  %from = getelementptr [12 x i8], ptr %q, i32 %i
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 12, i1 false)
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}
