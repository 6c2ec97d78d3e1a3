; Inline assembly that declares the frame or base register clobbered does not break a function with a dynamic frame.
; REQUIRES: cc
; RUN: llc -O2 -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t
; RUN: llc -O0 -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t
target triple = "x86_64-linux-gnu"
@size = global i64 40
define i32 @main() {
  %fixed = alloca i32, align 64
  %n = load volatile i64, ptr @size
  %grown = alloca i8, i64 %n
  store volatile i32 5, ptr %fixed
  store volatile i8 5, ptr %grown
  call void asm sideeffect "xorl %ebx, %ebx", "~{rbx},~{flags}"()
  call void asm sideeffect "xorl %ebp, %ebp", "~{rbp},~{flags}"()
  %a = load volatile i32, ptr %fixed
  %b = load volatile i8, ptr %grown
  %c = zext i8 %b to i32
  %status = sub i32 %a, %c
  ret i32 %status
}
