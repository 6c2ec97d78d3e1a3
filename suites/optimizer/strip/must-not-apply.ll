; Names that linking needs stay.
; RUN: opt -S -passes=strip %s | FileCheck %s

; CHECK: @visible = global
; CHECK: @pinned = internal global
@visible = global i32 0
@pinned = internal global i32 0
@llvm.used = appending global [1 x ptr] [ptr @pinned], section "llvm.metadata"
