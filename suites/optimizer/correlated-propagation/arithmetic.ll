; Cheaper operations for operands in known ranges.
; RUN: opt -S -passes=correlated-propagation %s | FileCheck %s

; CHECK-LABEL: define range(i32 0, 7) i32 @narrow(i32 range(i32 0, 200) %x)
; CHECK-NEXT: %r.lhs.trunc = trunc i32 %x to i8
; CHECK-NEXT: %r1 = urem i8 %r.lhs.trunc, 7
; CHECK-NEXT: %r.zext = zext i8 %r1 to i32
; CHECK-NEXT: ret i32 %r.zext
define i32 @narrow(i32 range(i32 0, 200) %x) {
  %r = urem i32 %x, 7
  ret i32 %r
}

; CHECK-LABEL: define range(i8 0, 10) i8 @one_subtraction(i8 noundef range(i8 0, 20) %x)
; CHECK-NEXT: %r.urem = sub nuw i8 %x, 10
; CHECK-NEXT: %r.cmp = icmp ult i8 %x, 10
; CHECK-NEXT: %r = select i1 %r.cmp, i8 %x, i8 %r.urem
; CHECK-NEXT: ret i8 %r
define i8 @one_subtraction(i8 noundef range(i8 0, 20) %x) {
  %r = urem i8 %x, 10
  ret i8 %r
}

; CHECK-LABEL: define range(i8 -33, 1) i8 @negative_dividend(i8 range(i8 -100, 0) %x)
; CHECK-NEXT: %x.nonneg = sub i8 0, %x
; CHECK-NEXT: %r1 = udiv i8 %x.nonneg, 3
; CHECK-NEXT: %r1.neg = sub i8 0, %r1
; CHECK-NEXT: ret i8 %r1.neg
define i8 @negative_dividend(i8 range(i8 -100, 0) %x) {
  %r = sdiv i8 %x, 3
  ret i8 %r
}

; CHECK-LABEL: define range(i16 0, 128) i16 @only_where_chosen(i8 noundef %x)
; CHECK-NEXT: %plus = icmp sgt i8 %x, 0
; CHECK-NEXT: %wide = zext nneg i8 %x to i16
; CHECK-NEXT: %r = select i1 %plus, i16 %wide, i16 1
; CHECK-NEXT: ret i16 %r
define i16 @only_where_chosen(i8 noundef %x) {
  %plus = icmp sgt i8 %x, 0
  %wide = sext i8 %x to i16
  %r = select i1 %plus, i16 %wide, i16 1
  ret i16 %r
}

; CHECK-LABEL: define range(i8 50, 100) i8 @cannot_saturate(i8 range(i8 0, 50) %x)
; CHECK-NEXT: %r = add nuw nsw i8 %x, 50
; CHECK-NEXT: ret i8 %r
define i8 @cannot_saturate(i8 range(i8 0, 50) %x) {
  %r = call i8 @llvm.sadd.sat.i8(i8 %x, i8 50)
  ret i8 %r
}

; CHECK-LABEL: @null_is_itself(
; CHECK-NEXT: entry:
; CHECK-NEXT: %none = icmp eq ptr %p, null
; CHECK-NEXT: br i1 %none, label %join, label %some
; CHECK: some:
; CHECK-NEXT: br label %join
; CHECK: join:
; CHECK-NEXT: ret ptr %p
define ptr @null_is_itself(ptr %p) {
entry:
  %none = icmp eq ptr %p, null
  br i1 %none, label %join, label %some
some:
  br label %join
join:
  %r = phi ptr [ null, %entry ], [ %p, %some ]
  ret ptr %r
}
