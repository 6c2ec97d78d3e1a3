; A small callee is copied in, less what its arguments rule out.
; RUN: opt -S -passes='inline' %s | FileCheck %s

declare void @effect()
declare i1 @more()

; CHECK-LABEL: define {{.*}}@callee(
; CHECK: ret i32 %v
define i32 @callee(i1 %c, i32 %x) {
entry:
  br i1 %c, label %a, label %b
a:
  %y = mul i32 %x, %x
  br label %join
b:
  call void @effect()
  br label %join
join:
  %v = phi i32 [ %y, %a ], [ 0, %b ]
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@caller(
; CHECK-NEXT: %y.i = mul i32 %x, %x
; CHECK-NEXT: ret i32 %y.i
define i32 @caller(i32 %x) {
  %r = call i32 @callee(i1 true, i32 %x)
  ret i32 %r
}

; CHECK-LABEL: define {{.*}}@throws(
; CHECK-NEXT: call void @effect
define void @throws() {
  call void @effect()
  ret void
}

; CHECK-LABEL: define {{.*}}@catches(
; CHECK: invoke void @effect()
; CHECK-NEXT: unwind label %pad
define void @catches() personality ptr @more {
  invoke void @throws() to label %done unwind label %pad
done:
  ret void
pad:
  %e = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %e
}
