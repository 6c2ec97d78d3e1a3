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
