; Clocks and the calendar, in the zone that the RUN line's environment names.
; RUN: env TZ=CET-1CEST,M3.5.0,M10.5.0/3 lli %s | FileCheck %s --match-full-lines

; CHECK:      the clocks run, -2
; CHECK-NEXT: Fri Jan  1 00:00:00 1971|1970-W53-5|00 00 001|12:00:00 AM GMT (61)
; CHECK-NEXT: 2020-09-13 14:26:40 +0200 CEST|Sunday SEP 9  13 1600000000 (58)
; CHECK-NEXT: 2021-03-07 12:00 Sun CET (24)
; CHECK-NEXT: 2021-07-01 13:00 Thu CEST (25)
; CHECK-NEXT: 1615114800 1625137200 Sun Sep 13 14:26:40 2020

target triple = "x86_64-unknown-linux-gnu"

%tm = type { i32, i32, i32, i32, i32, i32, i32, i32, i32, i64, ptr }
@summer = constant i64 1600000000
@new_year = constant i64 31536000
; Noon on the 35th day of the 14th month of 2020.
@overflowing = global %tm { i32 0, i32 0, i32 12, i32 35, i32 13, i32 120, i32 0, i32 0, i32 -1, i64 0, ptr null }
; Noon in July, but by winter time.
@by_winter_time = global %tm { i32 0, i32 0, i32 12, i32 1, i32 6, i32 121, i32 0, i32 0, i32 0, i64 0, ptr null }

define void @show(ptr %tm, ptr %format) {
  %text = alloca [80 x i8]
  %length = call i64 @strftime(ptr %text, i64 80, ptr %format, ptr %tm)
  call i32 (ptr, ...) @printf(ptr @"%s (%zu)\0A", ptr %text, i64 %length)
  ret void
}

define void @clocks() {
  %before = alloca [2 x i64]
  %after = alloca [2 x i64]
  %stored = alloca i64
  %now = call i64 @time(ptr %stored)
  %copy = load i64, ptr %stored
  %is_stored = icmp eq i64 %now, %copy
  %is_recent = icmp sgt i64 %now, 1600000000
  %used = call i64 @clock()
  %is_counted = icmp sge i64 %used, 0
  call i32 @clock_gettime(i32 1, ptr %before)
  call i32 @usleep(i32 1000)
  call i32 @clock_gettime(i32 1, ptr %after)
  %difference = call i32 @memcmp(ptr %before, ptr %after, i64 16)
  %has_moved = icmp ne i32 %difference, 0
  %time_is_right = and i1 %is_stored, %is_recent
  %clocks_are_right = and i1 %is_counted, %has_moved
  %is_right = and i1 %time_is_right, %clocks_are_right
  %verdict = select i1 %is_right, ptr @run.text, ptr @stand.text
  %seconds = call double @difftime(i64 3, i64 5)
  call i32 (ptr, ...) @printf(ptr @"the clocks %s, %g\0A", ptr %verdict, double %seconds)
  ret void
}

define i32 @main() {
  call void @clocks()
  %utc = call ptr @gmtime(ptr @new_year)
  call void @show(ptr %utc, ptr @"%c|%G-W%V-%u|%U %W %j|%r %Z")
  %local = call ptr @localtime(ptr @summer)
  call void @show(ptr %local, ptr @"%F %T %z %Z|%A %^b %-m %_3d %s")
  %normalized = call i64 @mktime(ptr @overflowing)
  call void @show(ptr @overflowing, ptr @"%F %R %a %Z")
  %shifted = call i64 @mktime(ptr @by_winter_time)
  call void @show(ptr @by_winter_time, ptr @"%F %R %a %Z")
  %line = call ptr @ctime(ptr @summer)
  call i32 (ptr, ...) @printf(ptr @"%ld %ld %s", i64 %normalized, i64 %shifted, ptr %line)
  ret i32 0
}

@"%s (%zu)\0A" = private constant [10 x i8] c"%s (%zu)\0A\00"
@run.text = private constant [4 x i8] c"run\00"
@stand.text = private constant [6 x i8] c"stand\00"
@"the clocks %s, %g\0A" = private constant [19 x i8] c"the clocks %s, %g\0A\00"
@"%c|%G-W%V-%u|%U %W %j|%r %Z" = private constant [28 x i8] c"%c|%G-W%V-%u|%U %W %j|%r %Z\00"
@"%F %T %z %Z|%A %^b %-m %_3d %s" = private constant [31 x i8] c"%F %T %z %Z|%A %^b %-m %_3d %s\00"
@"%F %R %a %Z" = private constant [12 x i8] c"%F %R %a %Z\00"
@"%ld %ld %s" = private constant [11 x i8] c"%ld %ld %s\00"

declare i64 @strftime(ptr, i64, ptr, ptr)
declare i32 @printf(ptr, ...)
declare i64 @time(ptr)
declare i64 @clock()
declare i32 @clock_gettime(i32, ptr)
declare i32 @usleep(i32)
declare i32 @memcmp(ptr, ptr, i64)
declare double @difftime(i64, i64)
declare ptr @gmtime(ptr)
declare ptr @localtime(ptr)
declare i64 @mktime(ptr)
declare ptr @ctime(ptr)
