; Loads take their value from earlier stores, across blocks and types.
; RUN: opt -S -passes='gvn' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@both_paths(
; CHECK: %v = phi i32
; CHECK-NEXT: ret i32 %v
define i32 @both_paths(i1 %c, ptr %p) {
entry:
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  br label %join
b:
  store i32 2, ptr %p
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@one_path(
; CHECK: %v.pre = load i32, ptr %p
; CHECK: %v = phi i32
define i32 @one_path(i1 %c, ptr %p) {
entry:
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  br label %join
b:
  br label %join
join:
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@other_type(
; CHECK: bitcast i32 %x to float
define float @other_type(i32 %x, ptr %p) {
  store i32 %x, ptr %p
  %v = load float, ptr %p
  ret float %v
}
