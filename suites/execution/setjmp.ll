; Values that are not changed after setjmp are still there when it returns again, in registers or spilled.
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

@buffer = global [128 x i64] zeroinitializer, align 16
declare i32 @_setjmp(ptr) returns_twice
declare void @longjmp(ptr, i32)

define void @step(i32 %count) {
  %is_last = icmp eq i32 %count, 3
  br i1 %is_last, label %leave, label %stay
leave:
  call void @longjmp(ptr @buffer, i32 1)
  unreachable
stay:
  ret void
}

; The loop counts on copies of the arguments, more of them than there are registers.
define void @run(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h) {
entry:
  %again = call i32 @_setjmp(ptr @buffer)
  %first = icmp eq i32 %again, 0
  br i1 %first, label %loop, label %back
loop:
  %count = phi i32 [ 0, %entry ], [ %count.next, %loop ]
  %a.copy = phi i64 [ %a, %entry ], [ %a.next, %loop ]
  %b.copy = phi i64 [ %b, %entry ], [ %b.next, %loop ]
  %c.copy = phi i64 [ %c, %entry ], [ %c.next, %loop ]
  %d.copy = phi i64 [ %d, %entry ], [ %d.next, %loop ]
  %e.copy = phi i64 [ %e, %entry ], [ %e.next, %loop ]
  %f.copy = phi i64 [ %f, %entry ], [ %f.next, %loop ]
  %g.copy = phi i64 [ %g, %entry ], [ %g.next, %loop ]
  %h.copy = phi i64 [ %h, %entry ], [ %h.next, %loop ]
  %count.next = add i32 %count, 1
  %a.next = add i64 %a.copy, 100
  store volatile i64 %a.next, ptr @sink
  %b.next = add i64 %b.copy, 100
  store volatile i64 %b.next, ptr @sink
  %c.next = add i64 %c.copy, 100
  store volatile i64 %c.next, ptr @sink
  %d.next = add i64 %d.copy, 100
  store volatile i64 %d.next, ptr @sink
  %e.next = add i64 %e.copy, 100
  store volatile i64 %e.next, ptr @sink
  %f.next = add i64 %f.copy, 100
  store volatile i64 %f.next, ptr @sink
  %g.next = add i64 %g.copy, 100
  store volatile i64 %g.next, ptr @sink
  %h.next = add i64 %h.copy, 100
  store volatile i64 %h.next, ptr @sink
  call void @step(i32 %count)
  br label %loop
back:
  call void @show(i64 %a)
; CHECK: 1
  call void @show(i64 %b)
; CHECK-NEXT: 2
  call void @show(i64 %c)
; CHECK-NEXT: 3
  call void @show(i64 %d)
; CHECK-NEXT: 4
  call void @show(i64 %e)
; CHECK-NEXT: 5
  call void @show(i64 %f)
; CHECK-NEXT: 6
  call void @show(i64 %g)
; CHECK-NEXT: 7
  call void @show(i64 %h)
; CHECK-NEXT: 8
  ret void
}

@sink = global i64 0

define i32 @main() {
  call void @run(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8)
  ret i32 0
}
