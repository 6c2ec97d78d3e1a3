; The lanes of a vector lie side by side, even if their type alone would be padded.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: opt -passes=instcombine %s | lli | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [10 x i8] c"%d %d %d\0A\00"
@lanes = global <4 x i24> zeroinitializer
@last = global ptr getelementptr (<4 x i24>, ptr @lanes, i32 0, i32 3)
@one = global i32 1
declare i32 @printf(ptr, ...)

define i32 @offset(ptr %lane) {
  %to = ptrtoint ptr %lane to i32
  %from = ptrtoint ptr @lanes to i32
  %offset = sub i32 %to, %from
  ret i32 %offset
}

; CHECK: 3 6 9
define i32 @main() {
  %index = load i32, ptr @one
  %second = getelementptr <4 x i24>, ptr @lanes, i32 0, i32 %index
  %third = getelementptr <4 x i24>, ptr @lanes, i32 0, i32 2
  %fourth = load ptr, ptr @last
  %a = call i32 @offset(ptr %second)
  %b = call i32 @offset(ptr %third)
  %c = call i32 @offset(ptr %fourth)
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c)
  ret i32 0
}
