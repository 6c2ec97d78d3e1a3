; glibc's tables of characters, which a negative char and EOF may index too, and the functions of the same names.
; RUN: lli %s | FileCheck %s --match-full-lines
; RUN: lli -mtriple=i686-linux-gnu %s | FileCheck %s --match-full-lines

; CHECK:      -128: 0000 128 128 0 128
; CHECK-NEXT: -1: 0000 -1 -1 0 -1
; CHECK-NEXT: 9: 2003 9 9 8192 9
; CHECK-NEXT: 11: 2002 11 11 8192 11
; CHECK-NEXT: 32: 6001 32 32 8192 32
; CHECK-NEXT: 33: c004 33 33 0 33
; CHECK-NEXT: 55: d808 55 55 0 55
; CHECK-NEXT: 70: d508 102 70 0 70
; CHECK-NEXT: 122: c608 122 90 0 90
; CHECK-NEXT: 255: 0000 255 255 0 255

define void @show(i32 %character) {
  %classes.place = call ptr @__ctype_b_loc()
  %classes.table = load ptr, ptr %classes.place
  %classes.entry = getelementptr i16, ptr %classes.table, i32 %character
  %classes.short = load i16, ptr %classes.entry
  %classes = zext i16 %classes.short to i32
  %lower.place = call ptr @__ctype_tolower_loc()
  %lower = call i32 @look_up(ptr %lower.place, i32 %character)
  %upper.place = call ptr @__ctype_toupper_loc()
  %upper = call i32 @look_up(ptr %upper.place, i32 %character)
  %space = call i32 @isspace(i32 %character)
  %called = call i32 @toupper(i32 %character)
  call i32 (ptr, ...) @printf(ptr @"%d: %04x %d %d %d %d\0A", i32 %character, i32 %classes, i32 %lower, i32 %upper, i32 %space, i32 %called)
  ret void
}

define i32 @look_up(ptr %place, i32 %character) {
  %table = load ptr, ptr %place
  %entry = getelementptr i32, ptr %table, i32 %character
  %value = load i32, ptr %entry
  ret i32 %value
}

define i32 @main() {
  call void @show(i32 -128)
  call void @show(i32 -1)
  call void @show(i32 9)
  call void @show(i32 11)
  call void @show(i32 32)
  call void @show(i32 33)
  call void @show(i32 55)
  call void @show(i32 70)
  call void @show(i32 122)
  call void @show(i32 255)
  ret i32 0
}

@"%d: %04x %d %d %d %d\0A" = private constant [22 x i8] c"%d: %04x %d %d %d %d\0A\00"

declare ptr @__ctype_b_loc()
declare ptr @__ctype_tolower_loc()
declare ptr @__ctype_toupper_loc()
declare i32 @isspace(i32)
declare i32 @toupper(i32)
declare i32 @printf(ptr, ...)
