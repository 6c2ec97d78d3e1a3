; Where AAPCS64 and Darwin's variant of it put arguments.
; RUN: llc -verify-machineinstrs -mtriple=aarch64-linux-gnu < %s | FileCheck %s --check-prefixes=CHECK,LINUX
; RUN: llc -verify-machineinstrs -mtriple=arm64-apple-macosx < %s | FileCheck %s --check-prefixes=CHECK,DARWIN

; CHECK-LABEL: result_address:
; CHECK: str x0, [x8]
define void @result_address(ptr sret([4 x i64]) %result, i64 %first) {
  store i64 %first, ptr %result
  ret void
}

; LINUX-LABEL: even_pair:
; DARWIN-LABEL: _even_pair:
; LINUX: mov x0, x2
; DARWIN: mov x0, x1
define i64 @even_pair(i32 %first, i128 %wide) {
  %low = trunc i128 %wide to i64
  ret i64 %low
}

; CHECK-LABEL: on_the_stack:
; LINUX: ldr w0, [sp, #8]
; DARWIN: ldr w0, [sp, #4]
define i32 @on_the_stack([8 x i64] %registers, i32 %first, i32 %second) {
  ret i32 %second
}

; CHECK-LABEL: variable:
; LINUX: mov x1, #7
; DARWIN: str x{{[0-9]+}}, [sp]
; CHECK: bl {{_?}}takes_more
define void @variable() {
  call void (i32, ...) @takes_more(i32 1, i64 7)
  ret void
}

declare void @takes_more(i32, ...)
