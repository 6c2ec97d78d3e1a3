; What -O2 folds and fuses.
; RUN: llc -march=x86-64 < %s | FileCheck %s

define i32 @addressing(ptr %base, i64 %index, i32 %x) nounwind {
; CHECK-LABEL: addressing:
; CHECK: addl 12(%rdi,%rsi,4), %e
  %place = getelementptr [4 x i32], ptr %base, i64 0, i64 %index
  %later = getelementptr i32, ptr %place, i64 3
  %value = load i32, ptr %later
  %r = add i32 %x, %value
  ret i32 %r
}

define void @in_place(ptr %place) nounwind {
; CHECK-LABEL: in_place:
; CHECK-NEXT: orw $64, (%rdi)
; CHECK-NEXT: retq
  %old = load i16, ptr %place
  %new = or i16 %old, 64
  store i16 %new, ptr %place
  ret void
}

define i64 @three_terms(i64 %a, i64 %b) nounwind {
; CHECK-LABEL: three_terms:
; CHECK-NEXT: leaq 5(%rdi,%rsi,8), %rax
  %scaled = shl i64 %b, 3
  %sum = add i64 %a, %scaled
  %r = add i64 %sum, 5
  ret i64 %r
}

define i32 @larger(i32 %a, i32 %b) nounwind {
; CHECK-LABEL: larger:
; CHECK-NEXT: cmpl %esi, %edi
; CHECK-NEXT: cmov
  %above = icmp ugt i32 %a, %b
  %r = select i1 %above, i32 %a, i32 %b
  ret i32 %r
}

define i32 @tenth(i32 %a) nounwind {
; CHECK-LABEL: tenth:
; CHECK-NOT: div
; CHECK: imulq
; CHECK-NEXT: shrq $35
  %r = udiv i32 %a, 10
  ret i32 %r
}

; The loop needs no copy, no separate test and one branch.
define i64 @sum(ptr %items, i64 %count) nounwind {
; CHECK-LABEL: sum:
; CHECK: [[LOOP:.LBB[0-9_]+]]:
; CHECK-NEXT: addq -8(%rdi,%rsi,8), %rax
; CHECK-NEXT: decq %rsi
; CHECK-NEXT: jne [[LOOP]]
entry:
  br label %loop
loop:
  %left = phi i64 [ %count, %entry ], [ %fewer, %loop ]
  %total = phi i64 [ 0, %entry ], [ %more, %loop ]
  %end = getelementptr i64, ptr %items, i64 %left
  %place = getelementptr i64, ptr %end, i64 -1
  %item = load i64, ptr %place
  %more = add i64 %total, %item
  %fewer = add i64 %left, -1
  %again = icmp ne i64 %fewer, 0
  br i1 %again, label %loop, label %done
done:
  ret i64 %more
}

define i128 @carry(i128 %a, i128 %b) nounwind {
; CHECK-LABEL: carry:
; CHECK: addq
; CHECK-NEXT: adcq
  %r = add i128 %a, %b
  ret i128 %r
}

define <4 x float> @packed(<4 x float> %a, ptr %aligned) nounwind {
; CHECK-LABEL: packed:
; CHECK-NEXT: mulps (%rdi), %xmm0
  %b = load <4 x float>, ptr %aligned, align 16
  %r = fmul <4 x float> %a, %b
  ret <4 x float> %r
}

define i32 @tail(i32 %a) nounwind {
; CHECK-LABEL: tail:
; CHECK-NEXT: jmp tenth
  %r = tail call i32 @tenth(i32 %a)
  ret i32 %r
}
