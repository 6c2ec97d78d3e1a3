; A write of which only a part is dead loses that part.
; RUN: opt -S -passes=dse %s | FileCheck %s
; RUN: opt -S -passes=dse -enable-dse-partial-store-merging=false %s | grep 'store i8 1'

; CHECK-LABEL: @end_of_fill(
; CHECK-NEXT: memset{{.*}} %p, i8 0, i64 24,
define void @end_of_fill(ptr %p, i64 %x) {
  call void @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 32, i1 false)
  %last = getelementptr i8, ptr %p, i64 24
  store i64 %x, ptr %last
  ret void
}

; CHECK-LABEL: @start_of_fill(
; CHECK-NEXT: [[REST:%.*]] = getelementptr inbounds i8, ptr %p, i64 8
; CHECK-NEXT: memset{{.*}} [[REST]], i8 0, i64 24,
define void @start_of_fill(ptr %p, i64 %x) {
  call void @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 32, i1 false)
  store i64 %x, ptr %p
  ret void
}

; CHECK-LABEL: @end_is_read_first(
; CHECK-NEXT: memset{{.*}} %p, i8 0, i64 32,
define i64 @end_is_read_first(ptr %p, i64 %x) {
  call void @llvm.memset.p0.i64(ptr align 8 %p, i8 0, i64 32, i1 false)
  %last = getelementptr i8, ptr %p, i64 24
  %seen = load i64, ptr %last
  store i64 %x, ptr %last
  ret i64 %seen
}

; CHECK-LABEL: @constants_merge(
; CHECK-NEXT: store i32 256, ptr %p
; CHECK-NEXT: ret void
define void @constants_merge(ptr %p) {
  store i32 0, ptr %p
  %second = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %second
  ret void
}

; CHECK-LABEL: @read_between(
; CHECK-NEXT: store i32 0, ptr %p
define i32 @read_between(ptr %p, ptr %q) {
  store i32 0, ptr %p
  %seen = load i32, ptr %q
  store i8 2, ptr %p
  ret i32 %seen
}
