; Copies read from the first source, or go altogether.
; RUN: opt -S -passes='memcpyopt' %s | FileCheck %s

declare void @make(ptr captures(none))
declare void @keep(ptr)
declare void @take(ptr byval([32 x i8]) align 1)

; CHECK-LABEL: @forwarded(
; CHECK: @llvm.memmove.p0.p0.i64(ptr %c, ptr %a, i64 32,
define void @forwarded(ptr %a, ptr noalias %b, ptr %c) {
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %c, ptr %b, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @filled(
; CHECK: @llvm.memset.p0.i64(ptr %b, i8 7, i64 16,
define void @filled(ptr %a, ptr %b) {
  call void @llvm.memset.p0.i64(ptr %a, i8 7, i64 32, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %b, ptr %a, i64 16, i1 false)
  ret void
}

; The call now reads the frame, so it is no longer `tail`.
; CHECK-LABEL: @passed_by_value(
; CHECK: {{^ *}}call void @take(ptr byval([32 x i8]) align 1 %slot)
define void @passed_by_value(ptr %p) {
  %slot = alloca [32 x i8]
  call void @keep(ptr %slot)
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %slot, i64 32, i1 false)
  tail call void @take(ptr byval([32 x i8]) align 1 %p)
  ret void
}

; CHECK-LABEL: @in_place(
; CHECK: call void @make(ptr %result)
; CHECK-NEXT: ret void
define void @in_place(ptr noalias writable dead_on_unwind sret([32 x i8]) %result) {
  %temporary = alloca [32 x i8]
  call void @make(ptr %temporary)
  call void @llvm.memcpy.p0.p0.i64(ptr %result, ptr %temporary, i64 32, i1 false)
  ret void
}

; CHECK-LABEL: @moved(
; CHECK-NEXT: %old = alloca
; CHECK-NEXT: lifetime.start.p0(ptr %old)
; CHECK-COUNT-3: call void @make(ptr %old)
; CHECK-NEXT: lifetime.end.p0(ptr %old)
; CHECK-NEXT: ret void
define void @moved() {
  %old = alloca [32 x i8]
  %new = alloca [32 x i8]
  call void @llvm.lifetime.start(ptr %old)
  call void @make(ptr %old)
  call void @make(ptr %old)
  call void @llvm.lifetime.start(ptr %new)
  call void @llvm.memcpy.p0.p0.i64(ptr %new, ptr %old, i64 32, i1 false)
  call void @llvm.lifetime.end(ptr %old)
  call void @make(ptr %new)
  call void @llvm.lifetime.end(ptr %new)
  ret void
}

; CHECK-LABEL: @neighbours(
; CHECK-NOT: store
; CHECK: @llvm.memset.p0.i64(ptr align 1 %p, i8 0, i64 36,
; CHECK-NEXT: ret void
define void @neighbours(ptr %p) {
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 32, i1 false)
  %last = getelementptr i8, ptr %p, i64 32
  store i32 0, ptr %last
  ret void
}
