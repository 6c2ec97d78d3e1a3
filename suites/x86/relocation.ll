; How each relocation model and object format reaches a symbol.
; RUN: llc -mtriple=x86_64-linux-gnu -relocation-model=static < %s | FileCheck %s --check-prefix=STATIC
; RUN: llc -mtriple=x86_64-linux-gnu -relocation-model=pic < %s | FileCheck %s --check-prefix=PIC
; RUN: llc -mtriple=x86_64-apple-darwin < %s | FileCheck %s --check-prefix=DARWIN

@own = internal global [8 x i32] zeroinitializer
@outside = external global i32
@per_thread = thread_local global i32 1

define i32 @symbols(i64 %index) {
  %place = getelementptr i32, ptr @own, i64 %index
  %a = load volatile i32, ptr %place
  %b = load volatile i32, ptr @outside
  %c = load volatile i32, ptr @per_thread
  %r = call i32 @elsewhere(i32 %a, i32 %b, i32 %c)
  ret i32 %r
}

declare i32 @elsewhere(i32, i32, i32)

; STATIC: movl own(,%rdi,4),
; STATIC: movl outside(%rip),
; STATIC: per_thread@TPOFF
; STATIC: call elsewhere{{$}}

; PIC: leaq own(%rip),
; PIC: movq outside@GOTPCREL(%rip),
; PIC: leaq per_thread@TLSGD(%rip), %rdi
; PIC: call elsewhere@PLT

; DARWIN: _symbols:
; DARWIN: leaq _own(%rip),
; DARWIN: movq _outside@GOTPCREL(%rip),
; DARWIN: movq _per_thread@TLVP(%rip), %rdi
; DARWIN: call _elsewhere{{$}}
; DARWIN: .zerofill __DATA,__bss,_own,32,4
; DARWIN: _per_thread$tlv$init:
; DARWIN: .quad __tlv_bootstrap
