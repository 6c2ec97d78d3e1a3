; An entry of a table that is only loaded by type goes if no load names it.
; RUN: opt -S -passes=globaldce %s | FileCheck %s --implicit-check-not=@never

; CHECK: @closed = internal constant [2 x ptr] [ptr null, ptr @called]
@closed = internal constant [2 x ptr] [ptr @never, ptr @called], !type !0, !vcall_visibility !1
; CHECK: @open = internal constant [2 x ptr] [ptr @maybe, ptr @called]
@open = internal constant [2 x ptr] [ptr @maybe, ptr @called], !type !0

define internal void @never() {
  ret void
}

define internal void @maybe() {
  ret void
}

define internal void @called() {
  ret void
}

define ptr @second_entry(i1 %c) {
  %table = select i1 %c, ptr @closed, ptr @open
  %pair = call { ptr, i1 } @llvm.type.checked.load(ptr %table, i32 8, metadata !"shape")
  %entry = extractvalue { ptr, i1 } %pair, 0
  ret ptr %entry
}

!llvm.module.flags = !{!2}
!0 = !{i64 0, !"shape"}
!1 = !{i64 2}
!2 = !{i32 1, !"Virtual Function Elim", i32 1}
