; Initialisers with addresses, aliases, weak and thread-local symbols, and constructors in priority order.
; RUN: lli %s | FileCheck --match-full-lines %s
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

%entry = type <{ i8, ptr, i16 }>
@numbers = internal constant [3 x i32] [i32 10, i32 20, i32 30]
@table = constant [2 x %entry] [%entry <{ i8 1, ptr null, i16 2 }>, %entry <{ i8 3, ptr getelementptr (i32, ptr @numbers, i32 2), i16 4 }>]
@second = alias i32, getelementptr (i32, ptr @numbers, i32 1)
@shared = common global i32 0
@replaceable = weak global <3 x i5> <i5 1, i5 2, i5 3>
@missing = extern_weak global i32
@own = thread_local global i32 40
@own_zero = internal thread_local global i64 0
@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @late, ptr null }, { i32, ptr, ptr } { i32 200, ptr @early, ptr null }]

define internal void @early() {
  store i32 6, ptr @shared
  ret void
}

define internal void @late() {
  %old = load i32, ptr @shared
  %new = mul i32 %old, 7
  store i32 %new, ptr @shared
  ret void
}

define i32 @main() {
  %pointer = load ptr, ptr getelementptr ([2 x %entry], ptr @table, i32 0, i32 1, i32 1), align 1
  %r1 = load i32, ptr %pointer
  %w1 = sext i32 %r1 to i64
  call void @show(i64 %w1)
  %r2 = load i32, ptr @second
  %w2 = sext i32 %r2 to i64
  call void @show(i64 %w2)
  %r3 = load i32, ptr @shared
  %w3 = sext i32 %r3 to i64
  call void @show(i64 %w3)
  %lanes = load <3 x i5>, ptr @replaceable
  %r4 = extractelement <3 x i5> %lanes, i32 2
  %w4 = sext i5 %r4 to i64
  call void @show(i64 %w4)
  %r5 = icmp eq ptr @missing, null
  %w5 = zext i1 %r5 to i64
  call void @show(i64 %w5)
  store i64 2, ptr @own_zero
  %r6 = load i32, ptr @own
  %w6 = sext i32 %r6 to i64
  call void @show(i64 %w6)
  %r7 = load i64, ptr @own_zero
  call void @show(i64 %r7)
  ret i32 0
}

; CHECK: 30
; CHECK-NEXT: 20
; CHECK-NEXT: 42
; CHECK-NEXT: 3
; CHECK-NEXT: 1
; CHECK-NEXT: 40
; CHECK-NEXT: 2
