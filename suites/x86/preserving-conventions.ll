; Values outlast calls that preserve more registers than C's, and calls that preserve none.
; RUN: %if cc %{ llc -verify-machineinstrs -relocation-model=pic -O0 %s -o %t.s && cc %t.s -o %t -lm && %t | FileCheck --match-full-lines %s %}
; RUN: %if cc %{ llc -verify-machineinstrs -relocation-model=pic -O2 -filetype=obj %s -o %t.o && cc %t.o -o %t -lm && %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-aarch64 %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=aarch64-linux-gnu -O0 %s -o %t.s && aarch64-linux-gnu-gcc -static %t.s -o %t -lm && qemu-aarch64 %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-aarch64 %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=aarch64-linux-gnu -O2 -filetype=obj %s -o %t.o && aarch64-linux-gnu-gcc -static %t.o -o %t -lm && qemu-aarch64 %t | FileCheck --match-full-lines %s %}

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

define preserve_mostcc i64 @most(i64 %x) noinline {
  call void @show(i64 %x)
  %y = add i64 %x, 1
  ret i64 %y
}

define preserve_nonecc i64 @none(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %left) noinline {
  %is_last = icmp eq i64 %left, 0
  br i1 %is_last, label %done, label %again
again:
  %less = sub i64 %left, 1
  %turned = musttail call preserve_nonecc i64 @none(i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %a, i64 %less)
  ret i64 %turned
done:
  ret i64 %a
}

define i64 @busy(i64 %x) noinline {
  %a = mul i64 %x, 3
  %b = mul i64 %x, 5
  %c = mul i64 %x, 7
  %d = mul i64 %x, 11
  %e = mul i64 %x, 13
  %f = mul i64 %x, 17
  %g = mul i64 %x, 19
  %m = call preserve_mostcc i64 @most(i64 %x)
  %n = call preserve_nonecc i64 @none(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 7000002)
  %s1 = add i64 %a, %b
  %s2 = add i64 %s1, %m
  %s3 = add i64 %s2, %n
  %s4 = add i64 %s3, %x
  ret i64 %s4
}

define i32 @main(i32 %argc) {
  %x = zext i32 %argc to i64
  %total = call i64 @busy(i64 %x)
  call void @show(i64 %total)
  call void @show(i64 %x)
  ret i32 0
}
; CHECK: 1
; CHECK-NEXT: 12
; CHECK-NEXT: 1
