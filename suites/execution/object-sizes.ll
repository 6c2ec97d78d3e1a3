; llvm.objectsize gives the bytes left in an object that is in sight, which _FORTIFY_SOURCE checks against.
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [6 x i8] c"%lld\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

@table = global [10 x i32] zeroinitializer
@tail = alias i32, ptr getelementptr (i8, ptr @table, i32 36)
@replaceable = weak global [10 x i32] zeroinitializer

define ptr @allocate(i32 %count, i32 %size) allocsize(0, 1) {
  ret ptr @table
}

define void @measure(ptr byval([3 x i32]) %copy, ptr %unknown, i32 %three, i1 %yes) {
entry:
  %buffer = alloca [24 x i8]
  %grown = alloca i32, i32 %three
  %inside = getelementptr i8, ptr %buffer, i32 4
  %beyond = getelementptr i8, ptr %buffer, i32 25
  %before = getelementptr i8, ptr %buffer, i32 -1
  %cells = call ptr @allocate(i32 3, i32 7)
  %heap = call ptr @allocate(i32 %three, i32 4)
  %heap_inside = getelementptr [3 x i8], ptr %heap, i32 %three, i32 1
  %either = select i1 %yes, ptr %inside, ptr @table
  %chosen = select i1 %yes, ptr %heap, ptr %buffer
  br i1 %yes, label %detour, label %join
detour:
  br label %join
join:
  %joined = phi ptr [ @table, %detour ], [ %buffer, %entry ]
  %s1 = call i64 @llvm.objectsize.i64.p0(ptr %inside, i1 false, i1 true, i1 false)
  call void @show(i64 %s1)
; CHECK: 20
  %s2 = call i64 @llvm.objectsize.i64.p0(ptr %beyond, i1 false, i1 true, i1 false)
  call void @show(i64 %s2)
; CHECK-NEXT: 0
  %s3 = call i64 @llvm.objectsize.i64.p0(ptr %before, i1 false, i1 true, i1 false)
  call void @show(i64 %s3)
; CHECK-NEXT: 0
  %s4 = call i64 @llvm.objectsize.i64.p0(ptr getelementptr (i8, ptr @table, i32 8), i1 false, i1 true, i1 false)
  call void @show(i64 %s4)
; CHECK-NEXT: 32
  %s5 = call i64 @llvm.objectsize.i64.p0(ptr @tail, i1 false, i1 true, i1 false)
  call void @show(i64 %s5)
; CHECK-NEXT: 4
  %s6 = call i64 @llvm.objectsize.i64.p0(ptr @replaceable, i1 false, i1 true, i1 false)
  call void @show(i64 %s6)
; CHECK-NEXT: -1
  %s7 = call i64 @llvm.objectsize.i64.p0(ptr @replaceable, i1 true, i1 true, i1 false)
  call void @show(i64 %s7)
; CHECK-NEXT: 0
  %s8 = call i64 @llvm.objectsize.i64.p0(ptr %copy, i1 false, i1 true, i1 false)
  call void @show(i64 %s8)
; CHECK-NEXT: 12
  %s9 = call i64 @llvm.objectsize.i64.p0(ptr %cells, i1 false, i1 true, i1 false)
  call void @show(i64 %s9)
; CHECK-NEXT: 21
  %s10 = call i64 @llvm.objectsize.i64.p0(ptr %either, i1 false, i1 true, i1 false)
  call void @show(i64 %s10)
; CHECK-NEXT: 40
  %s11 = call i64 @llvm.objectsize.i64.p0(ptr %either, i1 true, i1 true, i1 false)
  call void @show(i64 %s11)
; CHECK-NEXT: 20
  %s12 = call i64 @llvm.objectsize.i64.p0(ptr %joined, i1 false, i1 true, i1 false)
  call void @show(i64 %s12)
; CHECK-NEXT: 40
  %s13 = call i64 @llvm.objectsize.i64.p0(ptr null, i1 false, i1 true, i1 false)
  call void @show(i64 %s13)
; CHECK-NEXT: -1
  %s14 = call i64 @llvm.objectsize.i64.p0(ptr null, i1 false, i1 false, i1 false)
  call void @show(i64 %s14)
; CHECK-NEXT: 0
  %s15 = call i64 @llvm.objectsize.i64.p0(ptr %grown, i1 false, i1 true, i1 false)
  call void @show(i64 %s15)
; CHECK-NEXT: -1
  %s16 = call i64 @llvm.objectsize.i64.p0(ptr %grown, i1 false, i1 true, i1 true)
  call void @show(i64 %s16)
; CHECK-NEXT: 12
  %s17 = call i64 @llvm.objectsize.i64.p0(ptr %heap_inside, i1 false, i1 true, i1 true)
  call void @show(i64 %s17)
; CHECK-NEXT: 2
  %s18 = call i64 @llvm.objectsize.i64.p0(ptr %chosen, i1 false, i1 true, i1 true)
  call void @show(i64 %s18)
; CHECK-NEXT: 12
  %s19 = call i64 @llvm.objectsize.i64.p0(ptr %joined, i1 false, i1 true, i1 true)
  call void @show(i64 %s19)
; CHECK-NEXT: 40
  %s20 = call i64 @llvm.objectsize.i64.p0(ptr %unknown, i1 false, i1 true, i1 true)
  call void @show(i64 %s20)
; CHECK-NEXT: -1
  ret void
}

define i32 @main() {
  call void @measure(ptr byval([3 x i32]) @table, ptr @table, i32 3, i1 true)
  ret i32 0
}
