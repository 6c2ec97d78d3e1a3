; A store stays if something may read it first.
; RUN: opt -S -passes='dse' %s | FileCheck %s

declare void @effect()

; CHECK-LABEL: define {{.*}}@one_path(
; CHECK: store i32 0
define void @one_path(i1 %c, ptr %p) {
entry:
  store i32 0, ptr %p
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  br label %join
b:
  br label %join
join:
  ret void
}

; CHECK-LABEL: define {{.*}}@read_by_call(
; CHECK-NEXT: store i32 0
define void @read_by_call(ptr %p) {
  store i32 0, ptr %p
  call void @effect()
  store i32 1, ptr %p
  ret void
}

; CHECK-LABEL: define {{.*}}@partly(
; CHECK-NEXT: store i32 0
define void @partly(ptr %p, i8 %byte) {
  store i32 0, ptr %p
  store i8 %byte, ptr %p
  ret void
}
