; Constants flow along only the edges that can be taken.
; RUN: opt -S -passes='sccp' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@dead_arm(
; CHECK-NOT: phi
; CHECK: ret i32 1
define i32 @dead_arm() {
entry:
  %c = icmp eq i32 3, 3
  br i1 %c, label %a, label %b
a:
  br label %join
b:
  br label %join
join:
  %v = phi i32 [ 1, %a ], [ 2, %b ]
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@ranges(
; CHECK: ret i1 true
define i1 @ranges(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br label %join
b:
  br label %join
join:
  %v = phi i32 [ 1, %a ], [ 2, %b ]
  %r = icmp ult i32 %v, 3
  ret i1 %r
}
