; Parameters and results that lead only to each other go.
; RUN: opt -S -passes='deadargelim' %s | FileCheck %s

declare void @effect(i32)

; CHECK: define internal void @inner(i32 signext %used)
; CHECK: call void @inner(i32 signext 1)
; CHECK-NEXT: ret void
define internal noundef i32 @inner(i32 noundef %idle, i32 signext %used) {
  call void @effect(i32 %used)
  %result = call i32 @inner(i32 %idle, i32 signext 1)
  ret i32 %result
}

; CHECK: define void @outer(i32 %x)
; CHECK-NEXT: call void @inner(i32 signext %x){{$}}
define void @outer(i32 %x) {
  %ignored = call i32 @inner(i32 noundef 7, i32 signext %x), !range !{i32 0, i32 2}
  ret void
}
