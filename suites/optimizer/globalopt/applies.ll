; A private variable that is never written is constant.
; RUN: opt -S -passes=globalopt %s | FileCheck %s

; CHECK: @limit = internal constant i32 5
@limit = internal global i32 5

define i32 @get() {
  %v = load i32, ptr @limit
  ret i32 %v
}
