; The source changes, the target could be seen half written, or both objects are still needed.
; RUN: opt -S %s -o %t.before && opt -S -passes='memcpyopt' %s | diff %t.before -

declare void @make(ptr captures(none))
declare void @keep(ptr)
declare void @take(ptr byval([32 x i8]) align 1)

define void @source_changes(ptr noalias %a, ptr noalias %b, ptr noalias %c) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  store i8 1, ptr %a
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 32, i1 false)
  ret void
}

define void @may_unwind(ptr noalias writable sret([32 x i8]) %result) {
  %temporary = alloca [32 x i8]
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  ret void
}

define void @callee_sees_the_target() {
  %temporary = alloca [32 x i8]
  %target = alloca [32 x i8]
  call void @keep(ptr %target)
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %target, ptr %temporary, i64 32, i1 false)
  call void @keep(ptr %target)
  ret void
}

define i8 @both_are_needed() {
  %old = alloca [32 x i8]
  %new = alloca [32 x i8]
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @make(ptr %new)
  %byte = load i8, ptr %old
  ret i8 %byte
}

define void @remembers_the_last_round() {
entry:
  %old = alloca [32 x i8]
  %new = alloca [32 x i8]
  br label %loop
loop:
  call void @make(ptr %old)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @make(ptr %new)
  br label %loop
}
