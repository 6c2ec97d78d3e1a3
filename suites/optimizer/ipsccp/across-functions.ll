; Fields of structs, ranges under branches, and what becomes of signatures.
; RUN: opt -S -passes=ipsccp %s | FileCheck %s

; CHECK-LABEL: @pair(
; CHECK-NEXT: %b = insertvalue { i8, i8 } { i8 7, i8 poison }, i8 %x, 1
; CHECK-NEXT: ret { i8, i8 } %b
define internal { i8, i8 } @pair(i8 %x) {
  %a = insertvalue { i8, i8 } poison, i8 7, 0
  %b = insertvalue { i8, i8 } %a, i8 %x, 1
  ret { i8, i8 } %b
}

; CHECK-LABEL: define internal i8 @always_five()
; CHECK-NEXT: ret i8 poison
define internal noundef i8 @always_five() {
  ret i8 5
}

; CHECK-LABEL: define internal range(i8 1, 8) i8 @small(i8 range(i8 0, 7) %x)
; CHECK-NEXT: %r = add nuw nsw i8 %x, 1
; CHECK-NEXT: ret i8 %r
define internal i8 @small(i8 %x) {
  %r = add i8 %x, 1
  ret i8 %r
}

; CHECK-LABEL: @never_called(
; CHECK-NEXT: unreachable
define internal i8 @never_called(i8 %x) {
  ret i8 %x
}

; CHECK-LABEL: define range(i8 1, 8) i8 @caller(i8 %x)
; CHECK-NEXT: entry:
; CHECK-NEXT: %p = call { i8, i8 } @pair(i8 %x)
; CHECK-NEXT: %five = call i8 @always_five()
; CHECK-NEXT: %low = icmp ult i8 %x, 7
; CHECK-NEXT: br i1 %low, label %yes, label %no
; CHECK: yes:
; CHECK-NEXT: %r = call i8 @small(i8 %x)
; CHECK-NEXT: ret i8 %r
; CHECK: no:
; CHECK-NEXT: ret i8 5
define i8 @caller(i8 %x) {
entry:
  %p = call { i8, i8 } @pair(i8 %x)
  %seven = extractvalue { i8, i8 } %p, 0
  %five = call noundef i8 @always_five()
  %low = icmp ult i8 %x, %seven
  br i1 %low, label %yes, label %no
yes:
  %r = call i8 @small(i8 %x)
  ret i8 %r
no:
  ret i8 %five
}

; CHECK-LABEL: @checked(
; CHECK-NEXT: %a = lshr i8 %x, 1
; CHECK-NEXT: %s = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %a, i8 100)
; CHECK-NEXT: ret i1 false
define i1 @checked(i8 %x) {
  %a = lshr i8 %x, 1
  %s = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %a, i8 100)
  %r = extractvalue { i8, i1 } %s, 1
  ret i1 %r
}
