; Callees that forbid it, may be replaced or recurse are not inlined.
; RUN: opt -S -passes='inline' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@forbids(
; CHECK-NEXT: ret
define void @forbids() noinline {
  ret void
}

; CHECK-LABEL: define {{.*}}@replaceable(
; CHECK-NEXT: ret
define weak void @replaceable() {
  ret void
}

; CHECK-LABEL: define {{.*}}@recurses(
; CHECK-NEXT: call void @recurses
; CHECK-NEXT: ret
define void @recurses() {
  call void @recurses()
  ret void
}

; CHECK-LABEL: define {{.*}}@caller(
; CHECK-NEXT: @forbids
; CHECK-NEXT: @replaceable
; CHECK-NEXT: @recurses
define void @caller() {
  call void @forbids()
  call void @replaceable()
  call void @recurses()
  ret void
}

define i1 @is_zero(i1 %c, i32 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %v = phi i32 [ %x, %entry ], [ 1, %set ]
  %zero = icmp eq i32 %v, 0
  ret i1 %zero
}

; Nothing is concluded from a phi while it is only partly copied.
; CHECK-LABEL: define i1 @keeps_the_test(
; CHECK: ret i1 %zero.i
define i1 @keeps_the_test(i1 %c, i32 %x) {
  %r = call i1 @is_zero(i1 %c, i32 %x)
  ret i1 %r
}
