; A store of the value that is already there is not redundant if it gives the memory another type tag, as placement new does.
; RUN: opt -O2 %s | lli
; RUN: opt -passes=early-cse,gvn %s | lli
; RUN: opt -passes=dse,gvn %s | lli

define i64 @reuse(ptr %p, ptr %q) noinline {
  store i64 100, ptr %p, !tbaa !3
  store i64 200, ptr %q, !tbaa !4
  store i64 200, ptr %q, !tbaa !3
  %last = load i64, ptr %p, !tbaa !3
  ret i64 %last
}

define i32 @main() {
  %cell = alloca i64
  %last = call i64 @reuse(ptr %cell, ptr %cell)
  %wrong = icmp ne i64 %last, 200
  %status = zext i1 %wrong to i32
  ret i32 %status
}

!0 = !{!"root"}
!1 = !{!"first type", !0, i64 0}
!2 = !{!"second type", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
