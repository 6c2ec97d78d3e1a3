; Library calls with a cheaper form. `pow` stays where it may have to set `errno`.
; RUN: opt -S -passes='instcombine' %s | FileCheck %s

target datalayout = "n8:16:32:64"

@empty = constant [1 x i8] zeroinitializer
declare double @pow(double, double)
declare i32 @memcmp(ptr, ptr, i64)
declare i32 @strcmp(ptr, ptr)

; CHECK-LABEL: @powers(
; CHECK-NEXT: %a = fmul double %x, %x
; CHECK-NEXT: %b = fdiv double 1.000000e+00, %a
; CHECK-NEXT: %d = call double @pow(double %b, double 2.000000e+00)
define double @powers(double %x) {
  %a = call double @llvm.pow.f64(double %x, double 2.0)
  %b = call double @pow(double %a, double -1.0) memory(none)
  %c = call double @pow(double %b, double 1.0)
  %d = call double @pow(double %c, double 2.0)
  ret double %d
}

; CHECK-LABEL: @equal(
; CHECK-COUNT-2: load i32, ptr %{{[ab]}}, align 1
; CHECK-NEXT: icmp eq i32
define i1 @equal(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 4)
  %same = icmp eq i32 %order, 0
  ret i1 %same
}

; CHECK-LABEL: @ordered(
; CHECK-NEXT: @memcmp
define i32 @ordered(ptr %a, ptr %b) {
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 4)
  ret i32 %order
}

; CHECK-LABEL: @with_nothing(
; CHECK-NEXT: load i8, ptr %a
; CHECK-NEXT: zext
define i32 @with_nothing(ptr %a) {
  %order = call i32 @strcmp(ptr %a, ptr @empty)
  ret i32 %order
}
