; Where the conventions of i386 put arguments and results, and who takes them off the stack.
; RUN: llc -verify-machineinstrs -mtriple=i686-linux-gnu < %s | FileCheck %s
; RUN: llc -verify-machineinstrs -mtriple=i386-apple-darwin < %s | FileCheck %s

; CHECK-LABEL: standard:
; CHECK: movl 8(%esp), %eax
; CHECK-NEXT: retl $8
define x86_stdcallcc i32 @standard(i32 %a, i32 %b) {
  ret i32 %b
}

; CHECK-LABEL: fast:
; CHECK: movl %edx, %eax
; CHECK-NEXT: retl $4
define x86_fastcallcc i32 @fast(i32 inreg %a, i32 inreg %b, i32 %c) {
  ret i32 %b
}

; CHECK-LABEL: in_registers:
; CHECK: movl %ecx, %eax
; CHECK-NEXT: retl{{$}}
define i32 @in_registers(i32 inreg %a, i32 inreg %b, i32 inreg %c) {
  ret i32 %c
}

; CHECK-LABEL: result_address:
; CHECK: movl 4(%esp), %eax
; CHECK: retl $4
define void @result_address(ptr sret([4 x i32]) %result) {
  store i32 1, ptr %result
  ret void
}

; CHECK-LABEL: on_the_x87:
; CHECK: fldl
; CHECK: retl
define double @on_the_x87(double %a) {
  ret double %a
}
