; strtod and strtol: the value, where the number ends, and errno.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      -0x1.86ap+13 <x> 0, -12 <.5e3x> 0
; CHECK-NEXT: 0x1.fp+2 <> 0, 1 <.fp2> 0
; CHECK-NEXT: 0x1.1p+4 <e+> 0, 15 <e+> 0
; CHECK-NEXT: inf <> 34, 1 <e400> 0
; CHECK-NEXT: 0x0p+0 <> 34, 1 <e-400> 0
; CHECK-NEXT: -inf <> 0, 0 <-Infinity> 0
; CHECK-NEXT: -0x1p+63 <> 0, -9223372036854775808 <> 34
; CHECK-NEXT: 0x0p+0 < +.> 0, 0 < +.> 0
; CHECK-NEXT: 0x1.000002p+0 cccccccccccccccd 18446744073709551581
; CHECK-NEXT: fffffffffffffffd -3 -1
; CHECK-NEXT: 1804289383 71876166

define void @convert(ptr %text) {
  %end = alloca ptr
  %errno = call ptr @__errno_location()
  store i32 0, ptr %errno
  %real = call double @strtod(ptr %text, ptr %end)
  %real.rest = load ptr, ptr %end
  %real.error = load i32, ptr %errno
  store i32 0, ptr %errno
  %whole = call i64 @strtol(ptr %text, ptr %end, i32 0)
  %whole.rest = load ptr, ptr %end
  %whole.error = load i32, ptr %errno
  call i32 (ptr, ...) @printf(ptr @"%a <%s> %d, %ld <%s> %d\0A", double %real, ptr %real.rest, i32 %real.error, i64 %whole, ptr %whole.rest, i32 %whole.error)
  ret void
}

define i32 @main() {
  call void @convert(ptr @" -12.5e3x")
  call void @convert(ptr @"0x1.fp2")
  call void @convert(ptr @"017e+")
  call void @convert(ptr @"1e400")
  call void @convert(ptr @"1e-400")
  call void @convert(ptr @"-Infinity")
  call void @convert(ptr @"-9223372036854775809")
  call void @convert(ptr @" +.")

  ; Rounding to double first would give 1.
  %single = call float @strtof(ptr @"1.00000005960464477540", ptr null)
  %promoted = fpext float %single to double
  %extended = call x86_fp80 @strtold(ptr @"0.1", ptr null)
  %bits = bitcast x86_fp80 %extended to i80
  %significand = trunc i80 %bits to i64
  %unsigned = call i64 @strtoul(ptr @"-z", ptr null, i32 36)
  call i32 (ptr, ...) @printf(ptr @"%a %lx %lu\0A", double %promoted, i64 %significand, i64 %unsigned)

  %packed = call i64 @div(i32 -7, i32 2)
  %pair = call { i64, i64 } @ldiv(i64 -7, i64 2)
  %quotient = extractvalue { i64, i64 } %pair, 0
  %remainder = extractvalue { i64, i64 } %pair, 1
  call i32 (ptr, ...) @printf(ptr @"%lx %ld %ld\0A", i64 %packed, i64 %quotient, i64 %remainder)

  %unseeded = call i32 @rand()
  call void @srand(i32 42)
  %seeded = call i32 @rand()
  call i32 (ptr, ...) @printf(ptr @"%d %d\0A", i32 %unseeded, i32 %seeded)
  ret i32 0
}

@"%a <%s> %d, %ld <%s> %d\0A" = private constant [25 x i8] c"%a <%s> %d, %ld <%s> %d\0A\00"
@" -12.5e3x" = private constant [10 x i8] c" -12.5e3x\00"
@"0x1.fp2" = private constant [8 x i8] c"0x1.fp2\00"
@"017e+" = private constant [6 x i8] c"017e+\00"
@"1e400" = private constant [6 x i8] c"1e400\00"
@"1e-400" = private constant [7 x i8] c"1e-400\00"
@"-Infinity" = private constant [10 x i8] c"-Infinity\00"
@"-9223372036854775809" = private constant [21 x i8] c"-9223372036854775809\00"
@" +." = private constant [4 x i8] c" +.\00"
@"1.00000005960464477540" = private constant [23 x i8] c"1.00000005960464477540\00"
@"0.1" = private constant [4 x i8] c"0.1\00"
@"-z" = private constant [3 x i8] c"-z\00"
@"%a %lx %lu\0A" = private constant [12 x i8] c"%a %lx %lu\0A\00"
@"%lx %ld %ld\0A" = private constant [13 x i8] c"%lx %ld %ld\0A\00"
@"%d %d\0A" = private constant [7 x i8] c"%d %d\0A\00"

declare ptr @__errno_location()
declare double @strtod(ptr, ptr)
declare i64 @strtol(ptr, ptr, i32)
declare i32 @printf(ptr, ...)
declare float @strtof(ptr, ptr)
declare x86_fp80 @strtold(ptr, ptr)
declare i64 @strtoul(ptr, ptr, i32)
declare i64 @div(i32, i32)
declare { i64, i64 } @ldiv(i64, i64)
declare i32 @rand()
declare void @srand(i32)
