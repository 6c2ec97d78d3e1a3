; Undefined behaviour is an error that names the instruction, with 64-bit and with 32-bit pointers.
; RUN: not lli -entry-function=past_end %s 2>&1 | FileCheck %s --check-prefix=PAST
; RUN: not lli -mtriple=armv7-linux-gnueabihf -entry-function=past_end %s 2>&1 | FileCheck %s --check-prefix=PAST
; RUN: not lli -entry-function=after_free %s 2>&1 | FileCheck %s --check-prefix=FREED
; RUN: not lli -entry-function=after_return %s 2>&1 | grep 'use of a stack slot after its function returned'
; RUN: not lli -entry-function=by_zero %s 2>&1 | FileCheck %s --check-prefix=ZERO
; RUN: not lli -entry-function=constant %s 2>&1 | grep 'write to a constant'
; RUN: not lli -entry-function=unknown %s 2>&1 | grep "unknown external function '@missing'"
; RUN: not lli -entry-function=forever %s 2>&1 | grep 'stack overflow'
; RUN: lli -entry-function=last_word %s
; RUN: not --crash lli -entry-function=aborts %s

declare ptr @malloc(i32)
declare void @free(ptr)
declare void @missing()
declare void @abort()

; PAST:      lli: error: out-of-bounds access of 4 bytes at offset 6 of an object of 8 bytes
; PAST-NEXT:   %v = load i32, ptr %p
; PAST-NEXT: in function '@past_end'
define i32 @past_end() {
  %slot = alloca [8 x i8]
  %p = getelementptr i8, ptr %slot, i32 6
  %v = load i32, ptr %p
  ret i32 %v
}

; The block is used again before the stale pointer is.
; FREED:      use after free
; FREED-NEXT:   store i8 1, ptr %old
define void @after_free() {
  %old = call ptr @malloc(i32 4)
  call void @free(ptr %old)
  %new = call ptr @malloc(i32 4)
  store i8 1, ptr %old
  ret void
}

define ptr @dangling() {
  %slot = alloca i8
  ret ptr %slot
}

define i8 @after_return() {
  %p = call ptr @dangling()
  %v = load i8, ptr %p
  ret i8 %v
}

; ZERO:      division by zero
; ZERO-NEXT:   %q = urem i128 5, 0
define void @by_zero() {
  %q = urem i128 5, 0
  ret void
}

@text = constant [5 x i8] c"text\00", align 4
define i32 @last_word() {
  %v = load i32, ptr getelementptr (i8, ptr @text, i32 4)
  ret i32 %v
}

@fixed = constant i8 0
define void @constant() {
  store i8 1, ptr @fixed
  ret void
}

define void @unknown() {
  call void @missing()
  ret void
}

define void @forever() {
  call void @forever()
  ret void
}

define void @aborts() {
  call void @abort()
  unreachable
}
