; Intrinsics and inline assembly may use the extensions that their function has.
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

@cell = global i32 5

define i32 @main(i32 %argc) "target-features"="+v8.1a" {
  %old = call i32 asm "ldadd ${1:w}, ${0:w}, [$2]", "=r,r,r,~{memory}"(i32 %argc, ptr @cell)
  %is_equal = call i32 asm "cmp ${1:w}, #5", "={@cceq},r"(i32 %old)
  call void @show32(i32 %is_equal)
; CHECK: 1
  %upper = call i64 asm "mov $0, ${1:H}", "=r,r"(i128 u0x70000000000000001)
  call void @show(i64 %upper)
; CHECK-NEXT: 7
  %crc = call i32 @llvm.aarch64.crc32b(i32 0, i32 %argc)
  call void @show32(i32 %crc)
; CHECK-NEXT: 77073096
  %sum = call i32 @llvm.aarch64.neon.saddv.i32.v16i8(<16 x i8> splat (i8 -1))
  call void @llvm.aarch64.hint(i32 1)
  call void @show32(i32 %sum)
; CHECK-NEXT: f0
  ret i32 0
}

declare i32 @llvm.aarch64.crc32b(i32, i32)
declare i32 @llvm.aarch64.neon.saddv.i32.v16i8(<16 x i8>)
declare void @llvm.aarch64.hint(i32)
