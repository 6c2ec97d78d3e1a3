; Register, tied, memory and immediate constraints, and clobbers of registers that must be preserved.
; REQUIRES: qemu-arm
; RUN: llc -O0 -mtriple=arm-linux-gnueabihf %s -o %t.s && arm-linux-gnueabihf-gcc -static %t.s -o %t && qemu-arm %t | FileCheck %s
; RUN: llc -O2 -mtriple=arm-linux-gnueabihf %s -o %t.s && arm-linux-gnueabihf-gcc -static %t.s -o %t && qemu-arm %t | FileCheck %s
; CHECK: 42 100 3.0

@format = private constant [12 x i8] c"%d %d %.1f\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
  %cell = alloca i32
  store i32 100, ptr %cell
  %sum = call i32 asm "add $0, $0, $2", "=r,0,I"(i32 40, i32 2)
  %loaded = call i32 asm "mov r4, #0; ldr $0, $1", "=r,*m,~{r4},~{d9}"(ptr elementtype(i32) %cell)
  %root = call double asm "vsqrt.f64 ${0:P}, ${1:P}", "=w,w"(double 9.0)
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum, i32 %loaded, double %root)
  ret i32 0
}
