; Masked accesses, the maths library, moving lanes, and questions about the frame.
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

@cells = global [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 16
@relative = constant [2 x i32] [i32 0, i32 trunc (i64 sub (i64 ptrtoint (ptr @seven to i64), i64 ptrtoint (ptr @relative to i64)) to i32)]
@seven = internal constant i32 7

define ptr @callers_frame() "frame-pointer"="all" {
  %frame = call ptr @llvm.frameaddress.p0(i32 1)
  ret ptr %frame
}

define i1 @knows_where_it_returns() {
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  %slot = getelementptr ptr, ptr %frame, i32 1
  %kept = load ptr, ptr %slot
  %told = call ptr @llvm.returnaddress(i32 0)
  %same = icmp eq ptr %kept, %told
  ret i1 %same
}

define void @try(<4 x i1> %mask, double %x) {
  %places = getelementptr i32, ptr @cells, <4 x i32> <i32 3, i32 1000000000, i32 0, i32 1000000000>
  call void @llvm.prefetch.p0(ptr @cells, i32 0, i32 3, i32 1)
  call void @llvm.clear_cache(ptr @cells, ptr @cells)
  %t0 = call <4 x i32> @llvm.masked.load(ptr @cells, <4 x i1> %mask, <4 x i32> splat (i32 100))
  %r0 = call i32 @llvm.vector.reduce.add(<4 x i32> %t0)
  %w0 = sext i32 %r0 to i64
  call void @show(i64 %w0)
; CHECK: 204
  %t1 = call <4 x i32> @llvm.masked.gather(<4 x ptr> %places, <4 x i1> %mask, <4 x i32> zeroinitializer)
  %r1 = call i32 @llvm.vector.reduce.add(<4 x i32> %t1)
  %w1 = sext i32 %r1 to i64
  call void @show(i64 %w1)
; CHECK-NEXT: 5
  call void @llvm.masked.store(<4 x i32> splat (i32 10), ptr @cells, <4 x i1> %mask)
  call void @llvm.masked.scatter(<4 x i32> <i32 20, i32 0, i32 30, i32 0>, <4 x ptr> %places, <4 x i1> %mask)
  %t2 = load <4 x i32>, ptr @cells
  %r2 = call i32 @llvm.vector.reduce.add(<4 x i32> %t2)
  %w2 = sext i32 %r2 to i64
  call void @show(i64 %w2)
; CHECK-NEXT: 62
  %t3 = call <4 x i32> @llvm.stepvector()
  %t3.low = call <2 x i32> @llvm.vector.extract(<4 x i32> %t3, i64 2)
  %t3.both = call <4 x i32> @llvm.vector.insert(<4 x i32> %t3, <2 x i32> %t3.low, i64 0)
  %r3 = call i32 @llvm.vector.reduce.mul(<4 x i32> %t3.both)
  %w3 = sext i32 %r3 to i64
  call void @show(i64 %w3)
; CHECK-NEXT: 36
  %t4 = call ptr @llvm.load.relative.i32(ptr @relative, i32 4)
  %r4 = load i32, ptr %t4
  %w4 = sext i32 %r4 to i64
  call void @show(i64 %w4)
; CHECK-NEXT: 7
  %r5 = call double @llvm.powi(double %x, i32 4)
  %w5 = fptosi double %r5 to i64
  call void @show(i64 %w5)
; CHECK-NEXT: 39
  %r6 = call double @llvm.ldexp(double %x, i32 3)
  %w6 = fptosi double %r6 to i64
  call void @show(i64 %w6)
; CHECK-NEXT: 20
  %r7 = call double @llvm.ldexp(double %x, i64 -4294967296)
  %w7 = fptosi double %r7 to i64
  call void @show(i64 %w7)
; CHECK-NEXT: 0
  %t8 = call { double, i32 } @llvm.frexp(double %x)
  %r8 = extractvalue { double, i32 } %t8, 1
  %w8 = sext i32 %r8 to i64
  call void @show(i64 %w8)
; CHECK-NEXT: 2
  %t9 = call { double, double } @llvm.modf(double %x)
  %r9 = extractvalue { double, double } %t9, 1
  %w9 = fptosi double %r9 to i64
  call void @show(i64 %w9)
; CHECK-NEXT: 2
  %t10 = call { double, double } @llvm.sincos(double 0.0)
  %r10 = extractvalue { double, double } %t10, 1
  %w10 = fptosi double %r10 to i64
  call void @show(i64 %w10)
; CHECK-NEXT: 1
  %r11 = call i64 @llvm.llround(double %x)
  call void @show(i64 %r11)
; CHECK-NEXT: 3
  %r12 = call i32 @llvm.lrint(double %x)
  %w12 = sext i32 %r12 to i64
  call void @show(i64 %w12)
; CHECK-NEXT: 2
  %r13 = call double @llvm.fmuladd(double %x, double 4.0, double 1.0)
  %w13 = fptosi double %r13 to i64
  call void @show(i64 %w13)
; CHECK-NEXT: 11
  %r14 = call i8 @llvm.sdiv.fix(i8 -5, i8 8, i32 2)
  %w14 = sext i8 %r14 to i64
  call void @show(i64 %w14)
; CHECK-NEXT: -3
  %r15 = call i1 @llvm.is.constant(i32 1)
  %w15 = zext i1 %r15 to i64
  call void @show(i64 %w15)
; CHECK-NEXT: 1
  %r16 = call i1 @llvm.is.constant(double %x)
  %w16 = zext i1 %r16 to i64
  call void @show(i64 %w16)
; CHECK-NEXT: 0
  %t17 = call ptr @llvm.frameaddress.p0(i32 0)
  %t17.seen = call ptr @callers_frame()
  %r17 = icmp eq ptr %t17, %t17.seen
  %w17 = zext i1 %r17 to i64
  call void @show(i64 %w17)
; CHECK-NEXT: 1
  %r18 = call i1 @knows_where_it_returns()
  %w18 = zext i1 %r18 to i64
  call void @show(i64 %w18)
; CHECK-NEXT: 1
  ret void
}

define i32 @main() {
  call void @try(<4 x i1> <i1 1, i1 0, i1 1, i1 0>, double 2.5)
  ret i32 0
}
