; What `instcombine<incremental>` has settled in a callee is looked at again where the call gives it something new.
; RUN: opt -S -passes='function(instcombine<incremental>),cgscc(inline,function(instcombine<incremental>))' %s | FileCheck %s

define i32 @step(i32 %x) {
  %next = add i32 %x, 3
  ret i32 %next
}

; CHECK-LABEL: @argument_and_result(
; CHECK-NEXT: [[SUM:%.*]] = add i32 %x, 15
; CHECK-NEXT: ret i32 [[SUM]]
define i32 @argument_and_result(i32 %x) {
  %before = add i32 %x, 5
  %inner = call i32 @step(i32 %before)
  %after = add i32 %inner, 7
  ret i32 %after
}

define i32 @scaled(ptr %place, i1 %is_skipped) {
entry:
  %value = load i32, ptr %place
  br i1 %is_skipped, label %done, label %more
more:
  store i32 0, ptr %place
  br label %done
done:
  %factor = phi i32 [ 8, %entry ], [ 9, %more ]
  %product = mul i32 %value, %factor
  ret i32 %product
}

; The product has no argument among its operands, but one of them has folded.
; CHECK-LABEL: @folded_operand(
; CHECK: shl i32 %{{.*}}, 3
define i32 @folded_operand(ptr %place) {
  %result = call i32 @scaled(ptr %place, i1 true)
  ret i32 %result
}
