; Knowing what a load gives does not make it safe to drop.
; RUN: opt -S -passes=ipsccp %s | FileCheck %s

; CHECK-LABEL: @is_volatile(
; CHECK-NEXT: load volatile
define i32 @is_volatile(ptr %p) {
  %v = load volatile i32, ptr %p, !range !{i32 7, i32 8}
  ret i32 %v
}

; CHECK-LABEL: @acquires(
; CHECK-NEXT: load atomic
define i32 @acquires(ptr %p) {
  %v = load atomic i32, ptr %p acquire, align 4, !range !{i32 7, i32 8}
  ret i32 %v
}
