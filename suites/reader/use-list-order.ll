; A stated order shows in the list of predecessors, and comes through text and bitcode.
; RUN: opt -S %s | FileCheck %s --implicit-check-not=uselistorder
; RUN: llvm-as < %s | llvm-dis -preserve-ll-uselistorder | FileCheck %s --check-prefixes=CHECK,KEPT
; RUN: opt -S -preserve-ll-uselistorder %s | opt -S -preserve-ll-uselistorder | FileCheck %s --check-prefixes=CHECK,KEPT
; RUN: llvm-as -preserve-bc-uselistorder=false < %s | llvm-dis -preserve-ll-uselistorder | not grep uselistorder
; RUN: verify-uselistorder -num-shuffles=5 %s
; RUN: echo 'define void @f() { %%x = add i8 %%x, 1 ret void }' | not verify-uselistorder 2>&1 | grep 'module is broken'

@early = global ptr blockaddress(@addressed, %first)

; CHECK-LABEL: @loop(
; CHECK: head: ; preds = %entry, %head
; KEPT:      uselistorder i32 %n, { 1, 2, 0 }
; KEPT-NEXT: uselistorder label %head, { 1, 0 }
; KEPT-NEXT: uselistorder i32 %next, { 2, 0, 1 }
; KEPT-NEXT: }
define i32 @loop(i32 %n) {
entry:
  br label %head
head:
  %i = phi i32 [ %n, %entry ], [ %next, %head ]
  %sum = phi i32 [ 0, %entry ], [ %next, %head ]
  %next = add i32 %i, %n
  %done = icmp eq i32 %next, %n
  br i1 %done, label %exit, label %head
exit:
  ret i32 %sum

  uselistorder i32 %n, { 1, 2, 0 }
  uselistorder label %head, { 1, 0 }
  uselistorder i32 %next, { 2, 0, 1 }
}

; A block's address is one of its uses, from where it is first written.
; CHECK-LABEL: @addressed(
; CHECK: first:  ; preds = %entry, %second
; CHECK: second: ; preds = %entry, %first
; CHECK: third:  ; preds = %first, %second
; KEPT:      uselistorder label %first, { 1, 0, 2 }
; KEPT-NEXT: uselistorder label %second, { 1, 2, 0 }
; KEPT-NEXT: uselistorder label %third, { 1, 0 }
define void @addressed(i1 %c, ptr %p) {
entry:
  br i1 %c, label %first, label %second
first:
  store ptr blockaddress(@addressed, %second), ptr %p
  br i1 %c, label %second, label %third
second:
  br i1 %c, label %first, label %third
third:
  ret void

  uselistorder label %first, { 2, 0, 1 }
  uselistorder label %second, { 2, 1, 0 }
}

define ptr @late() {
  ret ptr blockaddress(@addressed, %third)
}

uselistorder_bb @addressed, %third, { 0, 2, 1 }
