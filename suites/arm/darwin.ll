; Darwin's dialect: underscores, L labels, r7 as the frame pointer, and non-lazy pointers to what may be elsewhere.
; RUN: llc -mtriple=arm-apple-darwin9 < %s | FileCheck %s

@outside = external global i32

define i32 @caller() {
  %value = load i32, ptr @outside
  %r = call i32 @callee(i32 %value)
  ret i32 %r
}

declare i32 @callee(i32)

; CHECK:      .section __TEXT,__text,regular,pure_instructions
; CHECK:      _caller:
; CHECK-NEXT: push {r7, lr}
; CHECK-NEXT: mov r7, sp
; CHECK:      [[ANCHOR:LPC[0-9_]+]]:
; CHECK-NEXT: ldr r0, [pc, r0]
; CHECK:      bl _callee
; CHECK-NEXT: pop {r7, pc}
; CHECK:      .long L_outside$non_lazy_ptr-8-[[ANCHOR]]
; CHECK:      L_outside$non_lazy_ptr:
; CHECK-NEXT: .indirect_symbol _outside
; CHECK:      .subsections_via_symbols
