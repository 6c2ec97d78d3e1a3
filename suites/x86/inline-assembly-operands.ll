; Byte registers, classes, ranges of immediates, addresses, modifiers and bytes that are not text.
; REQUIRES: cc
; RUN: llc -O0 -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t | FileCheck --match-full-lines %s
; RUN: llc -O2 -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t | FileCheck --match-full-lines %s
; RUN: llc -O2 -frame-pointer=all %s -o %t.s && cc -no-pie %t.s -o %t && %t | FileCheck --match-full-lines %s

@format = private constant [6 x i8] c"%lld\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

@pair = internal global [2 x i64] [i64 11, i64 22]

define i32 @main() {
  %cell = alloca i64
  %bytes = call { i8, i8 } asm "movw $$0x0307, %ax", "={ah},={al}"()
  %high = extractvalue { i8, i8 } %bytes, 0
  %high.wide = zext i8 %high to i64
  call void @show(i64 %high.wide)
; CHECK: 3
  %joined = call i64 asm "movzwl %ax, ${0:k}", "=r,{ah},{al}"(i8 1, i8 -2)
  call void @show(i64 %joined)
; CHECK-NEXT: 510
  %stepped = call i8 asm "incb $0", "={ch},0,~{flags}"(i8 8)
  %stepped.wide = zext i8 %stepped to i64
  call void @show(i64 %stepped.wide)
; CHECK-NEXT: 9
  ; Of the class Q, only rdx and rbx are left.
  %second = call i32 asm "addb ${1:h}, ${2:h}; movzbl ${2:h}, $0; subb ${1:h}, ${2:h}", "={si},Q,Q,~{rax},~{rcx},~{flags}"(i32 512, i32 768)
  %second.wide = zext i32 %second to i64
  call void @show(i64 %second.wide)
; CHECK-NEXT: 5
  %port = call i64 asm "xorl %eax, %eax; movb $1, %al; addw $2, %ax", "=&{ax},N{dx},N{cx},~{flags}"(i8 -56, i16 1016)
  call void @show(i64 %port)
; CHECK-NEXT: 1216
  %large = call i64 asm "addq $2, $0; addq $3, $0; addq $4, $0", "=&r,0,er,Kr,Zr,~{flags}"(i64 1, i64 4294967296, i64 -3, i64 3)
  call void @show(i64 %large)
; CHECK-NEXT: 4294967297
  %limited = call i64 asm "movq $$${1:c}+${2:c}+${3:c}+${4:c}+${5:c}+${6:n}, $0", "=r,I,J,L,M,O,n"(i32 31, i32 63, i32 255, i32 3, i32 127, i32 9)
  call void @show(i64 %limited)
; CHECK-NEXT: 470
  %address = call ptr asm "movq $1, $0", "=r,ri"(ptr @pair)
  %first = call i64 asm "movq ${1:a}, $0", "=r,p"(ptr %address)
  call void @show(i64 %first)
; CHECK-NEXT: 11
  %upper = call i64 asm "movq ${1:H}, $0; addq ${2:c}(%rip), $0; addq ${3:a}, $0", "=&r,*m,s,r,~{flags}"(ptr elementtype(i64) @pair, ptr @pair, ptr @pair)
  call void @show(i64 %upper)
; CHECK-NEXT: 44
  call void asm "movq $1, $0", "=*r,m"(ptr elementtype(i64) %cell, i64 6)
  call void asm "xorl %ebp, %ebp; addq $$1, $0", "=*m,*m,~{rbp},~{flags}"(ptr elementtype(i64) %cell, ptr elementtype(i64) %cell)
  %kept = load i64, ptr %cell
  call void @show(i64 %kept)
; CHECK-NEXT: 7
  %lanes = call <2 x i64> asm "paddq %xmm0, $0", "=&x,0,^Yz"(<2 x i64> <i64 1, i64 2>, <2 x i64> <i64 3, i64 4>)
  %lane = extractelement <2 x i64> %lanes, i32 1
  call void @show(i64 %lane)
; CHECK-NEXT: 6
  %byte = call i64 asm "jmp ${:private}past${:uid} ${:comment} data follows\0A1: .ascii \22\E9\22\0A${:private}past${:uid}: $(movzbq 1b(%rip), $0$|ud2$)", "=r"()
  call void @show(i64 %byte)
; CHECK-NEXT: 233
  ret i32 0
}
