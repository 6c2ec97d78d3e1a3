; What running a program on one thread cannot show: the ordering of atomics, and that vectors use NEON.
; RUN: llc -verify-machineinstrs -mtriple=aarch64-linux-gnu < %s | FileCheck %s

; CHECK-LABEL: ordered:
; CHECK: ldar [[VALUE:w[0-9]+]], [x0]
; CHECK: stlr [[VALUE]], [x1]
; CHECK: dmb ish
define void @ordered(ptr %from, ptr %to) {
  %value = load atomic i32, ptr %from acquire, align 4
  store atomic i32 %value, ptr %to release, align 4
  fence seq_cst
  ret void
}

; CHECK-LABEL: counted:
; CHECK: [[AGAIN:.Ltmp[0-9_]+]]:
; CHECK-NEXT: ldaxr
; CHECK-NEXT: add
; CHECK-NEXT: stlxr [[FAILED:w[0-9]+]]
; CHECK-NEXT: cbnz [[FAILED]], [[AGAIN]]
define i64 @counted(ptr %counter, i64 %step) {
  %old = atomicrmw add ptr %counter, i64 %step seq_cst
  ret i64 %old
}

; CHECK-LABEL: lanes:
; CHECK: mul v0.4s, v0.4s, v1.4s
define <4 x i32> @lanes(<4 x i32> %a, <4 x i32> %b) {
  %product = mul <4 x i32> %a, %b
  ret <4 x i32> %product
}
