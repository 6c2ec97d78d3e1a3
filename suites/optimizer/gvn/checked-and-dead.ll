; Checked arithmetic stands for the plain operation, which then loses its promise. A dead edge brings no value.
; RUN: opt -S -passes=gvn %s | FileCheck %s

declare void @use(i32)

; CHECK-LABEL: @checked_first(
; CHECK-NOT: = add
; CHECK: ret i32
define i32 @checked_first(i32 %a, i32 %b) {
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %sum = extractvalue { i32, i1 } %pair, 0
  call void @use(i32 %sum)
  %again = add i32 %a, %b
  ret i32 %again
}

; CHECK-LABEL: @plain_first(
; CHECK-NEXT: %sum = add i32 %a, %b
; CHECK: ret i32 %sum
define i32 @plain_first(i32 %a, i32 %b) {
  %sum = add nsw i32 %a, %b
  call void @use(i32 %sum)
  %pair = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %a, i32 %b)
  %again = extractvalue { i32, i1 } %pair, 0
  ret i32 %again
}

; CHECK-LABEL: @dead_edge(
; CHECK: ret i32 %b
define i32 @dead_edge(i32 %a, i32 %b) {
entry:
  br i1 false, label %never, label %always
never:
  br label %join
always:
  br label %join
join:
  %value = phi i32 [ %a, %never ], [ %b, %always ]
  ret i32 %value
}

; CHECK-LABEL: @least(
; CHECK: select i1 %less, i32 %a, i32 %b
; CHECK-NOT: load
define i32 @least(ptr %p, ptr %q) {
  %a = load i32, ptr %p
  %b = load i32, ptr %q
  %less = icmp slt i32 %a, %b
  %chosen = select i1 %less, ptr %p, ptr %q
  %least = load i32, ptr %chosen
  ret i32 %least
}
