; What is inferred of parameters and results.
; RUN: opt -S -passes='inferattrs,function-attrs' %s | FileCheck %s

@seen = global ptr null

; CHECK: declare i64 @strlen(ptr readonly captures(none))
declare i64 @strlen(ptr)
; CHECK: declare i64 @strcmp(ptr){{$}}
declare i64 @strcmp(ptr)
declare noalias ptr @malloc(i64)
declare void @abort() noreturn

; CHECK: define i64 @measures(ptr readonly captures(none) %s)
define i64 @measures(ptr %s) {
  %length = call i64 @strlen(ptr %s)
  ret i64 %length
}

; CHECK: @tests(ptr readnone captures(address_is_null) %p, ptr readnone captures(address) %q)
define i1 @tests(ptr %p, ptr %q) {
  %is_null = icmp eq ptr %p, null
  %past = getelementptr i8, ptr %q, i64 8
  %wraps = icmp eq ptr %past, null
  %either = or i1 %is_null, %wraps
  ret i1 %either
}

; CHECK: @hands_back(ptr returned writeonly captures(ret: address, provenance) initializes((0, 4)) %p)
define ptr @hands_back(ptr %p) {
  store i32 1, ptr %p
  ret ptr %p
}

; CHECK: @reads_half_first(ptr captures(none) initializes((4, 8)) %p)
define i32 @reads_half_first(ptr %p) {
  %low = load i32, ptr %p
  store i64 0, ptr %p
  ret i32 %low
}

; CHECK: @writes_on_one_path(ptr writeonly captures(none) %p, i1 %c)
define void @writes_on_one_path(ptr %p, i1 %c) {
  br i1 %c, label %write, label %done
write:
  store i32 1, ptr %p
  br label %done
done:
  ret void
}

; CHECK: define noalias ptr @allocates(
define ptr @allocates() {
  %p = call ptr @malloc(i64 8)
  ret ptr %p
}

; CHECK: define ptr @allocates_and_tells(
define ptr @allocates_and_tells() {
  %p = call ptr @malloc(i64 8)
  store ptr %p, ptr @seen
  ret ptr %p
}

; CHECK: define noundef nonnull ptr @a_global(
define ptr @a_global() {
  ret ptr @seen
}

; CHECK: Function Attrs: noreturn
; CHECK-NEXT: define void @gives_up(
define void @gives_up() {
  call void @abort()
  ret void
}
