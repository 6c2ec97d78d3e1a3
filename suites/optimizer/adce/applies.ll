; Dead cycles and branches that decide nothing go.
; RUN: opt -S -passes='adce' %s | FileCheck %s

declare i1 @more()

; CHECK-LABEL: define {{.*}}@cycle(
; CHECK-NOT: phi
; CHECK-NOT: add
; CHECK: call i1
define void @cycle() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add nsw i32 %i, 1
  %c = call i1 @more()
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: define {{.*}}@idle_branch(
; CHECK-NOT: br i1
; CHECK: ret void
define void @idle_branch(i1 %c) {
entry:
  br i1 %c, label %a, label %b
a:
  br label %join
b:
  br label %join
join:
  ret void
}
