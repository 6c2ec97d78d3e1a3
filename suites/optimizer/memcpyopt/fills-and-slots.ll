; Copies of one byte become fills, fills lose what is copied over, and a call writes where its result is stored.
; RUN: opt -S -passes=memcpyopt %s | FileCheck %s

@ones = constant [3 x i32] [i32 -1, i32 -1, i32 -1]
@mixed = constant [3 x i32] [i32 -1, i32 0, i32 -1]

declare void @make(ptr captures(none)) nounwind willreturn nosync memory(argmem: write)
declare void @look(ptr noalias readonly captures(none)) memory(argmem: read)

; CHECK-LABEL: @from_constants(
; CHECK-NEXT: memset{{.*}}(ptr %a, i8 -1, i64 12,
; CHECK-NEXT: memcpy{{.*}}@mixed
define void @from_constants(ptr %a, ptr %b) {
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr @ones, i64 12, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr @mixed, i64 12, i1 false)
  ret void
}

; CHECK-LABEL: @copied_over(
; CHECK-NEXT: [[REST:%.*]] = getelementptr i8, ptr %a, i64 8
; CHECK-NEXT: memset{{.*}} [[REST]], i8 0, i64 24,
define void @copied_over(ptr noalias %a, ptr %b) {
  call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %b, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @may_copy_the_fill(
; CHECK-NEXT: memset{{.*}} %a, i8 0, i64 32,
define void @may_copy_the_fill(ptr %a, ptr %b) {
  call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 32, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %a, ptr %b, i64 8, i1 false)
  ret void
}

; CHECK-LABEL: @stored_result(
; CHECK: call void @make(ptr %result)
; CHECK-NEXT: ret void
define void @stored_result(ptr noalias writable dereferenceable(8) align 8 %result) {
  %temporary = alloca i64
  call void @make(ptr %temporary)
  %value = load i64, ptr %temporary
  store i64 %value, ptr %result
  ret void
}

; CHECK-LABEL: @only_looked_at(
; CHECK: call void @look(ptr %original)
define void @only_looked_at(ptr %original) {
  %copy = alloca [16 x i8], align 1
  call void @llvm.memcpy.p0.p0.i64(ptr %copy, ptr %original, i64 16, i1 false)
  call void @look(ptr %copy)
  ret void
}
