; What a call site hands on to inlined code, and the limits that flags set.
; RUN: opt -S -passes=inline -preserve-alignment-assumptions-during-inlining %s | FileCheck %s --check-prefixes=CHECK,TAKEN
; RUN: opt -S -passes=inline -inline-max-stacksize=8 %s | FileCheck %s --check-prefixes=CHECK,LEFT
; RUN: opt -S -passes=inline -inlinedefault-threshold=0 %s | FileCheck %s --check-prefixes=CHECK,LEFT
; RUN: opt -S -passes=inline -inline-cold-callsite-threshold=0 %s | FileCheck %s --check-prefixes=CHECK,LEFT

declare void @use(ptr)

define void @inner(ptr %p) alwaysinline {
  call void @use(ptr %p)
  ret void
}

; CHECK-LABEL: define {{.*}}@attributes(
; CHECK-NEXT: call void @use(ptr nonnull %p)
define void @attributes(ptr %p) {
  call void @inner(ptr nonnull %p)
  ret void
}

; CHECK-LABEL: define {{.*}}@other_bundle(
; CHECK-NEXT: call void @inner(
define void @other_bundle(ptr %p) {
  call void @inner(ptr %p) [ "unknown"(i32 10) ]
  ret void
}

define void @framed(ptr noundef align 32 %p) {
  %slot = alloca [4 x i32]
  call void @use(ptr %slot)
  call void @use(ptr %p)
  ret void
}

; CHECK-LABEL: define {{.*}}@seldom(
; TAKEN: call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 32) ]
; TAKEN-NOT: @framed
; LEFT: call void @framed(
define void @seldom(i1 %c, ptr %p) {
  br i1 %c, label %rare, label %exit, !prof !{!"branch_weights", i32 1, i32 999}
rare:
  call void @framed(ptr %p)
  br label %exit
exit:
  ret void
}
