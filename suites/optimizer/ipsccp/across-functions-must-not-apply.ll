; A guard holds only below its edge, and says nothing of where a pointer points.
; RUN: opt -S -passes=ipsccp %s | FileCheck %s

@g = global i8 0

; CHECK-LABEL: @after_the_join(
; CHECK-NEXT: entry:
; CHECK-NEXT: %low = icmp ult i8 %x, 7
; CHECK-NEXT: br i1 %low, label %yes, label %join
; CHECK: yes:
; CHECK-NEXT: br label %join
; CHECK: join:
; CHECK-NEXT: %r = icmp ult i8 %x, 9
; CHECK-NEXT: ret i1 %r
define i1 @after_the_join(i8 %x) {
entry:
  %low = icmp ult i8 %x, 7
  br i1 %low, label %yes, label %join
yes:
  br label %join
join:
  %r = icmp ult i8 %x, 9
  ret i1 %r
}

; CHECK-LABEL: @equal_address(
; CHECK-NEXT: entry:
; CHECK-NEXT: %same = icmp eq ptr %p, getelementptr (i8, ptr @g, i64 1)
; CHECK-NEXT: br i1 %same, label %yes, label %no
; CHECK: yes:
; CHECK-NEXT: store i8 1, ptr %p, align 1
; CHECK-NEXT: ret void
; CHECK: no:
; CHECK-NEXT: ret void
define void @equal_address(ptr %p) {
entry:
  %same = icmp eq ptr %p, getelementptr (i8, ptr @g, i64 1)
  br i1 %same, label %yes, label %no
yes:
  store i8 1, ptr %p
  ret void
no:
  ret void
}
