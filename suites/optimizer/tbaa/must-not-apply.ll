; Equal types, an ancestor, and types under another root may alias.
; RUN: opt -S -passes='gvn' %s | FileCheck %s

; CHECK-LABEL: define {{.*}}@field_and_scalar(
; CHECK: ret i32 %v
define i32 @field_and_scalar(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !6
  store i32 2, ptr %q, !tbaa !3
  %v = load i32, ptr %p, !tbaa !6
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@other_root(
; CHECK: ret i32 %v
define i32 @other_root(ptr %p, ptr %q) {
  store i32 1, ptr %p, !tbaa !3
  store float 0.0, ptr %q, !tbaa !10
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = !{!"pair", !1, i64 0, !1, i64 4}
!6 = !{!5, !1, i64 0}
!7 = !{!5, !1, i64 4}
!8 = !{!"another root"}
!9 = !{!"float", !8, i64 0}
!10 = !{!9, !9, i64 0}
