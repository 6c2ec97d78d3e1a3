; What has an effect stays.
; RUN: opt -S -passes='dce' %s | FileCheck %s

declare void @effect()
declare i1 @more()

; CHECK-LABEL: define {{.*}}@effects(
; CHECK-NEXT: load volatile
; CHECK-NEXT: load atomic
; CHECK-NEXT: call i1
define void @effects(ptr %p) {
  %a = load volatile i32, ptr %p
  %b = load atomic i32, ptr %p acquire, align 4
  %c = call i1 @more()
  ret void
}
