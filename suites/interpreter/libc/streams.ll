; Streams on files. Paths start from the RUN line's directory, and what is left open is written at the end.
; RUN: rm -rf %t && mkdir %t && cd %t && lli %s | FileCheck %s --match-full-lines
; RUN: grep '^redirected$' %t/left-open

; CHECK:      at 15, ended 0, failed 0
; CHECK-NEXT: 2 lines
; CHECK-NEXT: at 7, ended 0, failed 0
; CHECK-NEXT: ! a 3 abCdefg
; CHECK-NEXT: at 15, ended 1, failed 0
; CHECK-NEXT: (nil) -1
; CHECK-NEXT: at 19, ended 0, failed 1
; CHECK-NEXT: at 19, ended 0, failed 0
; CHECK-NEXT: 10001 -1
; CHECK-NEXT: 0 -1 0

@buffer = global [32 x i8] zeroinitializer

define void @state(ptr %file) {
  %position = call i64 @ftell(ptr %file)
  %ended = call i32 @feof(ptr %file)
  %failed = call i32 @ferror(ptr %file)
  call i32 (ptr, ...) @printf(ptr @"at %ld, ended %d, failed %d\0A", i64 %position, i32 %ended, i32 %failed)
  ret void
}

define void @updates() {
  %file = call ptr @fopen64(ptr @data.text, ptr @"w+b")
  call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @"%d lines\0A", i32 2)
  call i64 @fwrite(ptr @abcdefg.text, i64 1, i64 7, ptr %file)
  call void @state(ptr %file)
  call void @rewind(ptr %file)
  call ptr @fgets(ptr @buffer, i32 32, ptr %file)
  call i32 (ptr, ...) @printf(ptr @"%s", ptr @buffer)
  call i32 @ungetc(i32 33, ptr %file)
  call void @state(ptr %file)
  %pushed = call i32 @fgetc(ptr %file)
  %next = call i32 @__uflow(ptr %file)
  call i32 @fseek(ptr %file, i64 1, i32 1)
  call i32 @fputc(i32 67, ptr %file)
  call i32 @fseek(ptr %file, i64 -7, i32 2)
  %items = call i64 @fread(ptr @buffer, i64 2, i64 10, ptr %file)
  call i32 (ptr, ...) @printf(ptr @"%c %c %zu %.7s\0A", i32 %pushed, i32 %next, i64 %items, ptr @buffer)
  call void @state(ptr %file)
  call i32 @fclose(ptr %file)
  ret void
}

; Reading a stream that only writes fails.
define void @appends() {
  %refused = call ptr @fopen(ptr @data.text, ptr @wx)
  %file = call ptr @fopen(ptr @data.text, ptr @a)
  call i32 @fputs(ptr @"+end", ptr %file)
  call i32 @fflush(ptr %file)
  %read = call i32 @getc(ptr %file)
  call i32 (ptr, ...) @printf(ptr @"%p %d\0A", ptr %refused, i32 %read)
  call void @state(ptr %file)
  call void @clearerr(ptr %file)
  call void @state(ptr %file)
  call i32 @fclose(ptr %file)
  ret void
}

; The line is longer than a stream's buffer.
define void @temporary() {
  %line = alloca ptr
  %size = alloca i64
  store ptr null, ptr %line
  %file = call ptr @tmpfile()
  call i32 (ptr, ptr, ...) @fprintf(ptr %file, ptr @"%10000d\0A", i32 1)
  call void @rewind(ptr %file)
  %length = call i64 @getline(ptr %line, ptr %size, ptr %file)
  %at_end = call i64 @getline(ptr %line, ptr %size, ptr %file)
  call i32 (ptr, ...) @printf(ptr @"%ld %ld\0A", i64 %length, i64 %at_end)
  ret void
}

define i32 @main() {
  call void @updates()
  call void @appends()
  call void @temporary()
  %renamed = call i32 @rename(ptr @data.text, ptr @moved.text)
  %gone = call i32 @remove(ptr @data.text)
  %removed = call i32 @remove(ptr @moved.text)
  call i32 (ptr, ...) @printf(ptr @"%d %d %d\0A", i32 %renamed, i32 %gone, i32 %removed)
  %out = load ptr, ptr @stdout
  call ptr @freopen(ptr @"left-open", ptr @w, ptr %out)
  call i32 @puts(ptr @redirected.text)
  ret i32 0
}

@stdout = external global ptr

@"at %ld, ended %d, failed %d\0A" = private constant [29 x i8] c"at %ld, ended %d, failed %d\0A\00"
@data.text = private constant [5 x i8] c"data\00"
@"w+b" = private constant [4 x i8] c"w+b\00"
@"%d lines\0A" = private constant [10 x i8] c"%d lines\0A\00"
@abcdefg.text = private constant [8 x i8] c"abcdefg\00"
@"%s" = private constant [3 x i8] c"%s\00"
@"%c %c %zu %.7s\0A" = private constant [16 x i8] c"%c %c %zu %.7s\0A\00"
@wx = private constant [3 x i8] c"wx\00"
@a = private constant [2 x i8] c"a\00"
@"+end" = private constant [5 x i8] c"+end\00"
@"%p %d\0A" = private constant [7 x i8] c"%p %d\0A\00"
@"%10000d\0A" = private constant [9 x i8] c"%10000d\0A\00"
@"%ld %ld\0A" = private constant [9 x i8] c"%ld %ld\0A\00"
@moved.text = private constant [6 x i8] c"moved\00"
@"%d %d %d\0A" = private constant [10 x i8] c"%d %d %d\0A\00"
@"left-open" = private constant [10 x i8] c"left-open\00"
@w = private constant [2 x i8] c"w\00"
@redirected.text = private constant [11 x i8] c"redirected\00"

declare i64 @ftell(ptr)
declare i32 @feof(ptr)
declare i32 @ferror(ptr)
declare i32 @printf(ptr, ...)
declare ptr @fopen64(ptr, ptr)
declare i32 @fprintf(ptr, ptr, ...)
declare i64 @fwrite(ptr, i64, i64, ptr)
declare void @rewind(ptr)
declare ptr @fgets(ptr, i32, ptr)
declare i32 @ungetc(i32, ptr)
declare i32 @fgetc(ptr)
declare i32 @__uflow(ptr)
declare i32 @fseek(ptr, i64, i32)
declare i32 @fputc(i32, ptr)
declare i64 @fread(ptr, i64, i64, ptr)
declare i32 @fclose(ptr)
declare ptr @fopen(ptr, ptr)
declare i32 @fputs(ptr, ptr)
declare i32 @fflush(ptr)
declare i32 @getc(ptr)
declare void @clearerr(ptr)
declare ptr @tmpfile()
declare i64 @getline(ptr, ptr, ptr)
declare i32 @rename(ptr, ptr)
declare i32 @remove(ptr)
declare ptr @freopen(ptr, ptr, ptr)
declare i32 @puts(ptr)
