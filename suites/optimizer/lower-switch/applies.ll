; A switch becomes a tree of comparisons, with one test for each run of cases.
; RUN: opt -S -passes='lower-switch' %s | FileCheck %s --implicit-check-not="switch i8"

; CHECK: %Pivot = icmp slt i8 %x, 4
; CHECK: icmp sle i8 %x, 6
; CHECK: icmp eq i8 %x, -3
define i32 @f(i8 %x) {
entry:
  switch i8 %x, label %out [ i8 5, label %run
                             i8 -3, label %single
                             i8 4, label %run
                             i8 6, label %run
                             i8 9, label %out ]
run:
  %from = phi i32 [ 1, %entry ], [ 1, %entry ], [ 1, %entry ]
  br label %out
single:
  br label %out
out:
  %result = phi i32 [ 0, %entry ], [ 0, %entry ], [ %from, %run ], [ 2, %single ]
  ret i32 %result
}
