; What could trap or has an effect is not speculated.
; RUN: opt -S -passes='simplifycfg' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@may_trap(
; CHECK: br i1 %c
; CHECK: udiv
define i32 @may_trap(i1 %c, i32 %x) {
entry:
  br i1 %c, label %a, label %b
a:
  %y = udiv i32 1, %x
  br label %join
b:
  br label %join
join:
  %v = phi i32 [ %y, %a ], [ %x, %b ]
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@may_fault(
; CHECK: br i1 %c
; CHECK: load
define i32 @may_fault(i1 %c, ptr %p) {
entry:
  br i1 %c, label %a, label %b
a:
  %y = load i32, ptr %p
  br label %join
b:
  br label %join
join:
  %v = phi i32 [ %y, %a ], [ 0, %b ]
  ret i32 %v
}
