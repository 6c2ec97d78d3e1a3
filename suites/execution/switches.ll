; Jump tables, sparse searches, ranges, and computed gotos with phis.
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

define i32 @classify(i64 %x) {
entry:
  switch i64 %x, label %done [
    i64 -9000000000, label %far
    i64 -2, label %even
    i64 -1, label %odd
    i64 0, label %even
    i64 1, label %odd
    i64 3, label %far
    i64 4, label %even
    i64 5, label %even
    i64 700, label %odd
    i64 9000000000, label %far
  ]
even:
  br label %done
odd:
  br label %done
far:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 2, %even ], [ 1, %odd ], [ 9, %far ]
  ret i32 %r
}

define i32 @letter(i8 %x) {
entry:
  %next = add i8 %x, 100
  switch i8 %next, label %done [ i8 40, label %a  i8 41, label %b  i8 43, label %a  i8 44, label %c  i8 46, label %b ]
a:
  br label %done
b:
  br label %done
c:
  br label %done
done:
  %r = phi i32 [ 0, %entry ], [ 1, %a ], [ 2, %b ], [ 3, %c ]
  ret i32 %r
}

@steps = private constant [3 x ptr] [ptr blockaddress(@machine, %double), ptr blockaddress(@machine, %bump), ptr blockaddress(@machine, %stop)]
@program = private constant [6 x i8] c"\01\00\00\01\00\02"

define i32 @machine(i32 %start) {
entry:
  br label %fetch
fetch:
  %pc = phi ptr [ @program, %entry ], [ %next, %double ], [ %next, %bump ]
  %value = phi i32 [ %start, %entry ], [ %doubled, %double ], [ %bumped, %bump ]
  %code = load i8, ptr %pc
  %next = getelementptr i8, ptr %pc, i32 1
  %place = getelementptr ptr, ptr @steps, i8 %code
  %step = load ptr, ptr %place
  indirectbr ptr %step, [label %double, label %bump, label %stop]
double:
  %doubled = shl i32 %value, 1
  br label %fetch
bump:
  %old = phi i32 [ %value, %fetch ]
  %bumped = add i32 %old, 1
  br label %fetch
stop:
  ret i32 %value
}

define i32 @main() {
  %r1 = call i32 @classify(i64 -9000000000)
  %w1 = sext i32 %r1 to i64
  call void @show(i64 %w1)
  %r2 = call i32 @classify(i64 -3)
  %w2 = sext i32 %r2 to i64
  call void @show(i64 %w2)
  %r3 = call i32 @classify(i64 -1)
  %w3 = sext i32 %r3 to i64
  call void @show(i64 %w3)
  %r4 = call i32 @classify(i64 2)
  %w4 = sext i32 %r4 to i64
  call void @show(i64 %w4)
  %r5 = call i32 @classify(i64 5)
  %w5 = sext i32 %r5 to i64
  call void @show(i64 %w5)
  %r6 = call i32 @classify(i64 700)
  %w6 = sext i32 %r6 to i64
  call void @show(i64 %w6)
  %r7 = call i32 @classify(i64 4294967296)
  %w7 = sext i32 %r7 to i64
  call void @show(i64 %w7)
  %r8 = call i32 @letter(i8 -60)
  %w8 = sext i32 %r8 to i64
  call void @show(i64 %w8)
  %r9 = call i32 @letter(i8 -58)
  %w9 = sext i32 %r9 to i64
  call void @show(i64 %w9)
  %r10 = call i32 @letter(i8 -56)
  %w10 = sext i32 %r10 to i64
  call void @show(i64 %w10)
  %r11 = call i32 @letter(i8 -54)
  %w11 = sext i32 %r11 to i64
  call void @show(i64 %w11)
  %r12 = call i32 @letter(i8 -53)
  %w12 = sext i32 %r12 to i64
  call void @show(i64 %w12)
  %r13 = call i32 @machine(i32 5)
  %w13 = sext i32 %r13 to i64
  call void @show(i64 %w13)
  ret i32 0
}

; CHECK: 9
; CHECK-NEXT: 0
; CHECK-NEXT: 1
; CHECK-NEXT: 0
; CHECK-NEXT: 2
; CHECK-NEXT: 1
; CHECK-NEXT: 0
; CHECK-NEXT: 1
; CHECK-NEXT: 0
; CHECK-NEXT: 3
; CHECK-NEXT: 2
; CHECK-NEXT: 0
; CHECK-NEXT: 50
