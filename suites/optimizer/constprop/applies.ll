; Operations on constants fold, through the data layout and constant globals too.
; RUN: opt -S -passes='constprop' %s | FileCheck %s

@table = constant [2 x i32] [i32 1, i32 2]

; CHECK-LABEL: define {{.*}}@arithmetic(
; CHECK-NEXT: ret i32 21
define i32 @arithmetic() {
  %a = mul i32 6, 7
  %b = lshr i32 %a, 1
  ret i32 %b
}

; CHECK-LABEL: define {{.*}}@part_of_table(
; CHECK-NEXT: ret i16 2
define i16 @part_of_table() {
  %v = load i16, ptr getelementptr (i8, ptr @table, i64 4)
  ret i16 %v
}

; CHECK-LABEL: define {{.*}}@by_zero(
; CHECK-NEXT: ret i32 poison
define i32 @by_zero() {
  %v = udiv i32 1, 0
  ret i32 %v
}
