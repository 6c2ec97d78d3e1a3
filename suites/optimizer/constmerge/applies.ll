; Equal constants become one, with the greater alignment, and so do those that point to them.
; RUN: opt -S -passes='constmerge' %s | FileCheck %s

; CHECK: @a = private unnamed_addr constant i32 1, align 8
; CHECK-NEXT: @to_a = private unnamed_addr constant ptr @a
; CHECK-NEXT: @both = global [2 x ptr] [ptr @to_a, ptr @to_a]
@a = private unnamed_addr constant i32 1, align 4
@b = private unnamed_addr constant i32 1, align 8
@to_a = private unnamed_addr constant ptr @a
@to_b = private unnamed_addr constant ptr @b
@both = global [2 x ptr] [ptr @to_a, ptr @to_b]
