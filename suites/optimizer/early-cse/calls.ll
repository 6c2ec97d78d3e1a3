; Calls that are marked as writing, and can be reused all the same.
; RUN: opt -S -passes=early-cse %s | FileCheck %s

declare void @set(ptr) memory(argmem: write) nounwind willreturn
declare void @anything()

; CHECK-LABEL: @writes_the_same(
; CHECK-NEXT: call void @set
; CHECK-NEXT: store
; CHECK-NEXT: call void @set
; CHECK-NEXT: ret void
define void @writes_the_same(ptr %p, ptr %q) {
  call void @set(ptr %p)
  call void @set(ptr %p)
  store i8 0, ptr %q
  call void @set(ptr %p)
  ret void
}

; CHECK-LABEL: @fixed_rounding(
; CHECK-NOT: %again
; CHECK: %dynamic_again = call
define double @fixed_rounding(double %x) strictfp {
  %once = call double @llvm.experimental.constrained.fadd.f64(double %x, double %x, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %again = call double @llvm.experimental.constrained.fadd.f64(double %x, double %x, metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %dynamic = call double @llvm.experimental.constrained.fmul.f64(double %once, double %again, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  call void @anything() strictfp
  %dynamic_again = call double @llvm.experimental.constrained.fmul.f64(double %once, double %again, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  %sum = call double @llvm.experimental.constrained.fadd.f64(double %dynamic, double %dynamic_again, metadata !"round.dynamic", metadata !"fpexcept.ignore") strictfp
  ret double %sum
}

; CHECK-LABEL: @never_changes_again(
; CHECK: ret i8 7
define i8 @never_changes_again(ptr %p) {
  store i8 7, ptr %p
  call ptr @llvm.invariant.start.p0(i64 1, ptr %p)
  call void @anything()
  %x = load i8, ptr %p
  ret i8 %x
}

; CHECK-LABEL: @changed_before_the_promise(
; CHECK: ret i8 %x
define i8 @changed_before_the_promise(ptr %p) {
  store i8 7, ptr %p
  call void @anything()
  call ptr @llvm.invariant.start.p0(i64 1, ptr %p)
  %x = load i8, ptr %p
  ret i8 %x
}
