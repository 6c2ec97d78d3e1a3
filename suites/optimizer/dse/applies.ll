; Stores go if every path overwrites them or their object ends.
; RUN: opt -S -passes='dse' %s | FileCheck %s

declare void @escape(ptr)

; CHECK-LABEL: define {{.*}}@both_paths(
; CHECK-NOT: store i32 0
; CHECK: br i1
define void @both_paths(i1 %c, ptr %p) {
entry:
  store i32 0, ptr %p
  br i1 %c, label %a, label %b
a:
  store i32 1, ptr %p
  br label %join
b:
  store i32 2, ptr %p
  br label %join
join:
  ret void
}

; CHECK-LABEL: define {{.*}}@frame(
; CHECK: call void
; CHECK-NEXT: ret void
define void @frame() {
  %x = alloca i32
  call void @escape(ptr %x)
  store i32 1, ptr %x
  ret void
}
