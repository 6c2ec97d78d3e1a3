; A callee's own copy may be written, and a pointer may be handed on unchanged.
; RUN: opt -S -passes=argpromotion %s | FileCheck %s

; CHECK: define internal i32 @own_copy(i32 %p.0.val)
; CHECK-NEXT: %more = add i32 %p.0.val, 1
; CHECK-NEXT: ret i32 %more
define internal i32 @own_copy(ptr byval(i32) align 4 %p) {
  %old = load i32, ptr %p
  %more = add i32 %old, 1
  store i32 %more, ptr %p
  %new = load i32, ptr %p
  ret i32 %new
}

; CHECK: define internal i32 @hands_on(i32 %p.0.val, i8 %n)
; CHECK: call i32 @hands_on(i32 %p.0.val, i8 %less)
define internal i32 @hands_on(ptr %p, i8 %n) {
  %value = load i32, ptr %p
  %is_last = icmp eq i8 %n, 0
  br i1 %is_last, label %done, label %again
again:
  %less = lshr i8 %n, 1
  %rest = call i32 @hands_on(ptr %p, i8 %less)
  %sum = add i32 %rest, %value
  ret i32 %sum
done:
  ret i32 %value
}

; CHECK: define internal i32 @writes_then_hands_on(ptr %p, ptr %q, i1 %c)
define internal i32 @writes_then_hands_on(ptr %p, ptr %q, i1 %c) {
  %value = load i32, ptr %p
  br i1 %c, label %again, label %done
again:
  store i32 7, ptr %q
  %rest = call i32 @writes_then_hands_on(ptr %p, ptr %q, i1 false)
  ret i32 %rest
done:
  ret i32 %value
}

define i32 @caller(ptr align 4 %p, i8 %n) {
  %a = call i32 @own_copy(ptr byval(i32) align 4 %p)
  %b = call i32 @hands_on(ptr %p, i8 %n)
  %c = call i32 @writes_then_hands_on(ptr %p, ptr %p, i1 true)
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  ret i32 %abc
}
