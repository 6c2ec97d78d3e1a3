; Rewrites that would spread poison or lose an access do not happen.
; RUN: opt -S -passes='instcombine' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@short_circuit(
; CHECK-NEXT: select i1 %a, i1 %b, i1 false
define i1 @short_circuit(i1 %a, i1 %b) {
  %c = select i1 %a, i1 %b, i1 false
  ret i1 %c
}

; CHECK-LABEL: define {{.*}}@signed_division(
; CHECK-NEXT: sdiv i32 %x, 4
define i32 @signed_division(i32 %x) {
  %a = sdiv i32 %x, 4
  ret i32 %a
}

; CHECK-LABEL: define {{.*}}@volatile_stores(
; CHECK-NEXT: store volatile i32 1
; CHECK-NEXT: store volatile i32 2
define void @volatile_stores(ptr %p) {
  store volatile i32 1, ptr %p
  store volatile i32 2, ptr %p
  ret void
}
