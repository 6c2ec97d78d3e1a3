; The library's functions check bounds and lifetimes as instructions do, and name what they cannot do.
; DEFINE: %{fails} = not lli -entry-function
; RUN: echo 0123456789 | %{fails}=reads_too_much %s 2>&1 | FileCheck %s --check-prefix=READ
; RUN: echo 0123456789 | %{fails}=line_too_long %s 2>&1 | grep 'out-of-bounds access'
; RUN: %{fails}=word_too_long %s 2>&1 | grep 'out-of-bounds access of 7 bytes at offset 0 of an object of 4 bytes'
; RUN: %{fails}=sorts_too_much %s 2>&1 | grep 'out-of-bounds access of 5 bytes'
; RUN: %{fails}=unterminated_number %s 2>&1 | grep 'out-of-bounds access of 3 bytes'
; RUN: %{fails}=unterminated_search %s 2>&1 | grep 'out-of-bounds access of 3 bytes'
; RUN: %{fails}=past_the_table %s 2>&1 | grep 'out-of-bounds access of 2 bytes'
; RUN: %{fails}=splits_a_constant %s 2>&1 | grep 'write to a constant'
; RUN: %{fails}=closes_twice %s 2>&1 | grep 'use of a stream that is not open'
; RUN: %{fails}=frees_a_stream %s 2>&1 | grep 'not a live result of malloc'
; RUN: %{fails}=after_unmap %s 2>&1 | grep 'use after free'
; RUN: %{fails}=jumps_to_the_past %s 2>&1 | grep 'longjmp to a function that has returned'
; RUN: %{fails}=jumps_nowhere %s 2>&1 | grep 'longjmp with a buffer that setjmp has not filled'
; RUN: %{fails}=slot_after_jump %s 2>&1 | grep 'use of a stack slot after its function returned'
; RUN: %{fails}=sorts_forever %s 2>&1 | grep 'stack overflow'
; RUN: %{fails}=locks_twice %s 2>&1 | grep 'deadlock'
; RUN: %{fails}=starts_a_shell %s 2>&1 | grep "unknown external function '@system'"
; RUN: %{fails}=opens -mtriple=arm64-apple-macosx %s 2>&1 | grep "'@open' is not built in for the target 'arm64-apple"
; RUN: not --crash lli -entry-function=raises %s

@small = global [4 x i8] zeroinitializer
@digits = constant [2 x i8] c"12"
@buffer = global [200 x i8] zeroinitializer, align 16

; READ:      lli: error: out-of-bounds access of 5 bytes at offset 0 of an object of 4 bytes
; READ-NEXT:   call i64 @fread(
; READ-NEXT: in function '@reads_too_much'
define void @reads_too_much() {
  %in = load ptr, ptr @stdin
  call i64 @fread(ptr @small, i64 1, i64 8, ptr %in)
  ret void
}

define void @line_too_long() {
  %in = load ptr, ptr @stdin
  call ptr @fgets(ptr @small, i32 8, ptr %in)
  ret void
}

define void @word_too_long() {
  call i32 (ptr, ptr, ...) @sscanf(ptr @"longer word", ptr @"%s", ptr @small)
  ret void
}

define void @sorts_too_much() {
  call void @qsort(ptr @small, i64 5, i64 1, ptr null)
  ret void
}

define void @unterminated_number() {
  call double @strtod(ptr @digits, ptr null)
  ret void
}

define void @unterminated_search() {
  call ptr @strstr(ptr @digits, ptr @"%s")
  ret void
}

define void @past_the_table() {
  %place = call ptr @__ctype_b_loc()
  %table = load ptr, ptr %place
  %entry = getelementptr i16, ptr %table, i32 256
  load i16, ptr %entry
  ret void
}

define void @splits_a_constant() {
  call ptr @strtok(ptr @"longer word", ptr @" ")
  ret void
}

define void @closes_twice() {
  %file = call ptr @tmpfile()
  call i32 @fclose(ptr %file)
  call ptr @tmpfile()
  call i32 @fclose(ptr %file)
  ret void
}

define void @frees_a_stream() {
  %file = call ptr @tmpfile()
  call void @free(ptr %file)
  ret void
}

define void @after_unmap() {
  %map = call ptr @mmap(ptr null, i64 1, i32 3, i32 34, i32 -1, i64 0)
  call i32 @munmap(ptr %map, i64 1)
  load i8, ptr %map
  ret void
}

define void @marks() {
  call i32 @_setjmp(ptr @buffer)
  ret void
}

; The frame that jumps is as deep as the one that has returned.
define void @jumps_to_the_past() {
  call void @marks()
  call void @jumps_nowhere()
  ret void
}

define void @jumps_nowhere() {
  call void @longjmp(ptr @buffer, i32 1)
  ret void
}

@escaped = global ptr null
define void @escapes() {
  %slot = alloca i8
  store ptr %slot, ptr @escaped
  call void @jumps_nowhere()
  ret void
}

define void @slot_after_jump() {
  %value = call i32 @_setjmp(ptr @buffer)
  %is_first = icmp eq i32 %value, 0
  br i1 %is_first, label %first, label %again
first:
  call void @escapes()
  ret void
again:
  %slot = load ptr, ptr @escaped
  load i8, ptr %slot
  ret void
}

define void @sorts_forever() {
  call void @qsort(ptr @small, i64 2, i64 1, ptr @sorts_forever)
  ret void
}

define void @locks_twice() {
  call i32 @pthread_mutex_lock(ptr @buffer)
  call i32 @pthread_mutex_lock(ptr @buffer)
  ret void
}

define void @starts_a_shell() {
  call i32 @system(ptr null)
  ret void
}

define void @opens() {
  call i32 (ptr, i32, ...) @open(ptr @small, i32 0)
  ret void
}

define void @raises() {
  call i32 @raise(i32 15)
  ret void
}

@stdin = external global ptr

@"longer word" = private constant [12 x i8] c"longer word\00"
@"%s" = private constant [3 x i8] c"%s\00"
@" " = private constant [2 x i8] c" \00"

declare i64 @fread()
declare ptr @fgets(ptr, i32, ptr)
declare i32 @sscanf(ptr, ptr, ...)
declare void @qsort(ptr, i64, i64, ptr)
declare double @strtod(ptr, ptr)
declare ptr @strstr(ptr, ptr)
declare ptr @__ctype_b_loc()
declare ptr @strtok(ptr, ptr)
declare ptr @tmpfile()
declare i32 @fclose(ptr)
declare void @free(ptr)
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @munmap(ptr, i64)
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @system(ptr)
declare i32 @open(ptr, i32, ...)
declare i32 @raise(i32)
