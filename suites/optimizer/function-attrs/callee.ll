; Calling a parameter reads it, and does not keep it.
; RUN: opt -passes=function-attrs -S %s | FileCheck %s
; CHECK: define void @calls(ptr readonly captures(none) %callback)
define void @calls(ptr %callback) {
  call void %callback()
  ret void
}
