; How code reaches variables.
; RUN: llc -verify-machineinstrs -mtriple=aarch64-linux-gnu -relocation-model=pic < %s | FileCheck %s --check-prefixes=CHECK,LINUX
; RUN: llc -verify-machineinstrs -mtriple=arm64-apple-macosx < %s | FileCheck %s --check-prefixes=CHECK,DARWIN

@own = internal global i32 0
@foreign = external global i32
@per_thread = external thread_local global i32

; CHECK-LABEL: near:
; LINUX: adrp x0, own
; LINUX-NEXT: add x0, x0, :lo12:own
; DARWIN: adrp x0, _own@PAGE
; DARWIN-NEXT: add x0, x0, _own@PAGEOFF
define ptr @near() {
  ret ptr @own
}

; CHECK-LABEL: far:
; LINUX: adrp x0, :got:foreign
; LINUX-NEXT: ldr x0, [x0, :got_lo12:foreign]
; DARWIN: adrp x0, _foreign@GOTPAGE
; DARWIN-NEXT: ldr x0, [x0, _foreign@GOTPAGEOFF]
define ptr @far() {
  ret ptr @foreign
}

; CHECK-LABEL: in_thread:
; LINUX: adrp x0, :tlsdesc:per_thread
; LINUX: .tlsdesccall per_thread
; LINUX-NEXT: blr x1
; DARWIN: adrp x0, _per_thread@TLVPPAGE
; DARWIN: blr
define ptr @in_thread() {
  %address = call ptr @llvm.threadlocal.address.p0(ptr @per_thread)
  ret ptr %address
}
