; What a select knows in each choice, where freeze goes, and sums that report overflow.
; RUN: opt -passes=instcombine -S %s | FileCheck %s

; CHECK-LABEL: @known_in_one_choice(
; CHECK: select i1 %c, i8 8, i8 %y
define i8 @known_in_one_choice(i8 %x, i8 %y) {
  %c = icmp eq i8 %x, 5
  %a = add i8 %x, 3
  %r = select i1 %c, i8 %a, i8 %y
  ret i8 %r
}

; The select hid the one input for which `nsw` fails.
; CHECK-LABEL: @flag_that_the_select_guarded(
; CHECK-NEXT: add i8 %x, 1
; CHECK-NEXT: ret
define i8 @flag_that_the_select_guarded(i8 %x) {
  %c = icmp eq i8 %x, 127
  %a = add nuw nsw i8 %x, 1
  %r = select i1 %c, i8 -128, i8 %a
  ret i8 %r
}

; CHECK-LABEL: @freeze_goes_to_the_operand(
; CHECK-NEXT: %x.fr = freeze i8 %x
; CHECK-NEXT: add i8 %x.fr, 3
define i8 @freeze_goes_to_the_operand(i8 %x) {
  %a = add nsw i8 %x, 3
  %r = freeze i8 %a
  ret i8 %r
}

; The shift can make poison of its own.
; CHECK-LABEL: @freeze_stays(
; CHECK-NEXT: lshr
; CHECK-NEXT: freeze
define i8 @freeze_stays(i8 %n) {
  %a = lshr i8 100, %n
  %r = freeze i8 %a
  ret i8 %r
}

; CHECK-LABEL: @only_the_overflow(
; CHECK-NEXT: icmp slt i8 %x, -125
define i1 @only_the_overflow(i8 %x) {
  %pair = call {i8, i1} @llvm.ssub.with.overflow.i8(i8 %x, i8 3)
  %r = extractvalue {i8, i1} %pair, 1
  ret i1 %r
}

; CHECK-LABEL: @two_constants_overflow_once(
; CHECK-NEXT: @llvm.uadd.with.overflow.i8(i8 %x, i8 30)
define {i8, i1} @two_constants_overflow_once(i8 %x) {
  %a = add nuw i8 %x, 10
  %r = call {i8, i1} @llvm.uadd.with.overflow.i8(i8 %a, i8 20)
  ret {i8, i1} %r
}
