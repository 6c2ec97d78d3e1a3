; Constructors run ahead of time until one cannot. None of a later priority may pass that one.
; RUN: opt -S -passes=globalopt %s | FileCheck %s

; CHECK: @pair = {{.*}}global { i32, ptr } { i32 49, ptr @late }
@pair = global { i32, ptr } zeroinitializer
; CHECK: @late = global i32 0
@late = global i32 0
; CHECK: @half_done = {{.*}}global i32 0
@half_done = global i32 0
; CHECK: @llvm.global_ctors = appending global [2 x {{.*}} @third, {{.*}} @second,
@llvm.global_ctors = appending global [3 x { i32, ptr, ptr }] [
  { i32, ptr, ptr } { i32 3, ptr @third, ptr null },
  { i32, ptr, ptr } { i32 1, ptr @first, ptr null },
  { i32, ptr, ptr } { i32 2, ptr @second, ptr null }]

declare void @outside()

define internal i32 @square(ptr %p) {
  %x = load i32, ptr %p
  %y = mul i32 %x, %x
  ret i32 %y
}

define internal void @first() {
  %slot = alloca i32
  store i32 7, ptr %slot
  %v = call i32 @square(ptr %slot)
  %big = icmp sgt i32 %v, 40
  br i1 %big, label %keep, label %done
keep:
  store i32 %v, ptr @pair
  %link = getelementptr { i32, ptr }, ptr @pair, i32 0, i32 1
  store ptr @late, ptr %link
  br label %done
done:
  ret void
}

define internal void @second() {
  store i32 1, ptr @half_done
  call void @outside()
  ret void
}

define internal void @third() {
  store i32 1, ptr @late
  ret void
}
