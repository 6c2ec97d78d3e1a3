; RUN: opt -passes=loop-vectorize -S %s | FileCheck %s
; A second run leaves both loops alone.
; RUN: opt -passes=loop-vectorize,loop-vectorize -S %s | grep -c 'load <' | grep -x 2

target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: @may_overlap(
; CHECK: icmp uge i64 %{{.*}}, 15
; CHECK: br i1 %{{.*}}, label %vector.body, label %scalar.start
; CHECK: load <4 x float>
; CHECK: fmul <4 x float>
; CHECK: store <4 x float>
; CHECK: store float
define void @may_overlap(ptr %to, ptr %from, float %factor, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %source = getelementptr inbounds float, ptr %from, i64 %i
  %x = load float, ptr %source
  %y = fmul float %x, %factor
  %target = getelementptr inbounds float, ptr %to, i64 %i
  store float %y, ptr %target
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %end
end:
  ret void
}

; A lane's sum may wrap where the whole does not.
; CHECK-LABEL: @sum(
; CHECK: sext <8 x i8> %{{.*}} to <8 x i32>
; CHECK-NEXT: add <8 x i32>
; CHECK: @llvm.vector.reduce.add.v8i32
; CHECK: add nsw i32
define i32 @sum(ptr %from, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %from, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 5, %entry ], [ %new, %loop ]
  %x = load i8, ptr %at
  %wide = sext i8 %x to i32
  %new = add nsw i32 %sum, %wide
  %next = getelementptr inbounds i8, ptr %at, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %out, label %loop
out:
  ret i32 %new
}
