; Stack slots become values and phis.
; RUN: opt -S -passes='mem2reg' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@joins(
; CHECK-NOT: alloca
; CHECK: %x.0 = phi i32 [ 1, %a ], [ 2, %b ]
; CHECK-NEXT: ret i32 %x.0
define i32 @joins(i1 %c) {
entry:
  %x = alloca i32
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %x
  br label %join
b:
  store i32 2, ptr %x
  br label %join
join:
  %v = load i32, ptr %x
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@never_stored(
; CHECK-NEXT: ret i32 undef
define i32 @never_stored() {
  %x = alloca i32
  %v = load i32, ptr %x
  ret i32 %v
}
