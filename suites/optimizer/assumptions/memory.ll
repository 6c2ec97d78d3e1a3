; Stores and loads that look idle, and are not.
; RUN: opt -passes=dse,early-cse,instcombine,gvn -S %s | FileCheck %s

@g = global i32 0
@small = global i8 0
@large = alias [64 x i8], ptr @small
@_ZTIi = external constant ptr
declare i32 @personality(...)
declare void @throws() memory(none)
declare void @leaves() memory(inaccessiblemem: readwrite) noreturn nounwind
declare i32 @copies(ptr byval(i32)) memory(none) nounwind willreturn
declare noalias ptr @malloc(i64)
declare ptr @pool_alloc(i64, i64 allocalign) allockind("alloc") "alloc-family"="pool"
declare void @free(ptr)
declare void @state()

; CHECK-LABEL: @exception_passes_the_pad(
; CHECK-NEXT: store i32 1
define void @exception_passes_the_pad() personality ptr @personality {
  store i32 1, ptr @g
  invoke void @throws() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr @_ZTIi
  br label %done
done:
  store i32 2, ptr @g
  ret void
}

; CHECK-LABEL: @exception_enters_the_pad(
; CHECK-NEXT: invoke
define void @exception_enters_the_pad() personality ptr @personality {
  store i32 1, ptr @g
  invoke void @throws() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } filter [0 x ptr] zeroinitializer
  br label %done
done:
  store i32 2, ptr @g
  ret void
}

; CHECK-LABEL: @thread_ends(
; CHECK-NEXT: store i32 1
define void @thread_ends() {
  store i32 1, ptr @g
  call void @leaves()
  unreachable
}

; CHECK-LABEL: @argument_is_copied(
; CHECK: store i32 1
; CHECK: ret i32 %sum
define i32 @argument_is_copied(ptr %p) {
  store i32 1, ptr %p
  %a = call i32 @copies(ptr byval(i32) %p)
  store i32 2, ptr %p
  %b = call i32 @copies(ptr byval(i32) %p)
  %sum = sub i32 %a, %b
  ret i32 %sum
}

; CHECK-LABEL: @malloc_sets_errno(
; CHECK: ret i32 %after
define i32 @malloc_sets_errno(ptr %errno, ptr %out) {
  store i32 0, ptr %errno
  %p = call ptr @malloc(i64 -1)
  %after = load i32, ptr %errno
  store ptr %p, ptr %out
  ret i32 %after
}

; CHECK-LABEL: @alignment_may_be_refused(
; CHECK: ret i1 %failed
define i1 @alignment_may_be_refused(i64 %align) {
  %p = call ptr @pool_alloc(i64 8, i64 %align)
  %failed = icmp eq ptr %p, null
  ret i1 %failed
}

; CHECK-LABEL: @another_family(
; CHECK: call void @free(
define void @another_family() {
  %p = call ptr @pool_alloc(i64 8, i64 8)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @same_family(
; CHECK-NEXT: ret void
define void @same_family() {
  %p = call ptr @malloc(i64 8)
  call void @free(ptr %p)
  ret void
}

; CHECK-LABEL: @stores_back_another_type(
; CHECK: store i64 %v
define void @stores_back_another_type(ptr %p) {
  %v = load i64, ptr %p, !tbaa !3
  store i64 %v, ptr %p, !tbaa !4
  ret void
}

; CHECK-LABEL: @stores_back_the_same_type(
; CHECK-NEXT: ret void
define void @stores_back_the_same_type(ptr %p) {
  %v = load i64, ptr %p, !tbaa !3
  store i64 %v, ptr %p, !tbaa !3
  ret void
}

; CHECK-LABEL: @alias_is_not_its_type(
; CHECK: select
; CHECK-NEXT: load
define i32 @alias_is_not_its_type(i1 %c) {
  %p = select i1 %c, ptr @large, ptr @g
  %v = load i32, ptr %p, align 1
  ret i32 %v
}

; CHECK-LABEL: @deopt_state_is_read(
; CHECK: store i32 1
; CHECK-NEXT: call void @state()
; CHECK-NEXT: ret void
define void @deopt_state_is_read() {
  %slot = alloca i32
  store i32 1, ptr %slot
  call void @state() [ "deopt"(ptr %slot) ]
  store i32 2, ptr %slot
  ret void
}

; CHECK-LABEL: @sizes(
; CHECK: ret i64 20
define i64 @sizes() {
  %buffer = alloca [24 x i8]
  %inside = getelementptr i8, ptr %buffer, i64 4
  %past = getelementptr i8, ptr %buffer, i64 25
  %twenty = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 true, i1 false)
  %none = call i64 @llvm.objectsize.i64.p0(ptr %past, i1 false, i1 true, i1 false)
  %sum = add i64 %twenty, %none
  ret i64 %sum
}

!0 = !{!"root"}
!1 = !{!"first", !0, i64 0}
!2 = !{!"second", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
