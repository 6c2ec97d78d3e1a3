; Register, tied, fixed, memory and immediate constraints, early clobbers, modifiers and jumps out.
; REQUIRES: cc
; RUN: llc -O0 -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t | FileCheck %s
; RUN: llc -O2 -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t | FileCheck %s
; CHECK: 42 14 2 107 1 3.0

@format = private constant [21 x i8] c"%d %d %d %d %d %.1f\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  %cell = alloca i32
  store i32 100, ptr %cell
  %sum = call i32 asm "addl $2, $0", "=r,0,ri,~{flags}"(i32 40, i32 2)
  %both = call { i32, i32 } asm "divl $4", "={ax},={dx},0,1,r"(i32 100, i32 0, i32 7)
  %quotient = extractvalue { i32, i32 } %both, 0
  %rest = extractvalue { i32, i32 } %both, 1
  call void asm sideeffect "addb ${1:b}, $0; xorl %ebx, %ebx", "=*m,q,*m,~{rbx}"(ptr elementtype(i32) %cell, i32 7, ptr elementtype(i32) %cell)
  %stored = load i32, ptr %cell
  %early = call i32 asm "movl $$${2:c}, $0; subl $1, $0", "=&r,r,i"(i32 %sum, i32 43)
  %root = call double asm "sqrtsd $1, $0", "=x,x"(double 9.0)
  callbr void asm "testl $0, $0; jne ${1:l}", "r,!i"(i32 %early) to label %wrong [label %right]
wrong:
  ret i32 1
right:
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum, i32 %quotient, i32 %rest, i32 %stored, i32 %early, double %root)
  ret i32 0
}
