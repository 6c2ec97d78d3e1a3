; Control flow that may not end, or that an exception passes through.
; RUN: opt -passes=loop-deletion -S %s | FileCheck %s --check-prefix=LOOP
; RUN: opt -passes=simplifycfg -S %s | FileCheck %s --check-prefix=CFG

; The count of the outer loop does not bound a cycle with two entries inside it.
; LOOP-LABEL: @irreducible(
; LOOP: right:
define void @irreducible(i1 %c, i1 %stay) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  br i1 %c, label %left, label %right
left:
  br i1 %stay, label %right, label %latch
right:
  br label %left
latch:
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Of two back edges, only one is that of a loop that must end.
; LOOP-LABEL: @two_back_edges(
; LOOP: br i1 %spins
define void @two_back_edges(i1 %spins, i1 %again) {
entry:
  br label %head
head:
  br i1 %spins, label %head, label %tail
tail:
  br i1 %again, label %head, label %done, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.mustprogress"}}

@_ZTIi = external constant ptr
declare i32 @personality(...)
declare void @throws()

; CFG-LABEL: @other_exceptions_pass(
; CFG: call void @throws(){{$}}
define void @other_exceptions_pass() personality ptr @personality {
  invoke void @throws() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr @_ZTIi
  unreachable
done:
  ret void
}
