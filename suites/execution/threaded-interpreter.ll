; An interpreter whose handlers all lead to one computed jump. At -O2 each handler gets a jump of its own.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}
; RUN: %llc-x86 -O2 < %s | grep 'jmpq.*\*' | count 4
; RUN: %llc-x86 -O0 < %s | grep 'jmpq.*\*' | count 1

@format = private constant [4 x i8] c"%d\0A\00"
@handlers = private constant [4 x ptr] [
  ptr blockaddress(@run, %add), ptr blockaddress(@run, %triple), ptr blockaddress(@run, %show), ptr blockaddress(@run, %stop)
]
@program = private constant [8 x i8] c"\00\01\02\00\00\01\02\03"
declare i32 @printf(ptr, ...)

define i32 @run(ptr %code) {
entry:
  br label %dispatch
add:
  %sum = add i32 %value, 5
  br label %dispatch
triple:
  %product = mul i32 %value, 3
  br label %dispatch
show:
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  br label %dispatch
stop:
  ret i32 %value
dispatch:
  %at = phi ptr [ %code, %entry ], [ %next, %add ], [ %next, %triple ], [ %next, %show ]
  %value = phi i32 [ 2, %entry ], [ %sum, %add ], [ %product, %triple ], [ %value, %show ]
  %operation = load i8, ptr %at
  %next = getelementptr i8, ptr %at, i32 1
  %slot = getelementptr ptr, ptr @handlers, i8 %operation
  %handler = load ptr, ptr %slot
  indirectbr ptr %handler, [label %add, label %triple, label %show, label %stop]
}

; CHECK:      21
; CHECK-NEXT: 93
; CHECK-NEXT: 93
define i32 @main() {
  %result = call i32 @run(ptr @program)
  call i32 (ptr, ...) @printf(ptr @format, i32 %result)
  ret i32 0
}
