; After __builtin_longjmp, the function that called __builtin_setjmp has its values, and its caller its registers.
; RUN: %if cc %{ llc -verify-machineinstrs -relocation-model=pic -O0 %s -o %t.s && cc %t.s -o %t -lm && %t | FileCheck --match-full-lines %s %}
; RUN: %if cc %{ llc -verify-machineinstrs -relocation-model=pic -O2 -filetype=obj %s -o %t.o && cc %t.o -o %t -lm && %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-i386 %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=i686-linux-gnu -O0 %s -o %t.s && i686-linux-gnu-gcc -static %t.s -o %t -lm && qemu-i386 %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-i386 %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=i686-linux-gnu -O2 -filetype=obj %s -o %t.o && i686-linux-gnu-gcc -static %t.o -o %t -lm && qemu-i386 %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-arm %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=armv7-linux-gnueabihf -O0 %s -o %t.s && arm-linux-gnueabihf-gcc -static %t.s -o %t -lm && qemu-arm %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-arm %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=armv7-linux-gnueabihf -O2 -filetype=obj %s -o %t.o && arm-linux-gnueabihf-gcc -static %t.o -o %t -lm && qemu-arm %t | FileCheck --match-full-lines %s %}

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

@buffer = global [5 x ptr] zeroinitializer
declare void @llvm.eh.sjlj.longjmp(ptr)

; Its values take the registers that a return would have restored.
define void @leave(i32 %a, i32 %b, i32 %c, i32 %d) noinline {
  call void @show32(i32 %a)
  call void @show32(i32 %b)
  %sum = add i32 %c, %d
  call void @show32(i32 %sum)
  call void @llvm.eh.sjlj.longjmp(ptr @buffer)
  unreachable
}

define void @catcher(i32 %kept) noinline {
  %frame = call ptr @llvm.frameaddress.p0(i32 0)
  store ptr %frame, ptr @buffer
  %stack = call ptr @llvm.stacksave.p0()
  store ptr %stack, ptr getelementptr (ptr, ptr @buffer, i32 2)
  %jumped = call i32 @llvm.eh.sjlj.setjmp(ptr @buffer)
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %first, label %second
first:
  call void @leave(i32 1, i32 2, i32 3, i32 4)
  ret void
second:
  call void @show32(i32 %kept)
  ret void
}

define i32 @main(i32 %argc) {
  %kept = add i32 %argc, 8
  call void @catcher(i32 %kept)
  call void @show32(i32 %argc)
  ret i32 0
}
; CHECK: 1
; CHECK-NEXT: 2
; CHECK-NEXT: 7
; CHECK-NEXT: 9
; CHECK-NEXT: 1
