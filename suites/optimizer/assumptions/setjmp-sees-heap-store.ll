; A store to heap memory made between setjmp and longjmp is seen after the second return.
; REQUIRES: cc
; RUN: llc -O0 -mtriple=x86_64-linux-gnu -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t
; RUN: opt -O2 %s | llc -O0 -mtriple=x86_64-linux-gnu -relocation-model=pic -o %t.s && cc %t.s -o %t && %t
@env = global [64 x i64] zeroinitializer, align 16
declare i32 @_setjmp(ptr) returns_twice nounwind
declare void @longjmp(ptr, i32) noreturn nounwind
declare noalias ptr @malloc(i64)
define void @leave() noinline {
  call void @longjmp(ptr @env, i32 1)
  unreachable
}
define i32 @main() {
entry:
  %cell = call ptr @malloc(i64 4)
  store i32 1, ptr %cell
  %r = call i32 @_setjmp(ptr @env) returns_twice
  %direct = icmp eq i32 %r, 0
  br i1 %direct, label %first, label %second
first:
  store i32 0, ptr %cell
  call void @leave()
  br label %second
second:
  %v = load i32, ptr %cell
  ret i32 %v
}
