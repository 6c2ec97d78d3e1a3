; The caller's state comes first, and a call that has no state gets none.
; RUN: opt -S -passes=inline %s | FileCheck %s

declare void @effect()

define internal void @inner() {
  call void @effect() [ "deopt"(i32 20) ]
  call void @effect()
  ret void
}

; CHECK-LABEL: define {{.*}}@outer(
; CHECK-NEXT: call void @effect() [ "deopt"(i32 10, i32 20) ]
; CHECK-NEXT: call void @effect(){{$}}
define void @outer() {
  call void @inner() [ "deopt"(i32 10) ]
  ret void
}
