; Nothing follows from an unknown callee or a body that may be replaced.
; RUN: opt -S -passes=function-attrs %s | FileCheck %s

declare void @escape(ptr)

; CHECK: define void @calls(ptr %p) {
define void @calls(ptr %p) {
  call void @escape(ptr %p)
  ret void
}

; CHECK: define linkonce_odr void @replaceable() {
define linkonce_odr void @replaceable() {
  ret void
}
