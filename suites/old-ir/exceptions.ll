; The selector's list becomes the clauses of a landing pad, whose value reaches the queries through phis.
; RUN: opt -S %s | FileCheck %s

@int = external constant i8

declare void @work()
declare i32 @personality(...)
declare i8* @llvm.eh.exception()
declare i32 @llvm.eh.selector.i32(i8*, i8*, ...)

; CHECK: define i32 @guarded() personality ptr @personality
define i32 @guarded() {
  invoke void @work() to label %fine unwind label %handler
fine:
  ret i32 0
; CHECK:      handler:
; CHECK-NEXT:   [[PAD:%[0-9]+]] = landingpad { ptr, i32 }
; CHECK-NEXT:     cleanup
; CHECK-NEXT:     catch ptr @int
; CHECK-NEXT:   %object = extractvalue { ptr, i32 } [[PAD]], 0
; CHECK-NEXT:   %which = extractvalue { ptr, i32 } [[PAD]], 1
; CHECK:        resume { ptr, i32 } [[PAD]]
; CHECK-NOT:  llvm.eh
handler:
  %object = call i8* @llvm.eh.exception()
  %which = call i32 (i8*, i8*, ...)* @llvm.eh.selector.i32(i8* %object, i8* bitcast (i32 (...)* @personality to i8*), i8* @int, i32 0)
  br label %again
again:
  unwind
}
