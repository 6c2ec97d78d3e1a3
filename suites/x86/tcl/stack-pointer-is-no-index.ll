; RUN: llvm-as < %s | llc -march=x86-64 > %t
; RUN: grep {movq	%r.*, %rsp} %t
; RUN: not grep {,%rsp} %t
; The stack pointer can be the base of an address but never its index, even where it is the second term of the sum.

define i8 @peek(i32 %size, i64 %offset) {
entry:
	%block = alloca i8, i32 %size
	%address = ptrtoint i8* %block to i64
	%sum = add i64 %offset, %address
	%place = inttoptr i64 %sum to i8*
	%byte = volatile load i8* %place
	ret i8 %byte
}
