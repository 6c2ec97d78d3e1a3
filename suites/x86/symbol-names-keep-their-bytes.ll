; A symbol's name reaches the object file byte for byte, with quotes, spaces and bytes that are not UTF-8.
; REQUIRES: cc
; RUN: llc -relocation-model=pic %s -o %t.s && cc -c %t.s -o %t.o
; RUN: nm %t.o > %t.names
; RUN: grep -a -q -F 'T say "hi" now' %t.names
; RUN: grep -a -q 'T rax$' %t.names
; RUN: printf 'D caf\351\n' > %t.wanted
; RUN: grep -a -q -F -f %t.wanted %t.names
@"caf\E9" = global i32 1
define i32 @rax() {
  %v = load i32, ptr @"caf\E9"
  ret i32 %v
}
define i32 @"say \22hi\22 now"() {
  %r = call i32 @rax()
  ret i32 %r
}
