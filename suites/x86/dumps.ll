; -print-after-all shows each function after each step, and leaves the output as it is.
; RUN: llc %s -mtriple=x86_64-linux-gnu -o %t.quiet.s
; RUN: llc %s -mtriple=x86_64-linux-gnu -o %t.s -print-after-all 2>&1 | FileCheck %s --ignore-case
; RUN: diff %t.quiet.s %t.s

; CHECK: # mixed after lowering
; CHECK: xor
; CHECK: # mixed after selection
; CHECK: xor
; CHECK: # mixed after allocation
; CHECK: xor
; CHECK: # mixed after tidying
define i32 @mixed(i32 %a, i32 %b) {
  %r = xor i32 %a, %b
  ret i32 %r
}

; CHECK: # empty after lowering
define void @empty() {
  ret void
}
