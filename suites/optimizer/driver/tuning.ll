; Each flag that tunes a pass changes what it does.
; RUN: opt -S -passes=inline %s | not grep 'call i32 @small'
; RUN: opt -S -passes=inline -inline-threshold=0 %s | grep 'call i32 @small'
; RUN: opt -S -passes=loop-unroll-full %s | not grep '%%i = phi'
; RUN: opt -S -passes=loop-unroll-full -unroll-threshold=1 %s | grep '%%i = phi'
; RUN: opt -S -passes=instcombine %s | not grep 'call i32 @abs'
; RUN: opt -S -passes=instcombine -disable-simplify-libcalls %s | grep 'call i32 @abs'
; RUN: opt -S -passes=gvn %s | grep 'ret i32 77'
; RUN: opt -S -passes=gvn -disable-basic-aa -aa-pipeline=default %s | grep 'ret i32 77'
; RUN: opt -S -passes=gvn -aa-pipeline=basic-aa,scoped-noalias-aa %s | not grep 'ret i32 77'
; RUN: opt -S -passes=gvn -enable-tbaa=false %s | not grep 'ret i32 77'
; RUN: opt -S -passes=gvn %s | grep '%%.pre = mul'
; RUN: opt -S -passes=gvn -enable-pre=false %s | not grep '%%.pre = mul'
; RUN: opt -S -passes=gvn %s | grep 'again.pre ='
; RUN: opt -S -passes=gvn -enable-load-pre=false %s | not grep 'again.pre ='
; RUN: opt -S -passes=simplifycfg %s | grep 'call void @same' | count 2
; RUN: opt -S -passes=simplifycfg -hoist-common-insts %s | grep 'call void @same' | count 1
; RUN: opt -S -passes=simplifycfg %s | grep 'call void @last' | count 2
; RUN: opt -S -passes=simplifycfg -sink-common-insts %s | grep 'call void @last' | count 1
; RUN: opt -S -passes=adce %s | grep 'br i1 %%spins'
; RUN: opt -S -passes=adce -adce-remove-loops %s | not grep 'br i1 %%spins'
; RUN: opt -S -Os %s | grep 'ret i32 77'
; RUN: opt -S -Oz %s | grep 'ret i32 77'
; RUN: opt -S -discard-value-names %s | not grep product
; RUN: opt -S -mtriple=armv7-linux-gnueabi %s | grep 'target datalayout = "e-m:e-p:32:32'
; RUN: opt -S -data-layout=E %s | grep 'target datalayout = "E"'
; RUN: opt -passes=aa-eval -print-may-aliases -disable-output %s 2>&1 | grep 'MayAlias:'
; RUN: opt -passes=aa-eval -print-no-aliases -print-must-aliases -disable-output %s 2>&1 | not grep 'MayAlias:'

declare i32 @abs(i32)
declare void @same()
declare void @last() memory(inaccessiblemem: readwrite)
declare void @other(i32)

define i32 @small(i32 %x) {
  call void @other(i32 %x)
  call void @other(i32 %x)
  ret i32 %x
}

define i32 @calls(i32 %x) {
  %a = call i32 @small(i32 %x)
  %b = call i32 @abs(i32 %a)
  ret i32 %b
}

define void @counts(i1 %spins) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @other(i32 %i)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 3
  br i1 %more, label %loop, label %idle
idle:
  br i1 %spins, label %idle, label %done
done:
  ret void
}

define i32 @typed(ptr %p, ptr %q) {
  store i32 77, ptr %p, !tbaa !3
  store i32 0, ptr %q, !tbaa !4
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

define i32 @partial(i1 %c, i32 %x, ptr %p) {
  br i1 %c, label %then, label %else
then:
  call void @same()
  %first = mul i32 %x, %x
  call void @other(i32 %first)
  call void @last()
  br label %join
else:
  call void @same()
  store i32 0, ptr %p
  call void @last()
  br label %join
join:
  %product = mul i32 %x, %x
  %again = load i32, ptr %p
  %sum = add i32 %product, %again
  ret i32 %sum
}

!0 = !{!"root"}
!1 = !{!"first", !0, i64 0}
!2 = !{!"second", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
