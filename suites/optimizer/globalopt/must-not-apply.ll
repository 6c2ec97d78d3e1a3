; Each of these variables must stay as it is.
; RUN: opt -S -passes=globalopt %s | FileCheck %s

; CHECK: @escaped = internal global i32 5
@escaped = internal global i32 5
; CHECK: @watched = internal global i32 0
@watched = internal global i32 0
; CHECK: @either = internal unnamed_addr global i32 1
@either = internal global i32 1
; CHECK: @signal = internal unnamed_addr global i32 0
@signal = internal global i32 0
; CHECK: @carried = internal unnamed_addr global i32 0
@carried = internal global i32 0
; CHECK: @overlaid = internal unnamed_addr global [2 x i32]
@overlaid = internal global [2 x i32] zeroinitializer
; CHECK: @marker = internal constant i8 0
@marker = internal global i8 0

define ptr @address() {
  ret ptr @escaped
}

define void @volatile_store() {
  store volatile i32 1, ptr @watched
  ret void
}

define i32 @store_through_select(i1 %c, ptr %other) {
  %p = select i1 %c, ptr @either, ptr %other
  store i32 2, ptr %p
  %v = load i32, ptr @either
  ret i32 %v
}

define i32 @atomic_flag() {
  store atomic i32 1, ptr @signal release, align 4
  %v = load atomic i32, ptr @signal acquire, align 4
  ret i32 %v
}

define i32 @read_first(i32 %x) norecurse {
  %v = load i32, ptr @carried
  store i32 %x, ptr @carried
  ret i32 %v
}

define i32 @overlapping_parts(i64 %x) {
  %v = load i32, ptr getelementptr (i8, ptr @overlaid, i64 4)
  store i64 %x, ptr @overlaid
  ret i32 %v
}

define i1 @compared(ptr %p) {
  %same = icmp eq ptr %p, @marker
  %v = load i8, ptr @marker
  ret i1 %same
}

; CHECK: define internal void @callback()
define internal void @callback() {
  ret void
}

define ptr @hand_out() {
  ret ptr @callback
}
