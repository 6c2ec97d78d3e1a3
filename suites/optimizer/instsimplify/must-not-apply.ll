; Identities that fail on overflow, NaN or poison are left alone.
; RUN: opt -S -passes='instsimplify' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@may_wrap(
; CHECK: ret i1 %b
define i1 @may_wrap(i32 %x) {
  %a = add i32 %x, 1
  %b = icmp sgt i32 %a, %x
  ret i1 %b
}

; CHECK-LABEL: define {{.*}}@may_be_nan(
; CHECK: ret float %a
define float @may_be_nan(float %x) {
  %a = fsub float %x, %x
  ret float %a
}

; CHECK-LABEL: define {{.*}}@may_be_poison(
; CHECK: ret i32 %a
define i32 @may_be_poison(i32 %x) {
  %a = freeze i32 %x
  ret i32 %a
}

; The select hides a poison %v, and the plain `or` does not.
; CHECK-LABEL: @or_behind_its_own_condition(
; CHECK: select i1 %c
define i1 @or_behind_its_own_condition(i1 %c, i1 %v) {
  %either = or i1 %c, %v
  %result = select i1 %c, i1 true, i1 %either
  ret i1 %result
}
