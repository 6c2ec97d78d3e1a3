; Addresses, constant tables, slots and atomic updates.
; RUN: opt -S -passes=instcombine %s | FileCheck %s

%record = type { i32, [8 x i16] }
@primes = constant [5 x i16] [i16 2, i16 3, i16 5, i16 7, i16 11], align 2
declare void @keep(ptr)

; CHECK-LABEL: @one_index_each(
; CHECK-NEXT: getelementptr inbounds %record, ptr %p, i64 %i
; CHECK-NEXT: getelementptr inbounds nuw i8, ptr %{{.*}}, i64 4
; CHECK-NEXT: getelementptr inbounds i16, ptr %{{.*}}, i64 %j
define ptr @one_index_each(ptr %p, i64 %i, i64 %j) {
  %r = getelementptr inbounds %record, ptr %p, i64 %i, i32 1, i64 %j
  ret ptr %r
}

; CHECK-LABEL: @ordered_offsets(
; CHECK-NEXT: icmp slt i64 %i, %j
define i1 @ordered_offsets(ptr %p, i64 %i, i64 %j) {
  %a = getelementptr inbounds i32, ptr %p, i64 %i
  %b = getelementptr inbounds i32, ptr %p, i64 %j
  %r = icmp ult ptr %a, %b
  ret i1 %r
}

; CHECK-LABEL: @offsets_may_wrap(
; CHECK: icmp ult ptr
define i1 @offsets_may_wrap(ptr %p, i64 %i, i64 %j) {
  %a = getelementptr i32, ptr %p, i64 %i
  %b = getelementptr i32, ptr %p, i64 %j
  %r = icmp ult ptr %a, %b
  ret i1 %r
}

; CHECK-LABEL: @in_table(
; CHECK-NEXT: icmp eq i64 %i, 3
define i1 @in_table(i64 %i) {
  %p = getelementptr inbounds i16, ptr @primes, i64 %i
  %x = load i16, ptr %p
  %r = icmp eq i16 %x, 7
  ret i1 %r
}

; CHECK-LABEL: @copy_is_only_read(
; CHECK-NEXT: getelementptr inbounds i16, ptr @primes, i64 %i
define i16 @copy_is_only_read(i64 %i) {
  %slot = alloca [5 x i16], align 2
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @primes, i64 10, i1 false)
  %p = getelementptr inbounds i16, ptr %slot, i64 %i
  %x = load i16, ptr %p
  ret i16 %x
}

; CHECK-LABEL: @copy_escapes(
; CHECK-NEXT: alloca
; CHECK: @keep(ptr nonnull %slot)
define void @copy_escapes() {
  %slot = alloca [5 x i16], align 2
  call void @llvm.memcpy.p0.p0.i64(ptr %slot, ptr @primes, i64 10, i1 false)
  call void @keep(ptr %slot)
  ret void
}

; CHECK-LABEL: @updates(
; CHECK-NEXT: atomicrmw xchg ptr %p, i8 0 acquire
; CHECK-NEXT: atomicrmw volatile and ptr %p, i8 0 acquire
; CHECK-NEXT: fence seq_cst
; CHECK-NEXT: ret void
define void @updates(ptr %p) {
  atomicrmw and ptr %p, i8 0 acquire
  atomicrmw volatile and ptr %p, i8 0 acquire
  fence release
  fence seq_cst
  ret void
}
