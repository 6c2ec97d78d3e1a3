; Phis that swap, rotate and outlive their loop must be copied as if at once.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [6 x i8] c"%lld\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define i64 @fibonacci(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %a = phi i64 [ 0, %entry ], [ %b, %loop ]
  %b = phi i64 [ 1, %entry ], [ %sum, %loop ]
  %sum = add i64 %a, %b
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret i64 %a
}

define i32 @rotate(i32 %n) {
entry:
  br label %loop
loop:
  %left = phi i32 [ %n, %entry ], [ %fewer, %loop ]
  %a = phi i32 [ 1, %entry ], [ %b, %loop ]
  %b = phi i32 [ 20, %entry ], [ %c, %loop ]
  %c = phi i32 [ 300, %entry ], [ %a, %loop ]
  %fewer = sub i32 %left, 1
  %more = icmp ne i32 %left, 0
  br i1 %more, label %loop, label %done
done:
  %twice = shl i32 %a, 1
  %result = sub i32 %twice, %c
  ret i32 %result
}

; A cycle with two entries.
define i32 @irreducible(i1 %side, i32 %n) {
entry:
  br i1 %side, label %halve, label %grow
halve:
  %x = phi i32 [ %n, %entry ], [ %grown, %grow ]
  %half = lshr i32 %x, 1
  %small = icmp ult i32 %half, 10
  br i1 %small, label %done, label %grow
grow:
  %y = phi i32 [ %n, %entry ], [ %half, %halve ]
  %grown = add i32 %y, 3
  br label %halve
done:
  ret i32 %x
}

define i32 @main() {
  %r1 = call i64 @fibonacci(i32 90)
  call void @show(i64 %r1)
  %r2 = call i32 @rotate(i32 0)
  %w2 = sext i32 %r2 to i64
  call void @show(i64 %w2)
  %r3 = call i32 @rotate(i32 4)
  %w3 = sext i32 %r3 to i64
  call void @show(i64 %w3)
  %r4 = call i32 @rotate(i32 5)
  %w4 = sext i32 %r4 to i64
  call void @show(i64 %w4)
  %r5 = call i32 @irreducible(i1 true, i32 1000)
  %w5 = sext i32 %r5 to i64
  call void @show(i64 %w5)
  %r6 = call i32 @irreducible(i1 false, i32 12345)
  %w6 = sext i32 %r6 to i64
  call void @show(i64 %w6)
  ret i32 0
}

; CHECK: 2880067194370816120
; CHECK-NEXT: -298
; CHECK-NEXT: 39
; CHECK-NEXT: 580
; CHECK-NEXT: 13
; CHECK-NEXT: 18
