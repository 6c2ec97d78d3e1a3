; Only constants fold, and only constant memory is read.
; RUN: opt -S -passes='constprop' %s | FileCheck %s

@table = constant [2 x i32] [i32 1, i32 2]
@variable = global i32 1

; CHECK-LABEL: define {{.*}}@writable(
; CHECK-NEXT: load i32
define i32 @writable() {
  %v = load i32, ptr @variable
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@volatile_load(
; CHECK-NEXT: load volatile
define i32 @volatile_load() {
  %v = load volatile i32, ptr @table
  ret i32 %v
}
