; i386 has no addresses relative to the instruction, so position-independent code first finds out where it is.
; RUN: llc -verify-machineinstrs -mtriple=i686-linux-gnu < %s | FileCheck %s --check-prefix=STATIC
; RUN: llc -verify-machineinstrs -mtriple=i686-linux-gnu -relocation-model=pic < %s | FileCheck %s --check-prefix=PIC
; RUN: llc -verify-machineinstrs -mtriple=i386-apple-darwin < %s | FileCheck %s --check-prefix=DARWIN

@own = internal global i32 0
@foreign = external global i32

define void @copy() {
  %value = load i32, ptr @foreign
  store i32 %value, ptr @own
  ret void
}

; STATIC-NOT: call
; STATIC: movl foreign, [[VALUE:%e..]]
; STATIC-NEXT: movl [[VALUE]], own

; PIC: popl [[TABLE:%e..]]
; PIC: addl $_GLOBAL_OFFSET_TABLE_{{.*}}, [[TABLE]]
; PIC: movl foreign@GOT([[TABLE]]),
; PIC: own@GOTOFF([[TABLE]])

; DARWIN: call{{l?}} [[HERE:L.*]]
; DARWIN: popl [[BASE:%e..]]
; DARWIN: movl L_foreign$non_lazy_ptr-[[HERE]]([[BASE]]),
; DARWIN: _own-[[HERE]]([[BASE]])
; DARWIN: L_foreign$non_lazy_ptr:
; DARWIN-NEXT: .indirect_symbol _foreign
