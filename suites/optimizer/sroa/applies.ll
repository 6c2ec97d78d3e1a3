; Aggregates are cut into scalars, through copies and partial accesses.
; RUN: opt -S -passes='sroa' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@fields(
; CHECK-NEXT: ret i32 %x
define i32 @fields(i32 %x) {
  %s = alloca { i32, i32 }
  %f = getelementptr i8, ptr %s, i64 4
  store i32 1, ptr %s
  store i32 %x, ptr %f
  %v = load i32, ptr %f
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@byte_of_word(
; CHECK-NEXT: ret i8 1
define i8 @byte_of_word() {
  %s = alloca i32
  store i32 258, ptr %s
  %p = getelementptr i8, ptr %s, i64 1
  %v = load i8, ptr %p
  ret i8 %v
}

; CHECK-LABEL: define {{.*}}@copied(
; CHECK-NOT: %s = alloca
; CHECK: [[V:%.*]] = load i32, ptr %from
; CHECK: ret i32 [[V]]
define i32 @copied(ptr %from) {
  %s = alloca [4 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr %s, ptr %from, i64 16, i1 false)
  %v = load i32, ptr %s
  ret i32 %v
}
