; Values as recurrences, with their flags, ranges and last values.
; RUN: opt -disable-output -passes='print<scalar-evolution>' %s 2>&1 | FileCheck %s

; CHECK-LABEL: @squares
; CHECK--> {0,+,1}<nuw><nsw><%loop> U: [0,10) S: [0,10) Exits: 9
; CHECK--> {0,+,1,+,2}<%loop> {{.*}} Exits: 81
define void @squares(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %square = mul i32 %i, %i
  %next = add i32 %i, 1
  %c = icmp ult i32 %next, 10
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @addresses
; CHECK--> {%p,+,8}<{{.*}}%loop>
define void @addresses(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr i64, ptr %p, i32 %i
  %next = add i32 %i, 1
  %c = icmp ult i32 %next, 10
  br i1 %c, label %loop, label %exit
exit:
  ret void
}

; CHECK-LABEL: @wraps
; CHECK--> (sext i32 {0,+,1}<%loop> to i64)
define void @wraps(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %wide = sext i32 %i to i64
  %next = add i32 %i, 1
  %c = icmp ne i32 %next, %n
  br i1 %c, label %loop, label %exit
exit:
  ret void
}
