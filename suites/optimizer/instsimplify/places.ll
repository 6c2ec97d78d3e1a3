; What branches and assumptions say at a place.
; RUN: opt -S -passes=instsimplify %s | FileCheck %s

; CHECK-LABEL: @past_a_diamond(
; CHECK-NEXT: entry:
; CHECK-NEXT: %small = icmp ult i8 %x, 10
; CHECK-NEXT: br i1 %small, label %top, label %out
; CHECK: top:
; CHECK-NEXT: br i1 %c, label %side, label %join
; CHECK: side:
; CHECK-NEXT: br label %join
; CHECK: join:
; CHECK-NEXT: ret i8 %x
; CHECK: out:
; CHECK-NEXT: ret i8 0
define i8 @past_a_diamond(i8 %x, i1 %c) {
entry:
  %small = icmp ult i8 %x, 10
  br i1 %small, label %top, label %out
top:
  br i1 %c, label %side, label %join
side:
  br label %join
join:
  %r = urem i8 %x, 10
  ret i8 %r
out:
  ret i8 0
}

; CHECK-LABEL: @assumed_bits(
; CHECK-NEXT: %low = and i8 %x, 3
; CHECK-NEXT: %is = icmp eq i8 %low, 1
; CHECK-NEXT: call void @llvm.assume(i1 %is)
; CHECK-NEXT: ret i1 false
define i1 @assumed_bits(i8 %x) {
  %low = and i8 %x, 3
  %is = icmp eq i8 %low, 1
  call void @llvm.assume(i1 %is)
  %y = add i8 %x, 4
  %r = icmp eq i8 %y, 6
  ret i1 %r
}

; CHECK-LABEL: @assumed_class(
; CHECK-NEXT: %big = fcmp ogt float %x, 2.000000e+00
; CHECK-NEXT: call void @llvm.assume(i1 %big)
; CHECK-NEXT: ret i1 false
define i1 @assumed_class(float %x) {
  %big = fcmp ogt float %x, 2.0
  call void @llvm.assume(i1 %big)
  %r = fcmp ult float %x, -1.0
  ret i1 %r
}

; CHECK-LABEL: @assumed_bundle(
; CHECK-NEXT: call void @llvm.assume(i1 true) [ "nonnull"(ptr %p) ]
; CHECK-NEXT: ret i1 false
define i1 @assumed_bundle(ptr %p) {
  call void @llvm.assume(i1 true) [ "nonnull"(ptr %p) ]
  %r = icmp eq ptr %p, null
  ret i1 %r
}

; CHECK-LABEL: @frozen_after_branch(
; CHECK-NEXT: entry:
; CHECK-NEXT: switch i8 %x, label %next [
; CHECK-NEXT: ]
; CHECK: next:
; CHECK-NEXT: ret i8 %x
define i8 @frozen_after_branch(i8 %x) {
entry:
  switch i8 %x, label %next []
next:
  %r = freeze i8 %x
  ret i8 %r
}
