; The scanf family, and the rarer parts of the printf family.
; RUN: printf '7 typed\nrest\n' | lli %s | FileCheck %s --match-full-lines

; CHECK:      3: 12 -34 <word>
; CHECK-NEXT: 2: 31 15 <>
; CHECK-NEXT: 2: 12 45 <>
; CHECK-NEXT: 3: 5 255 <a-c]>
; CHECK-NEXT: 2: 8 2 <key>
; CHECK-NEXT: 1: 1 -1 <>
; CHECK-NEXT: 0: -1 -1 <>
; CHECK-NEXT: -1: -1 -1 <>
; CHECK-NEXT: 150 kg
; CHECK-NEXT: 7 ty p
; CHECK-NEXT: 0x2p+0 0x1.2p+0 -0x0001.8p+1 0X1.FEP+7
; CHECK-NEXT: 38 bytes

@word = global [16 x i8] zeroinitializer

; Scans two ints and a word.
define void @scan(ptr %text, ptr %format) {
  %first = alloca i32
  %second = alloca i32
  store i32 -1, ptr %first
  store i32 -1, ptr %second
  store i8 0, ptr @word
  %count = call i32 (ptr, ptr, ...) @__isoc99_sscanf(ptr %text, ptr %format, ptr %first, ptr %second, ptr @word)
  %a = load i32, ptr %first
  %b = load i32, ptr %second
  call i32 (ptr, ...) @printf(ptr @"%d: %d %d <%s>\0A", i32 %count, i32 %a, i32 %b, ptr @word)
  ret void
}

define i32 @main() {
  %slot = alloca i64
  call void @scan(ptr @"12 -34 words end", ptr @"%d%d%4s")
  call void @scan(ptr @"0x1f 017", ptr @"%i %i")
  call void @scan(ptr @"12345", ptr @"%2d%*1d%d")
  call void @scan(ptr @"5%ff=a-c]d", ptr @"%d%%%x=%[]a-c-]")
  call void @scan(ptr @"8 key;", ptr @"%d %n%[^;]")
  call void @scan(ptr @"1,2", ptr @"%d;%d")
  call void @scan(ptr @x, ptr @"%d")
  call void @scan(ptr @" ", ptr @"%d")

  call i32 (ptr, ptr, ...) @sscanf(ptr @"1.5e2kg", ptr @"%lf%s", ptr %slot, ptr @word)
  %mass = load double, ptr %slot
  call i32 (ptr, ...) @printf(ptr @"%g %s\0A", double %mass, ptr @word)

  ; What scanf has looked at but not used is still there.
  call i32 (ptr, ...) @__isoc99_scanf(ptr @"%ld %2s", ptr %slot, ptr @word)
  %number = load i64, ptr %slot
  %next = call i32 @getchar()
  call i32 (ptr, ...) @printf(ptr @"%ld %s %c\0A", i64 %number, ptr @word, i32 %next)

  call i32 (ptr, ...) @printf(ptr @"%.0a %.1a %012a %A%ln\0A", double 1.5, double 1.09375, double -3.0, double 255.0, ptr %slot)
  %printed = load i64, ptr %slot
  call i32 (ptr, ptr, ...) @asprintf(ptr %slot, ptr @"%ld bytes", i64 %printed)
  %block = load ptr, ptr %slot
  call i32 (i32, ptr, ...) @__printf_chk(i32 1, ptr @"%s\0A", ptr %block)
  call void @free(ptr %block)
  ret i32 0
}

@"%d: %d %d <%s>\0A" = private constant [16 x i8] c"%d: %d %d <%s>\0A\00"
@"12 -34 words end" = private constant [17 x i8] c"12 -34 words end\00"
@"%d%d%4s" = private constant [8 x i8] c"%d%d%4s\00"
@"0x1f 017" = private constant [9 x i8] c"0x1f 017\00"
@"%i %i" = private constant [6 x i8] c"%i %i\00"
@"12345" = private constant [6 x i8] c"12345\00"
@"%2d%*1d%d" = private constant [10 x i8] c"%2d%*1d%d\00"
@"5%ff=a-c]d" = private constant [11 x i8] c"5%ff=a-c]d\00"
@"%d%%%x=%[]a-c-]" = private constant [16 x i8] c"%d%%%x=%[]a-c-]\00"
@"8 key;" = private constant [7 x i8] c"8 key;\00"
@"%d %n%[^;]" = private constant [11 x i8] c"%d %n%[^;]\00"
@"1,2" = private constant [4 x i8] c"1,2\00"
@"%d;%d" = private constant [6 x i8] c"%d;%d\00"
@x = private constant [2 x i8] c"x\00"
@"%d" = private constant [3 x i8] c"%d\00"
@" " = private constant [2 x i8] c" \00"
@"1.5e2kg" = private constant [8 x i8] c"1.5e2kg\00"
@"%lf%s" = private constant [6 x i8] c"%lf%s\00"
@"%g %s\0A" = private constant [7 x i8] c"%g %s\0A\00"
@"%ld %2s" = private constant [8 x i8] c"%ld %2s\00"
@"%ld %s %c\0A" = private constant [11 x i8] c"%ld %s %c\0A\00"
@"%.0a %.1a %012a %A%ln\0A" = private constant [23 x i8] c"%.0a %.1a %012a %A%ln\0A\00"
@"%ld bytes" = private constant [10 x i8] c"%ld bytes\00"
@"%s\0A" = private constant [4 x i8] c"%s\0A\00"

declare i32 @__isoc99_sscanf(ptr, ptr, ...)
declare i32 @printf(ptr, ...)
declare i32 @sscanf(ptr, ptr, ...)
declare i32 @__isoc99_scanf(ptr, ...)
declare i32 @getchar()
declare i32 @asprintf(ptr, ptr, ...)
declare i32 @__printf_chk(i32, ptr, ...)
declare void @free(ptr)
