; With `gnueabi`, floats travel in core registers, a double in an even pair. Darwin's APCS aligns nothing, and may
; split a double between r3 and the stack.
; RUN: llc -mtriple=arm-linux-gnueabi < %s | FileCheck %s --check-prefix=SOFT
; RUN: llc -mtriple=arm-linux-gnueabihf < %s | FileCheck %s --check-prefix=HARD
; RUN: llc -mtriple=arm-linux-gnueabi -float-abi=hard < %s | FileCheck %s --check-prefix=HARD
; RUN: llc -mtriple=arm-apple-darwin9 < %s | FileCheck %s --check-prefix=APCS

define double @second(i32 %a, double %b) {
; SOFT-LABEL: second:
; SOFT: vmov [[D:d[0-9]+]], r2, r3
; SOFT: vneg.f64
; SOFT: vmov r0, s
; HARD-LABEL: second:
; HARD-NOT: vmov
; HARD: vneg.f64 d0, d0
; APCS-LABEL: _second:
; APCS: vmov {{d[0-9]+}}, r1, r2
  %r = fneg double %b
  ret double %r
}

define i64 @split(i32 %a, i32 %b, i32 %c, i64 %d) {
; SOFT-LABEL: split:
; SOFT-DAG: ldr r0, [sp]
; SOFT-DAG: ldr r1, [sp, #4]
; APCS-LABEL: _split:
; APCS-DAG: mov r0, r3
; APCS-DAG: ldr r1, [sp]
  ret i64 %d
}

define float @fills_the_gap(float %a, double %b, float %c) {
; HARD-LABEL: fills_the_gap:
; HARD: vmov s0, s1
  ret float %c
}
