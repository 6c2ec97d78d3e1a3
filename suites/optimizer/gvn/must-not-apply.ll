; Calls, atomics and stores that may alias keep a load.
; RUN: opt -S -passes='gvn' %s | FileCheck %s

declare void @effect()

; CHECK-LABEL: define {{.*}}@call(
; CHECK: ret i32 %v
define i32 @call(ptr %p) {
  store i32 1, ptr %p
  call void @effect()
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@acquire(
; CHECK: ret i32 %v
define i32 @acquire(ptr %p) {
  store i32 1, ptr %p
  fence acquire
  %v = load i32, ptr %p
  ret i32 %v
}
