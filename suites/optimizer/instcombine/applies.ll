; Instructions are combined into fewer, or into a canonical form.
; RUN: opt -S -passes='instcombine' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@shift(
; CHECK-NEXT: %a = shl i32 %x, 3
define i32 @shift(i32 %x) {
  %a = mul i32 %x, 8
  ret i32 %a
}

; CHECK-LABEL: define {{.*}}@range(
; CHECK-NEXT: add i32 %x, -10
; CHECK-NEXT: icmp ult i32 {{.*}}, 10
define i1 @range(i32 %x) {
  %a = icmp sgt i32 %x, 9
  %b = icmp slt i32 %x, 20
  %c = and i1 %a, %b
  ret i1 %c
}

; CHECK-LABEL: define {{.*}}@narrow(
; CHECK-NEXT: xor i8 %x, %y
; CHECK-NEXT: ret
define i8 @narrow(i8 %x, i8 %y) {
  %a = zext i8 %x to i32
  %b = zext i8 %y to i32
  %c = xor i32 %a, %b
  %d = trunc i32 %c to i8
  ret i8 %d
}

; CHECK-LABEL: define {{.*}}@maximum(
; CHECK-NEXT: @llvm.smax.i32(i32 %x, i32 %y)
define i32 @maximum(i32 %x, i32 %y) {
  %c = icmp sgt i32 %x, %y
  %m = select i1 %c, i32 %x, i32 %y
  ret i32 %m
}
