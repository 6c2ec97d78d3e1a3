; Blocks merge, and small branches become selects or switches.
; RUN: opt -S -passes='simplifycfg' %s | FileCheck %s

declare void @effect()

; CHECK-LABEL: define {{.*}}@selects(
; CHECK: [[V:%.*]] = select i1 %c, i32 %y, i32 %x
; CHECK-NEXT: ret i32 [[V]]
define i32 @selects(i1 %c, i32 %x) {
entry:
  br i1 %c, label %a, label %b
a:
  %y = add i32 %x, 1
  br label %join
b:
  br label %join
join:
  %v = phi i32 [ %y, %a ], [ %x, %b ]
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@chain(
; CHECK: switch i32 %x, label %b
; CHECK-NEXT: i32 5, label %a
; CHECK-NEXT: i32 1, label %a
define void @chain(i32 %x) {
entry:
  %p = icmp eq i32 %x, 1
  %q = icmp eq i32 %x, 5
  %c = or i1 %p, %q
  br i1 %c, label %a, label %b
a:
  call void @effect()
  br label %b
b:
  ret void
}
