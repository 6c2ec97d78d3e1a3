; Callers load what the callee only reads.
; RUN: opt -S -passes='argpromotion' %s | FileCheck %s

; CHECK: define internal i32 @inner(ptr %p.8.val)
; CHECK-NEXT: load i32, ptr %p.8.val
define internal i32 @inner(ptr %p) {
  %field = getelementptr i8, ptr %p, i64 8
  %pointer = load ptr, ptr %field
  %value = load i32, ptr %pointer
  ret i32 %value
}

; CHECK: %p.val = load ptr
; CHECK-NEXT: call i32 @inner(ptr %p.val)
define i32 @outer(ptr %p) {
  %value = call i32 @inner(ptr %p)
  ret i32 %value
}

; What was other memory is now reached through an argument.
; CHECK: Function Attrs: memory(readwrite, inaccessiblemem: none)
; CHECK-NEXT: define internal void @writes(ptr %p.0.val)
define internal void @writes(ptr %p) memory(readwrite, argmem: read, inaccessiblemem: none) {
  %pointer = load ptr, ptr %p
  store i32 0, ptr %pointer
  ret void
}
