; With `defer`, a private function with one call is optimised once, as part of its caller. One that is not inlined
; after all still has its turn, after the others.
; RUN: opt -S -passes='cgscc(inline<defer>,function(instcombine))' -opt-bisect-limit=-1 %s 2> %t.log | FileCheck %s
; RUN: grep 'instcombine on' %t.log | FileCheck --check-prefix=ORDER --match-full-lines %s
; RUN: opt -S -passes='cgscc(inline,function(instcombine))' -opt-bisect-limit=-1 %s 2>&1 | grep 'instcombine on once'

; ORDER-NOT: {{.*}} on once
; ORDER:      {{.*}} on twice
; ORDER-NEXT: {{.*}} on caller
; ORDER-NEXT: {{.*}} on stays
; ORDER-NOT: {{.*}} on once

declare void @use(ptr)

define internal i32 @once(i32 %x) {
  %same = add i32 %x, 0
  ret i32 %same
}

define internal i32 @twice(i32 %x) {
  %same = or i32 %x, 0
  ret i32 %same
}

; A frame of unknown size is never inlined.
; CHECK-LABEL: define internal i32 @stays(
; CHECK-NOT: mul
; CHECK: ret i32 %x
define internal i32 @stays(i32 %x) {
  %room = alloca i8, i32 %x
  call void @use(ptr %room)
  %same = mul i32 %x, 1
  ret i32 %same
}

; CHECK-LABEL: define i32 @caller(
; CHECK-NEXT: %d = call i32 @stays(i32 %x)
; CHECK-NEXT: ret i32 %d
define i32 @caller(i32 %x) {
  %a = call i32 @once(i32 %x)
  %b = call i32 @twice(i32 %a)
  %c = call i32 @twice(i32 %b)
  %d = call i32 @stays(i32 %c)
  ret i32 %d
}
