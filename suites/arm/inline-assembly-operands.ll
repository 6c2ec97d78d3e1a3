; Ranges of immediates, modifiers, and a clobbered frame pointer.
; REQUIRES: qemu-arm
; DEFINE: %{run} = -mtriple=armv7-linux-gnueabihf %s -o %t.s && arm-linux-gnueabihf-gcc -static %t.s -o %t && \
; DEFINE:   qemu-arm %t | FileCheck --match-full-lines %s
; RUN: llc -O0 %{run}
; RUN: llc -O2 %{run}

@format = private constant [4 x i8] c"%d\0A\00"
@size = global i32 40
declare i32 @printf(ptr, ...)

define i32 @main() {
  %cell = alloca i32
  %bytes = load volatile i32, ptr @size
  %grown = alloca i8, i32 %bytes
  store volatile i32 5, ptr %cell
  %kept = call i32 asm sideeffect "mov r11, #0; ldr $0, [${1:m}]", "=r,*Q,~{r11},~{q4},~{s3}"(ptr elementtype(i32) %cell)
  %again = load volatile i32, ptr %cell
  call i32 (ptr, ...) @printf(ptr @format, i32 %again)
; CHECK: 5
  ; No instruction can hold the second constant.
  %sum = call i32 asm "add $0, $1, $2; add $0, $0, $3", "=&^Te,^To,Ir,Ir"(i32 %kept, i32 256, i32 74565)
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
; CHECK-NEXT: 74826
  %mixed = call i32 asm "movw $0, #${1:c}+${2:B}+${3:n}+${4:c}+${5:L}", "=r,J,K,L,M,j"(i32 4095, i32 -2, i32 -3, i32 64, i32 1000)
  call i32 (ptr, ...) @printf(ptr @format, i32 %mixed)
; CHECK-NEXT: 5163
  %loaded = call i32 asm "ldr $0, ${1:a}", "=r,{ip}"(ptr @size)
  call i32 (ptr, ...) @printf(ptr @format, i32 %loaded)
; CHECK-NEXT: 40
  %twice = call float asm "vadd.f32 $0, s4, $2", "=t,{s4},x"(float 1.5, float 1.5)
  %whole = fptosi float %twice to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %whole)
; CHECK-NEXT: 3
  ret i32 0
}
