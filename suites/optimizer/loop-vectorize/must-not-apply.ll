; RUN: opt -passes=loop-vectorize -S %s | FileCheck %s
; CHECK: @carried(
; CHECK-NOT: vector.body

target triple = "x86_64-unknown-linux-gnu"

; Each round reads what the one before wrote.
define void @carried(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %next = add nuw i64 %i, 1
  %x = load i32, ptr %at
  %y = add i32 %x, 1
  %after = getelementptr inbounds i32, ptr %at, i64 1
  store i32 %y, ptr %after
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

; The partial sums are seen.
define void @prefix_sums(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 0, %entry ], [ %new, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %next = add nuw i64 %i, 1
  %x = load i32, ptr %at
  %new = add i32 %sum, %x
  store i32 %new, ptr %at
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

; Another order would round differently.
define void @float_sum(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %new, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %next = add nuw i64 %i, 1
  %x = load float, ptr %at
  %new = fadd float %sum, %x
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

; The accesses must stay as they are.
define void @volatile(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %next = add nuw i64 %i, 1
  %x = load i32, ptr %at
  %y = add i32 %x, 1
  store volatile i32 %y, ptr %at
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

; There are too few rounds.
define void @short(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %next = add nuw i64 %i, 1
  %x = load i32, ptr %at
  %y = add i32 %x, 1
  store i32 %y, ptr %at
  %more = icmp ult i64 %next, 8
  br i1 %more, label %loop, label %end
end:
  ret void
}

; The vector registers are not to be touched.
define void @kernel(ptr %p, i64 %n) "target-features"="-sse" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %next = add nuw i64 %i, 1
  %x = load i32, ptr %at
  %y = add i32 %x, 1
  store i32 %y, ptr %at
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

; The source asks for scalars.
define void @pragma(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds i32, ptr %p, i64 %i
  %next = add nuw i64 %i, 1
  %x = load i32, ptr %at
  %y = add i32 %x, 1
  store i32 %y, ptr %at
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end, !llvm.loop !0
end:
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 1}
