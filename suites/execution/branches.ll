; Branches on two joined comparisons, and computed jumps that carry phis, from one place and from two.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)

define i32 @joined(i64 %x, i32 %y) noinline {
entry:
  %large = icmp sgt i64 %x, 4294967296
  %odd = icmp eq i32 %y, 1
  %both = and i1 %large, %odd
  br i1 %both, label %end, label %next
next:
  %negative = icmp slt i64 %x, 0
  %two = icmp eq i32 %y, 2
  %either = select i1 %negative, i1 true, i1 %two
  br i1 %either, label %end, label %neither
neither:
  br label %end
end:
  %result = phi i32 [ 1, %entry ], [ %y, %next ], [ 9, %neither ]
  ret i32 %result
}

define i32 @one_dispatch(i32 %n) noinline {
entry:
  br label %dispatch
dispatch:
  %left = phi i32 [ %n, %entry ], [ %less, %step ], [ 0, %double ]
  %sum = phi i32 [ 0, %entry ], [ %more, %step ], [ %twice, %double ]
  %is.last = icmp eq i32 %left, 1
  %is.done = icmp eq i32 %left, 0
  %busy = select i1 %is.last, ptr blockaddress(@one_dispatch, %double), ptr blockaddress(@one_dispatch, %step)
  %where = select i1 %is.done, ptr blockaddress(@one_dispatch, %end), ptr %busy
  indirectbr ptr %where, [label %step, label %double, label %end]
step:
  %term = phi i32 [ %left, %dispatch ]
  %more = add i32 %sum, %term
  %less = sub i32 %left, 1
  br label %dispatch
double:
  %twice = shl i32 %sum, 1
  %is.large = icmp ugt i32 %twice, 100
  br i1 %is.large, label %end, label %dispatch
end:
  %result = phi i32 [ %sum, %dispatch ], [ -1, %double ]
  ret i32 %result
}

define i32 @two_dispatches(i1 %at.once) noinline {
entry:
  %where = select i1 %at.once, ptr blockaddress(@two_dispatches, %end), ptr blockaddress(@two_dispatches, %again)
  indirectbr ptr %where, [label %again, label %end]
again:
  indirectbr ptr blockaddress(@two_dispatches, %end), [label %end]
end:
  %result = phi i32 [ 3, %entry ], [ 4, %again ]
  ret i32 %result
}

define void @show(i32 %number) {
  call i32 (ptr, ...) @printf(ptr @format, i32 %number)
  ret void
}

define i32 @main() {
; CHECK: 1
  %r1 = call i32 @joined(i64 4294967297, i32 1)
  call void @show(i32 %r1)
; CHECK-NEXT: 9
  %r2 = call i32 @joined(i64 4294967296, i32 1)
  call void @show(i32 %r2)
; CHECK-NEXT: 2
  %r3 = call i32 @joined(i64 4294967297, i32 2)
  call void @show(i32 %r3)
; CHECK-NEXT: 7
  %r4 = call i32 @joined(i64 -1, i32 7)
  call void @show(i32 %r4)
; CHECK-NEXT: 18
  %r5 = call i32 @one_dispatch(i32 4)
  call void @show(i32 %r5)
; CHECK-NEXT: -1
  %r6 = call i32 @one_dispatch(i32 20)
  call void @show(i32 %r6)
; CHECK-NEXT: 3
  %r7 = call i32 @two_dispatches(i1 true)
  call void @show(i32 %r7)
; CHECK-NEXT: 4
  %r8 = call i32 @two_dispatches(i1 false)
  call void @show(i32 %r8)
  ret i32 0
}
