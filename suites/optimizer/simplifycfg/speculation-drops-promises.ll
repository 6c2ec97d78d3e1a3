; The first load promises a good pointer only where it stands, so the second cannot go with it before the branch.
; RUN: opt -S -passes=simplifycfg %s | FileCheck %s

; CHECK: br i1 %wanted
; CHECK: load i32
define i32 @follow(i1 %wanted, ptr align 8 dereferenceable(8) %cell) {
entry:
  br i1 %wanted, label %read, label %done
read:
  %pointer = load ptr, ptr %cell, !dereferenceable !{i64 4}, !align !{i64 4}
  %value = load i32, ptr %pointer
  br label %done
done:
  %result = phi i32 [ %value, %read ], [ -1, %entry ]
  ret i32 %result
}
