; A switch that picks constants becomes a table, a bit field or a formula.
; RUN: opt -S -passes='simplifycfg<switch-to-lookup>' %s | FileCheck %s

target datalayout = "n8:16:32:64"

; CHECK: @switch.table.table = private unnamed_addr constant [5 x i32] [i32 10, i32 7, i32 30, i32 -1, i32 2]
@own = thread_local global i32 0

; CHECK-LABEL: @table(
; CHECK: %switch.tableidx = sub i32 %x, 1
; CHECK-NEXT: icmp ult i32 %switch.tableidx, 5
; CHECK: %switch.load = load i32
define i32 @table(i32 %x, i32 %other) {
entry:
  switch i32 %x, label %out [ i32 1, label %c0 i32 2, label %c1 i32 3, label %c2 i32 5, label %c3 ]
c0:
  br label %out
c1:
  br label %out
c2:
  br label %out
c3:
  br label %out
out:
  %result = phi i32 [ -1, %entry ], [ 10, %c0 ], [ 7, %c1 ], [ 30, %c2 ], [ 2, %c3 ]
  ret i32 %result
}

; CHECK-LABEL: @bits(
; CHECK: lshr i40 8591902474,
define i8 @bits(i32 %x, i8 %other) {
entry:
  switch i32 %x, label %out [ i32 1, label %c0 i32 2, label %c1 i32 3, label %c2 i32 5, label %c3 ]
c0:
  br label %out
c1:
  br label %out
c2:
  br label %out
c3:
  br label %out
out:
  %result = phi i8 [ 0, %entry ], [ 10, %c0 ], [ 7, %c1 ], [ 30, %c2 ], [ 2, %c3 ]
  ret i8 %result
}

; CHECK-LABEL: @formula(
; CHECK: mul nsw i32 %switch.tableidx, 3
define i32 @formula(i32 %x, i32 %other) {
entry:
  switch i32 %x, label %out [ i32 1, label %c0 i32 2, label %c1 i32 3, label %c2 i32 4, label %c3 ]
c0:
  br label %out
c1:
  br label %out
c2:
  br label %out
c3:
  br label %out
out:
  %result = phi i32 [ %other, %entry ], [ 10, %c0 ], [ 13, %c1 ], [ 16, %c2 ], [ 19, %c3 ]
  ret i32 %result
}

; CHECK-LABEL: @hole_is_not_constant(
; CHECK: switch i32
define i32 @hole_is_not_constant(i32 %x, i32 %other) {
entry:
  switch i32 %x, label %out [ i32 1, label %c0 i32 2, label %c1 i32 3, label %c2 i32 5, label %c3 ]
c0:
  br label %out
c1:
  br label %out
c2:
  br label %out
c3:
  br label %out
out:
  %result = phi i32 [ %other, %entry ], [ 10, %c0 ], [ 7, %c1 ], [ 30, %c2 ], [ 2, %c3 ]
  ret i32 %result
}

; CHECK-LABEL: @sparse(
; CHECK: switch i32
define i32 @sparse(i32 %x, i32 %other) {
entry:
  switch i32 %x, label %out [ i32 1, label %c0 i32 2, label %c1 i32 3, label %c2 i32 500, label %c3 ]
c0:
  br label %out
c1:
  br label %out
c2:
  br label %out
c3:
  br label %out
out:
  %result = phi i32 [ 0, %entry ], [ 10, %c0 ], [ 7, %c1 ], [ 30, %c2 ], [ 2, %c3 ]
  ret i32 %result
}

; CHECK-LABEL: @per_thread(
; CHECK: switch i32
define ptr @per_thread(i32 %x, ptr %other) {
entry:
  switch i32 %x, label %out [ i32 1, label %c0 i32 2, label %c1 i32 3, label %c2 i32 5, label %c3 ]
c0:
  br label %out
c1:
  br label %out
c2:
  br label %out
c3:
  br label %out
out:
  %result = phi ptr [ null, %entry ], [ @own, %c0 ], [ @table, %c1 ], [ @bits, %c2 ], [ @sparse, %c3 ]
  ret ptr %result
}

; CHECK-LABEL: @barred(
; CHECK: switch i32
define i32 @barred(i32 %x, i32 %other) "no-jump-tables"="true" {
entry:
  switch i32 %x, label %out [ i32 1, label %c0 i32 2, label %c1 i32 3, label %c2 i32 5, label %c3 ]
c0:
  br label %out
c1:
  br label %out
c2:
  br label %out
c3:
  br label %out
out:
  %result = phi i32 [ 0, %entry ], [ 10, %c0 ], [ 7, %c1 ], [ 30, %c2 ], [ 2, %c3 ]
  ret i32 %result
}
