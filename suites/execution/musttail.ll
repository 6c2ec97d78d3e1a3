; A musttail call passes on variable arguments, in registers and on the stack, and memory that is passed by value.
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [6 x i8] c"%llx\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define void @show32(i32 %value) {
  %wide = zext i32 %value to i64
  call void @show(i64 %wide)
  ret void
}

define void @clobber() noinline {
  call i32 (ptr, ...) @printf(ptr @nothing, i32 0, i32 0, i32 0, double 0.0)
  ret void
}

define i32 @thunk(ptr %text, ...) "thunk" {
  call void @clobber()
  %adjusted = getelementptr i8, ptr %text, i32 1
  %length = musttail call i32 (ptr, ...) @printf(ptr %adjusted, ...)
  ret i32 %length
}

define void @both(ptr byval([8 x i32]) %a, ptr byval([8 x i32]) %b) {
  %first = load i32, ptr %a
  %last.at = getelementptr i32, ptr %b, i32 7
  %last = load i32, ptr %last.at
  call void @show32(i32 %first)
  call void @show32(i32 %last)
  ret void
}

define void @swapped(ptr byval([8 x i32]) %a, ptr byval([8 x i32]) %b) {
  musttail call void @both(ptr byval([8 x i32]) %b, ptr byval([8 x i32]) %a)
  ret void
}

@nothing = constant [1 x i8] zeroinitializer
@many = constant [35 x i8] c"-%d %.1f %d %d %d %d %d %d %d %d \0A\00"
@ones = constant [8 x i32] [i32 1, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1, i32 17]
@twos = constant [8 x i32] [i32 2, i32 2, i32 2, i32 2, i32 2, i32 2, i32 2, i32 34]

define i32 @main() {
  call i32 (ptr, ...) @thunk(ptr @many, i32 1, double 2.5, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10)
; CHECK: 1 2.5 3 4 5 6 7 8 9 10
  call void @swapped(ptr byval([8 x i32]) @ones, ptr byval([8 x i32]) @twos)
; CHECK-NEXT: 2
; CHECK-NEXT: 11
  ret i32 0
}
