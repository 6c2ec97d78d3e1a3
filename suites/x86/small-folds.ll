; Small patterns that save an instruction or a register.
; RUN: llc -mtriple=i686-linux-gnu -verify-machineinstrs < %s | FileCheck %s
; RUN: llc -mtriple=i686-apple-darwin10.0.0d2 < %s | FileCheck %s --check-prefix=DARWIN

@own = thread_local global [2 x i32] zeroinitializer
@other = external thread_local global i32

; CHECK-LABEL: through_the_segment:
; CHECK: movl %gs:own@NTPOFF+4, %eax
define i32 @through_the_segment() nounwind {
  %second = getelementptr i8, ptr @own, i32 4
  %value = load i32, ptr %second
  ret i32 %value
}

; CHECK-LABEL: without_an_anchor:
; CHECK-NOT: call
; CHECK: addl other@INDNTPOFF,
define ptr @without_an_anchor() nounwind {
  ret ptr @other
}

; CHECK-LABEL: shifted_comparison:
; CHECK: cmpl $-7,
define i1 @shifted_comparison(i32 %x) nounwind {
  %sum = add i32 %x, 10
  %same = icmp eq i32 %sum, 3
  ret i1 %same
}

; CHECK-LABEL: sign_as_a_number:
; CHECK: notl
; CHECK-NEXT: shrl $31
define i32 @sign_as_a_number(i32 %x) nounwind {
  %positive = icmp sge i32 %x, 0
  %number = zext i1 %positive to i32
  ret i32 %number
}

; CHECK-LABEL: sign_of_a_difference:
; CHECK: subl
; CHECK-NEXT: j{{n?}}s
define i32 @sign_of_a_difference(i32 %x, i32 %y) nounwind {
  %difference = sub i32 %x, %y
  %negative = icmp slt i32 %difference, 0
  br i1 %negative, label %below, label %above
below:
  ret i32 %difference
above:
  ret i32 7
}

; CHECK-LABEL: positive_dividend:
; CHECK: xorl %edx, %edx
; CHECK-NEXT: idivl
define i32 @positive_dividend(i32 %x) nounwind {
  %rest = srem i32 100, %x
  ret i32 %rest
}

; CHECK-LABEL: unordered_or_greater:
; CHECK: ucomiss
; CHECK-NEXT: setae %
; CHECK-NOT: ucomiss
; CHECK: retl
define i1 @unordered_or_greater(float %x, float %y) nounwind {
  %unordered = fcmp uno float %y, %x
  %greater = fcmp ogt float %x, %y
  %either = or i1 %greater, %unordered
  ret i1 %either
}

; CHECK-LABEL: moves:
; CHECK: call memcpy
; CHECK: call memmove
; CHECK: call memset
; DARWIN: call ___bzero
define void @moves(ptr noalias %a, ptr noalias %b, ptr %c, ptr %d, i32 %size) nounwind {
  call void @llvm.memmove.p0.p0.i32(ptr %a, ptr %b, i32 %size, i1 false)
  call void @llvm.memmove.p0.p0.i32(ptr %c, ptr %d, i32 %size, i1 false)
  call void @llvm.memset.p0.i32(ptr %c, i8 0, i32 %size, i1 false)
  ret void
}
