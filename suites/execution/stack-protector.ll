; A write past a protected buffer ends the program at the function's return.
; DEFINE: %{overflows} = %t overflow 2>&1 | FileCheck %s
; RUN: %if cc %{ %llc-x86 %in-object && cc %t.o -o %t && %t && not --crash %{overflows} %}
; RUN: %if qemu-i386 %{ %llc-i386 %in-object && %cc-i386 %t.o -o %t && qemu-i386 %t && not --crash qemu-i386 %{overflows} %}
; RUN: %if qemu-arm %{ %llc-arm %in-object && %cc-arm %t.o -o %t && qemu-arm %t && not --crash qemu-arm %{overflows} %}
; RUN: %if qemu-aarch64 %{ %llc-aarch64 %in-object && %cc-aarch64 %t.o -o %t && qemu-aarch64 %t && not --crash qemu-aarch64 %{overflows} %}
; CHECK: stack smashing detected

define i32 @main(i32 %count) ssp {
  %buffer = alloca [16 x i8]
  %small = alloca i32
  store volatile i32 0, ptr %small
  %size = mul i32 %count, 16
  call void @llvm.memset.p0.i32(ptr %buffer, i8 65, i32 %size, i1 true)
  ret i32 0
}

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
