; An object with a variable index or an escaping part stays whole.
; RUN: opt -S -passes='sroa' %s | FileCheck %s

declare void @escape(ptr)

; CHECK-LABEL: define {{.*}}@indexed(
; CHECK-NEXT: alloca [4 x i32]
define i32 @indexed(i64 %i) {
  %s = alloca [4 x i32]
  store i32 1, ptr %s
  %p = getelementptr i32, ptr %s, i64 %i
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@escapes(
; CHECK-NEXT: alloca [4 x i32]
define void @escapes() {
  %s = alloca [4 x i32]
  %p = getelementptr i32, ptr %s, i64 1
  call void @escape(ptr %p)
  ret void
}
