; Passes that are given as flags treat undef as the releases before poison did.
; RUN: opt -S -ipsccp %s | FileCheck %s -DNOTHING=undef
; RUN: opt -S -passes=ipsccp %s | FileCheck %s -DNOTHING=poison

; CHECK-LABEL: @always_five(
; CHECK-NEXT: ret i32 [[NOTHING]]
define internal i32 @always_five() {
  ret i32 5
}

; CHECK-LABEL: @caller(
; CHECK: ret i32 5
define i32 @caller() {
  %five = call i32 @always_five()
  ret i32 %five
}
