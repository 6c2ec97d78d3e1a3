; setjmp and longjmp under each of their names, also out of a function that the library called, and signals.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      outer 0
; CHECK-NEXT: inner 0
; CHECK-NEXT: inner 1
; CHECK-NEXT: outer -5
; CHECK-NEXT: outer 10
; CHECK-NEXT: outer 6

@outer = global [200 x i8] zeroinitializer, align 16
@inner = global [200 x i8] zeroinitializer, align 16
@pair = global [2 x i8] zeroinitializer

define void @descend(i32 %depth) {
  %is_bottom = icmp eq i32 %depth, 0
  br i1 %is_bottom, label %leave, label %deeper
leave:
  call void @longjmp(ptr @inner, i32 0)
  unreachable
deeper:
  %next = sub i32 %depth, 1
  call void @descend(i32 %next)
  unreachable
}

define i32 @leaves_the_sort(ptr %a, ptr %b) {
  call void @siglongjmp(ptr @outer, i32 -5)
  unreachable
}

; A value of 0 arrives as 1.
define void @nested() {
  %value = call i32 @_setjmp(ptr @inner)
  call i32 (ptr, ...) @printf(ptr @"inner %d\0A", i32 %value)
  %is_first = icmp eq i32 %value, 0
  br i1 %is_first, label %first, label %again
first:
  call void @descend(i32 100)
  unreachable
again:
  call void @qsort(ptr @pair, i64 2, i64 1, ptr @leaves_the_sort)
  unreachable
}

define void @handler(i32 %signal) {
  call void @__longjmp_chk(ptr @outer, i32 %signal)
  unreachable
}

define i32 @main() {
  %value = call i32 @__sigsetjmp(ptr @outer, i32 1)
  call i32 (ptr, ...) @printf(ptr @"outer %d\0A", i32 %value)
  switch i32 %value, label %done [ i32 0, label %first  i32 -5, label %raises  i32 10, label %aborts ]
first:
  call void @nested()
  unreachable
raises:
  call ptr @signal(i32 10, ptr @handler)
  call i32 @raise(i32 10)
  unreachable
aborts:
  call ptr @signal(i32 6, ptr @handler)
  call void @abort()
  unreachable
done:
  ret i32 0
}

@"inner %d\0A" = private constant [10 x i8] c"inner %d\0A\00"
@"outer %d\0A" = private constant [10 x i8] c"outer %d\0A\00"

declare void @longjmp(ptr, i32)
declare void @siglongjmp(ptr, i32)
declare i32 @_setjmp(ptr) returns_twice
declare i32 @printf(ptr, ...)
declare void @qsort(ptr, i64, i64, ptr)
declare void @__longjmp_chk(ptr, i32)
declare i32 @__sigsetjmp(ptr, i32) returns_twice
declare ptr @signal(i32, ptr)
declare i32 @raise(i32)
declare void @abort()
