; A pointer that holds one small allocation gives way to a variable, unless an older one may still be in use.
; RUN: opt -S -passes=globalopt %s | FileCheck %s

; CHECK-NOT: @cell =
; CHECK: @outlived = internal unnamed_addr global ptr null
; CHECK: @cell.init = internal unnamed_addr global i1 false
@cell = internal global ptr null
@outlived = internal global ptr null

declare noalias ptr @malloc(i64)

; CHECK-LABEL: @start(
; CHECK-NOT: @malloc
; CHECK: ret void
define void @start() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @cell
  ret void
}

define i1 @is_started() {
  %p = load ptr, ptr @cell
  %is = icmp ne ptr %p, null
  ret i1 %is
}

define i32 @exchange(i32 %new) {
  %p = load ptr, ptr @cell
  %old = load i32, ptr %p
  store i32 %new, ptr %p
  ret i32 %old
}

define void @restart() {
  %p = call ptr @malloc(i64 4)
  store ptr %p, ptr @outlived
  ret void
}

define i32 @keeps_the_old_one() {
  %old = load ptr, ptr @outlived
  store i32 1, ptr %old
  call void @restart()
  %new = load ptr, ptr @outlived
  store i32 2, ptr %new
  %value = load i32, ptr %old
  ret i32 %value
}
