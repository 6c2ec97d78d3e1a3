; More live values than registers, across a call and round a loop, in a frame beyond short offsets.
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

define i32 @churn(i32 %seed, i32 %rounds) {
entry:
  %padding = alloca [5000 x i32]
  %far = getelementptr i32, ptr %padding, i32 4999
  br label %loop
loop:
  %left = phi i32 [ %rounds, %entry ], [ %fewer, %loop ]
  %v0 = phi i32 [ %seed, %entry ], [ %n1, %loop ]
  %v1 = phi i32 [ 1, %entry ], [ %n2, %loop ]
  %v2 = phi i32 [ 2, %entry ], [ %n3, %loop ]
  %v3 = phi i32 [ 3, %entry ], [ %n4, %loop ]
  %v4 = phi i32 [ 4, %entry ], [ %n5, %loop ]
  %v5 = phi i32 [ 5, %entry ], [ %n6, %loop ]
  %v6 = phi i32 [ 6, %entry ], [ %n7, %loop ]
  %v7 = phi i32 [ 7, %entry ], [ %n8, %loop ]
  %v8 = phi i32 [ 8, %entry ], [ %n9, %loop ]
  %v9 = phi i32 [ 9, %entry ], [ %n10, %loop ]
  %v10 = phi i32 [ 10, %entry ], [ %n11, %loop ]
  %v11 = phi i32 [ 11, %entry ], [ %n12, %loop ]
  %v12 = phi i32 [ 12, %entry ], [ %n13, %loop ]
  %v13 = phi i32 [ 13, %entry ], [ %n14, %loop ]
  %v14 = phi i32 [ 14, %entry ], [ %n15, %loop ]
  %v15 = phi i32 [ 15, %entry ], [ %n16, %loop ]
  %v16 = phi i32 [ 16, %entry ], [ %n17, %loop ]
  %v17 = phi i32 [ 17, %entry ], [ %n18, %loop ]
  %v18 = phi i32 [ 18, %entry ], [ %n19, %loop ]
  %v19 = phi i32 [ 19, %entry ], [ %n0, %loop ]
  store volatile i32 %v3, ptr %far
  %outside = call i32 @mix(i32 %v0)
  %kept = load volatile i32, ptr %far
  %n0 = add i32 %v0, %outside
  %n1 = xor i32 %v1, %n0
  %n2 = sub i32 %v2, %n1
  %n3 = add i32 %v3, %n2
  %n4 = xor i32 %v4, %n3
  %n5 = sub i32 %v5, %n4
  %n6 = add i32 %v6, %n5
  %n7 = xor i32 %v7, %n6
  %n8 = sub i32 %v8, %n7
  %n9 = add i32 %v9, %kept
  %n10 = xor i32 %v10, %n9
  %n11 = sub i32 %v11, %n10
  %n12 = add i32 %v12, %n11
  %n13 = xor i32 %v13, %n12
  %n14 = sub i32 %v14, %n13
  %n15 = add i32 %v15, %n14
  %n16 = xor i32 %v16, %n15
  %n17 = sub i32 %v17, %n16
  %n18 = add i32 %v18, %n17
  %n19 = xor i32 %v19, %n18
  %fewer = sub i32 %left, 1
  %more = icmp ne i32 %fewer, 0
  br i1 %more, label %loop, label %done
done:
  %r = add i32 %n19, %n8
  ret i32 %r
}

define i32 @mix(i32 %a) {
  %r = mul i32 %a, 1103515245
  ret i32 %r
}

define i32 @main() {
  %r1 = call i32 @churn(i32 12345, i32 100)
  %w1 = sext i32 %r1 to i64
  call void @show(i64 %w1)
  ret i32 0
}

; CHECK: 288738321
