; An edge that decides a branch goes straight on, and later uses get a phi.
; RUN: opt -S -passes='jump-threading' %s | FileCheck %s

declare void @effect(i32)
declare i32 @next()

; CHECK-LABEL: @through_a_comparison(
; CHECK: br i1 %c, label %join, label %none
; CHECK: none:
; CHECK-NEXT: %[[SUM:.*]] = phi i32 [ %sum, %join ], [ 5, %entry ]
; CHECK-NEXT: ret i32 %[[SUM]]
define i32 @through_a_comparison(i1 %c) {
entry:
  br i1 %c, label %ask, label %join
ask:
  %x = call i32 @next()
  br label %join
join:
  %value = phi i32 [ 0, %entry ], [ %x, %ask ]
  %sum = add i32 %value, 5
  %zero = icmp eq i32 %value, 0
  br i1 %zero, label %none, label %some
some:
  call void @effect(i32 %sum)
  ret i32 1
none:
  ret i32 %sum
}

; CHECK-LABEL: @implied_by_the_edge(
; CHECK: br i1 %big, label %[[COPY:.*]], label %join
; CHECK: [[COPY]]:
; CHECK-NEXT: call void @effect(i32 1)
; CHECK-NEXT: br label %yes
define i32 @implied_by_the_edge(i32 %x) {
entry:
  %big = icmp sgt i32 %x, 10
  br i1 %big, label %join, label %small
small:
  call void @effect(i32 0)
  br label %join
join:
  call void @effect(i32 1)
  %positive = icmp sgt i32 %x, 0
  br i1 %positive, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
