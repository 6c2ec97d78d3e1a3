; Objects whose lifetimes meet keep their own slots, also if they meet only around a loop or on one path.
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [6 x i8] c"%llx\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define void @show32(i32 %value) {
  %wide = zext i32 %value to i64
  call void @show(i64 %wide)
  ret void
}

define void @put(ptr %p, i32 %value) noinline {
  store volatile i32 %value, ptr %p
  ret void
}

define void @get(ptr %p) noinline {
  %value = load volatile i32, ptr %p
  call void @show32(i32 %value)
  ret void
}

; In the order of the blocks, %carried starts after %inner has ended.
define void @around_a_loop() {
entry:
  %inner = alloca i32
  %carried = alloca i32
  br label %top
top:
  %is_second = phi i1 [ false, %entry ], [ true, %again ]
  call void @llvm.lifetime.start.p0(ptr %inner)
  call void @put(ptr %inner, i32 1)
  call void @llvm.lifetime.end.p0(ptr %inner)
  br i1 %is_second, label %done, label %again
again:
  call void @llvm.lifetime.start.p0(ptr %carried)
  call void @put(ptr %carried, i32 2)
  br label %top
done:
  call void @get(ptr %carried)
  call void @llvm.lifetime.end.p0(ptr %carried)
  ret void
}
; CHECK: 2

define void @on_one_path(i1 %ends_early) {
entry:
  %first = alloca i32
  %second = alloca [4 x i32], align 64
  %unmarked = alloca i32
  call void @put(ptr %unmarked, i32 5)
  call void @llvm.lifetime.start.p0(ptr %first)
  call void @put(ptr %first, i32 3)
  br i1 %ends_early, label %early, label %join
early:
  call void @llvm.lifetime.end.p0(ptr %first)
  br label %join
join:
  call void @llvm.lifetime.start.p0(ptr %second)
  call void @put(ptr %second, i32 4)
  call void @get(ptr %first)
  call void @get(ptr %unmarked)
  call void @llvm.lifetime.end.p0(ptr %unmarked)
  ret void
}
; CHECK-NEXT: 3
; CHECK-NEXT: 5

; The slot is as large as one of them, and as aligned as the other.
define void @mixed() {
  %large = alloca [100 x i8], align 4
  %aligned = alloca i32, align 64
  call void @llvm.lifetime.start.p0(ptr %large)
  call void @put(ptr %large, i32 0)
  call void @llvm.lifetime.end.p0(ptr %large)
  call void @llvm.lifetime.start.p0(ptr %aligned)
  %address = ptrtoint ptr %aligned to i32
  %excess = urem i32 %address, 64
  call void @show32(i32 %excess)
  ret void
}
; CHECK-NEXT: 0

define i32 @main() {
  call void @around_a_loop()
  call void @on_one_path(i1 false)
  call void @mixed()
  ret i32 0
}
