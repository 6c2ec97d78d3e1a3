; What a function does not do becomes its attributes.
; RUN: opt -S -passes=function-attrs %s | FileCheck %s

; CHECK: define i32 @reads(ptr readonly captures(none) %p) #0
; CHECK: #0 = { {{.*}}norecurse {{.*}}nounwind willreturn memory(argmem: read) }
define i32 @reads(ptr %p) {
  %v = load i32, ptr %p
  ret i32 %v
}
