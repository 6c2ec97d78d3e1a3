; Inlining keeps execution counts true, and what a call promised of its result.
; RUN: opt -S -passes=inline %s | FileCheck %s

declare ptr @source()
declare void @effect()

; CHECK-LABEL: @counted() !prof
; CHECK-SAME: [[LEFT:![0-9]+]]
define void @counted() !prof !0 {
  call void @effect(), !prof !1
  ret void
}

; CHECK-LABEL: @takes_a_quarter(
; CHECK-NEXT: call void @effect(), !prof [[TAKEN:![0-9]+]]
define void @takes_a_quarter() {
  call void @counted(), !prof !2
  ret void
}

define ptr @passes_on() {
  %p = call ptr @source()
  ret ptr %p
}

; CHECK-LABEL: @promises(
; CHECK-NEXT: call dereferenceable(8) ptr @source()
define ptr @promises() {
  %p = call dereferenceable(8) ptr @passes_on()
  ret ptr %p
}

define ptr @may_not_return() {
  %p = call ptr @source()
  call void @effect()
  ret ptr %p
}

; CHECK-LABEL: @promises_too_late(
; CHECK-NEXT: call ptr @source()
define ptr @promises_too_late() {
  %p = call dereferenceable(8) ptr @may_not_return()
  ret ptr %p
}

; CHECK-DAG: [[LEFT]] = !{!"function_entry_count", i64 300}
; CHECK-DAG: [[TAKEN]] = !{!"branch_weights", i32 100}
!0 = !{!"function_entry_count", i64 400}
!1 = !{!"branch_weights", i32 400}
!2 = !{!"branch_weights", i32 100}
