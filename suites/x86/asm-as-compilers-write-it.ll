; Inline assembly in Intel syntax, with alternatives, flag outputs, pairs of registers, the x87, and jumps with outputs.
; RUN: %if cc %{ llc -verify-machineinstrs -relocation-model=pic -O0 %s -o %t.s && cc %t.s -o %t -lm && %t | FileCheck --match-full-lines %s %}
; RUN: %if cc %{ llc -verify-machineinstrs -relocation-model=pic -O2 -filetype=obj %s -o %t.o && cc %t.o -o %t -lm && %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-i386 %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=i686-linux-gnu -O0 %s -o %t.s && i686-linux-gnu-gcc -static %t.s -o %t -lm && qemu-i386 %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-i386 %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=i686-linux-gnu -O2 -filetype=obj %s -o %t.o && i686-linux-gnu-gcc -static %t.o -o %t -lm && qemu-i386 %t | FileCheck --match-full-lines %s %}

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

@cell = dso_local global i32 40

define void @intel(i32 %x) {
  %sum = call i32 asm inteldialect "lea ${0:k}, [${1:q} + $2]\0Aadd $0, dword ptr $3\0A$(bad$|inc $0$)", "=&r,r,i,*m,~{flags}"(i32 %x, i32 4, ptr elementtype(i32) @cell)
  call void @show32(i32 %sum)
  ret void
}
; CHECK: 2e

define void @alternatives(i32 %x) {
  %slot = alloca i32
  call void asm "incl $0", "=*imr,0,~{flags}"(ptr elementtype(i32) %slot, i32 %x)
  %once = load i32, ptr %slot
  call void asm "incl $0", "=*m,0,~{flags}"(ptr elementtype(i32) %slot, i32 %once)
  ; Memory cannot be added to memory, so both operands must take their second alternative or both their first.
  %twice = load i32, ptr %slot
  call void asm "addl $1, $0", "=*m|r,I|m,0|0,~{flags}"(ptr elementtype(i32) %slot, i32 %x, i32 %twice)
  %thrice = load i32, ptr %slot
  call void @show32(i32 %thrice)
  ; No register holds this.
  %array = alloca [40 x i8]
  call void asm sideeffect "", "*r|m,~{memory}"(ptr elementtype([40 x i8]) %array)
  %direct = call i32 asm "movl $$7, $0", "=m"()
  call void @show32(i32 %direct)
  ret void
}
; CHECK-NEXT: 4
; CHECK-NEXT: 7

define void @flags(i32 %x) {
  %all = call { i32, i8, i32, i8 } asm "addl $$0x7fffffff, $0", "=r,={@cco},={@ccc},={@ccnz},0"(i32 %x)
  %overflow = extractvalue { i32, i8, i32, i8 } %all, 1
  %carry = extractvalue { i32, i8, i32, i8 } %all, 2
  %nonzero = extractvalue { i32, i8, i32, i8 } %all, 3
  %both = add i8 %overflow, %nonzero
  %wide = zext i8 %both to i32
  call void @show32(i32 %wide)
  call void @show32(i32 %carry)
  ret void
}
; CHECK-NEXT: 2
; CHECK-NEXT: 0

define void @pairs(i64 %x) {
  %kept = call i64 asm "", "=r,0"(i64 %x)
  call void @show(i64 %kept)
  ret void
}
; CHECK-NEXT: 1122334455667788

define void @x87(double %x, double %y) {
  ; The first pops its second input, the second leaves one, and the third pushes an output.
  %product = call double asm "fmulp", "={st},0,{st(1)},~{st(1)}"(double %x, double %y)
  %sum = call double asm "fadd $2, $0", "=&{st},0,f"(double %product, double %y)
  %two = call { double, x86_fp80 } asm "fld1", "={st},={st(1)},0"(double %sum)
  %one = extractvalue { double, x86_fp80 } %two, 0
  %rest = extractvalue { double, x86_fp80 } %two, 1
  %a = fptosi double %one to i32
  %b = fptosi x86_fp80 %rest to i32
  %total = add i32 %a, %b
  call void @show32(i32 %total)
  ; The top of the stack is register 0 again only if nothing was left on it.
  %status = call i16 asm sideeffect "fnstsw $0", "={ax}"()
  %top = and i16 %status, 14336
  %top.wide = zext i16 %top to i32
  call void @show32(i32 %top.wide)
  ret void
}
; CHECK-NEXT: 15
; CHECK-NEXT: 0

define void @jumps(i32 %x) {
entry:
  %out = callbr i32 asm "leal 16($1), $0\0Acmpl $$1, $1\0Aje ${2:l}\0Ajb ${3:l}\0Aincl $0", "=&r,r,!i,!i,~{flags}"(i32 %x)
    to label %above [label %one, label %join]
above:
  br label %join
one:
  %doubled = shl i32 %out, 1
  br label %join
join:
  %result = phi i32 [ %out, %entry ], [ %out, %above ], [ %doubled, %one ]
  call void @show32(i32 %result)
  ret void
}
; CHECK-NEXT: 10
; CHECK-NEXT: 22
; CHECK-NEXT: 13

define i32 @main() {
  call void @intel(i32 1)
  call void @alternatives(i32 1)
  call void @flags(i32 1)
  call void @pairs(i64 u0x1122334455667788)
  call void @x87(double 3.0, double 5.0)
  call void @jumps(i32 0)
  call void @jumps(i32 1)
  call void @jumps(i32 2)
  ret i32 0
}
