; A write past a protected buffer ends the program at the function's return.
; REQUIRES: cc
; RUN: llc -relocation-model=pic %s -o %t.s && cc %t.s -o %t
; RUN: %t
; RUN: not --crash %t overflow 2>&1 | FileCheck %s
; CHECK: stack smashing detected

define i32 @main(i32 %count) ssp {
  %buffer = alloca [16 x i8]
  %small = alloca i32
  store volatile i32 0, ptr %small
  %size = mul i32 %count, 16
  call void @llvm.memset.p0.i32(ptr %buffer, i8 65, i32 %size, i1 true)
  ret i32 0
}

declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
