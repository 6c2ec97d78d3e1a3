; A function that fails sets errno, and one that succeeds leaves it alone.
; RUN: lli %s 2>%t | FileCheck %s --match-full-lines
; RUN: grep '^prefix: Permission denied$' %t

; CHECK:      fopen 2 No such file or directory
; CHECK-NEXT: close 9 Bad file descriptor
; CHECK-NEXT: malloc 12 Cannot allocate memory
; CHECK-NEXT: log 33 Numerical argument out of domain
; CHECK-NEXT: exp 34 Numerical result out of range
; CHECK-NEXT: sqrt 13 Permission denied
; CHECK-NEXT: Permission denied

define void @report(ptr %what) {
  %errno = call ptr @__errno_location()
  %number = load i32, ptr %errno
  %message = call ptr @strerror(i32 %number)
  call i32 (ptr, ...) @printf(ptr @"%s %d %s\0A", ptr %what, i32 %number, ptr %message)
  store i32 13, ptr %errno
  ret void
}

define i32 @main() {
  call ptr @fopen(ptr @"no/such/file", ptr @r)
  call void @report(ptr @fopen.text)
  call i32 @close(i32 99)
  call void @report(ptr @close.text)
  call ptr @malloc(i64 -1)
  call void @report(ptr @malloc.text)
  call double @log(double -1.0)
  call void @report(ptr @log.text)
  call double @exp(double 1000.0)
  call void @report(ptr @exp.text)
  call double @sqrt(double 2.0)
  call void @report(ptr @sqrt.text)
  call i32 (ptr, ...) @printf(ptr @"%m\0A")
  call void @perror(ptr @prefix.text)
  ret i32 0
}

@"%s %d %s\0A" = private constant [10 x i8] c"%s %d %s\0A\00"
@"no/such/file" = private constant [13 x i8] c"no/such/file\00"
@r = private constant [2 x i8] c"r\00"
@fopen.text = private constant [6 x i8] c"fopen\00"
@close.text = private constant [6 x i8] c"close\00"
@malloc.text = private constant [7 x i8] c"malloc\00"
@log.text = private constant [4 x i8] c"log\00"
@exp.text = private constant [4 x i8] c"exp\00"
@sqrt.text = private constant [5 x i8] c"sqrt\00"
@"%m\0A" = private constant [4 x i8] c"%m\0A\00"
@prefix.text = private constant [7 x i8] c"prefix\00"

declare ptr @__errno_location()
declare ptr @strerror(i32)
declare i32 @printf(ptr, ...)
declare ptr @fopen(ptr, ptr)
declare i32 @close(i32)
declare ptr @malloc(i64)
declare double @log(double)
declare double @exp(double)
declare double @sqrt(double)
declare void @perror(ptr)
