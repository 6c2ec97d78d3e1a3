; Splitting, searching and comparing strings.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      a b c (nil)
; CHECK-NEXT: <a> <> <b> (nil)
; CHECK-NEXT: two (nil) <> o < two> 2
; CHECK-NEXT: 1 0 C (nil) .

@list = global [9 x i8] c",a,,b c,\00"
@fields = global [5 x i8] c"a,,b\00"
@rest = global ptr @fields

define i32 @main() {
  %first = call ptr @strtok(ptr @list, ptr @", ")
  %second = call ptr @strtok(ptr null, ptr @", ")
  %third = call ptr @strtok(ptr null, ptr @", ")
  %none = call ptr @strtok(ptr null, ptr @", ")
  call i32 (ptr, ...) @printf(ptr @"%s %s %s %p\0A", ptr %first, ptr %second, ptr %third, ptr %none)

  %a = call ptr @strsep(ptr @rest, ptr @",")
  %empty = call ptr @strsep(ptr @rest, ptr @",")
  %b = call ptr @strsep(ptr @rest, ptr @",")
  %after = load ptr, ptr @rest
  call i32 (ptr, ...) @printf(ptr @"<%s> <%s> <%s> %p\0A", ptr %a, ptr %empty, ptr %b, ptr %after)

  %part = call ptr @strstr(ptr @"one two", ptr @tw)
  %absent = call ptr @strstr(ptr @"one two", ptr @twos.text)
  %terminator = call ptr @strchr(ptr @"one two", i32 0)
  %last = call ptr @strrchr(ptr @"one two", i32 111)
  %break = call ptr @strpbrk(ptr @"one two", ptr @", ")
  %span = call i64 @strspn(ptr @"one two", ptr @no)
  call i32 (ptr, ...) @printf(ptr @"%s %p <%s> %s <%s> %zu\0A", ptr %part, ptr %absent, ptr %terminator, ptr %last, ptr %break, i64 %span)

  %order = call i32 @strcoll(ptr @B, ptr @a)
  %is_before = icmp slt i32 %order, 0
  %before = zext i1 %is_before to i32
  %same = call i32 @strncasecmp(ptr @"one two", ptr @"ONE!", i64 3)
  %locale = call ptr @setlocale(i32 6, ptr null)
  %unknown = call ptr @setlocale(i32 6, ptr @xx_XX)
  %conventions = call ptr @localeconv()
  %point = load ptr, ptr %conventions
  call i32 (ptr, ...) @printf(ptr @"%d %d %s %p %s\0A", i32 %before, i32 %same, ptr %locale, ptr %unknown, ptr %point)
  ret i32 0
}

@", " = private constant [3 x i8] c", \00"
@"%s %s %s %p\0A" = private constant [13 x i8] c"%s %s %s %p\0A\00"
@"," = private constant [2 x i8] c",\00"
@"<%s> <%s> <%s> %p\0A" = private constant [19 x i8] c"<%s> <%s> <%s> %p\0A\00"
@"one two" = private constant [8 x i8] c"one two\00"
@tw = private constant [3 x i8] c"tw\00"
@twos.text = private constant [5 x i8] c"twos\00"
@no = private constant [3 x i8] c"no\00"
@"%s %p <%s> %s <%s> %zu\0A" = private constant [24 x i8] c"%s %p <%s> %s <%s> %zu\0A\00"
@B = private constant [2 x i8] c"B\00"
@a = private constant [2 x i8] c"a\00"
@"ONE!" = private constant [5 x i8] c"ONE!\00"
@xx_XX = private constant [6 x i8] c"xx_XX\00"
@"%d %d %s %p %s\0A" = private constant [16 x i8] c"%d %d %s %p %s\0A\00"

declare ptr @strtok(ptr, ptr)
declare i32 @printf(ptr, ...)
declare ptr @strsep(ptr, ptr)
declare ptr @strstr(ptr, ptr)
declare ptr @strchr(ptr, i32)
declare ptr @strrchr(ptr, i32)
declare ptr @strpbrk(ptr, ptr)
declare i64 @strspn(ptr, ptr)
declare i32 @strcoll(ptr, ptr)
declare i32 @strncasecmp(ptr, ptr, i64)
declare ptr @setlocale(i32, ptr)
declare ptr @localeconv()
