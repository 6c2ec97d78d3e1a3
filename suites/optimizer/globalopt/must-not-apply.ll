; One whose address escapes may be written.
; RUN: opt -S -passes=globalopt %s | FileCheck %s

; CHECK: @limit = internal global i32 5
@limit = internal global i32 5

define ptr @get() {
  ret ptr @limit
}
