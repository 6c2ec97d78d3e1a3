; Each broken function is reported, with the instructions concerned.
; RUN: not llvm-as -disable-output %s 2>&1 | FileCheck %s
; RUN: llvm-as -disable-verify -disable-output %s

; CHECK:      assembly parsed, but does not verify as correct!
; CHECK-NEXT: Instruction does not dominate all uses!
; CHECK-NEXT:   %late = add i32 1, 1
; CHECK-NEXT:   ret i32 %late
define i32 @dominance(i1 %c) {
  br i1 %c, label %side, label %end
side:
  %late = add i32 1, 1
  br label %end
end:
  ret i32 %late
}

; CHECK: PHINode should have one entry for each predecessor of its parent basic block!
define i32 @phi(i1 %c) {
entry:
  br i1 %c, label %end, label %end
end:
  %p = phi i32 [ 0, %entry ]
  ret i32 %p
}

; CHECK: Attribute 'zeroext' applied to incompatible type!
declare void @attribute(ptr zeroext)

; CHECK: Intrinsic has incorrect argument type!
; CHECK: immarg operand has non-immediate parameter
declare i32 @llvm.smax.i32(i32, i8)
define void @intrinsics(i1 %flag) {
  call i32 @llvm.smax.i32(i32 0, i8 0)
  call i32 @llvm.ctlz.i32(i32 0, i1 %flag)
  ret void
}

; CHECK: musttail call must precede a ret with an optional bitcast
define void @tail() {
  musttail call void @tail()
  unreachable
}

; CHECK: Intervals are overlapping
; CHECK: Did not see access type in access path!
define void @metadata(ptr %p) {
  load i8, ptr %p, !range !{i8 0, i8 5, i8 4, i8 9}
  load i8, ptr %p, !tbaa !{!0, !1, i64 0}
  ret void
}

; CHECK: Aliases cannot form a cycle
@round = alias i8, ptr @round

!0 = !{!"int", !2}
!1 = !{!"float", !2}
!2 = !{!"root"}
