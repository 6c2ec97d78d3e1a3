; Edges that may go anywhere, and the empty blocks that are left.
; RUN: opt -S -passes=jump-threading %s | FileCheck %s

declare void @effect(i32)

; CHECK-LABEL: @undefined_edge(
; CHECK-NEXT: entry:
; CHECK-NEXT: br i1 %c, label %first, label %yes
; CHECK: first:
; CHECK-NEXT: call void @effect(i32 0)
; CHECK-NEXT: br label %yes
; CHECK: yes:
; CHECK-NEXT: call void @effect(i32 1)
; CHECK-NEXT: ret void
define void @undefined_edge(i1 %c, i1 %d) {
entry:
  br i1 %c, label %first, label %join
first:
  call void @effect(i32 0)
  br label %join
join:
  %p = phi i1 [ undef, %entry ], [ true, %first ]
  br i1 %p, label %yes, label %no
yes:
  call void @effect(i32 1)
  ret void
no:
  call void @effect(i32 2)
  ret void
}
