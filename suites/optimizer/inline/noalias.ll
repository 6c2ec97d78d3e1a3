; A `noalias` parameter becomes a scope that leaves out only the accesses which cannot be based on it.
; RUN: opt -S -passes=inline %s | FileCheck %s
; RUN: opt -S -passes='inline<no-alias-scopes>' %s | FileCheck %s --check-prefix=OFF
; OFF-NOT: !alias.scope

@slot = global ptr null

define internal i32 @apart(ptr noalias %to, ptr %from) {
  store i32 1, ptr %to
  %v = load i32, ptr %from
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@once(
; CHECK-NEXT: store i32 1, ptr %p, align 4, !alias.scope [[SCOPE:![0-9]+]]
; CHECK-NEXT: load i32, ptr %q, align 4, !noalias [[SCOPE]]
define i32 @once(ptr %p, ptr %q) {
  %v = call i32 @apart(ptr %p, ptr %q)
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@in_loop(
; CHECK-NOT: !noalias
; CHECK: ret void
define void @in_loop(ptr %p, ptr %q) {
entry:
  br label %loop
loop:
  %v = call i32 @apart(ptr %p, ptr %q)
  %again = icmp eq i32 %v, 7
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define internal i32 @escapes(ptr noalias %to) {
  store ptr %to, ptr @slot
  store i32 1, ptr %to
  %same = load ptr, ptr @slot
  %v = load i32, ptr %same
  ret i32 %v
}

; CHECK-LABEL: define {{.*}}@through_memory(
; CHECK: load i32, ptr %same.i, align 4{{$}}
define i32 @through_memory(ptr %p) {
  %v = call i32 @escapes(ptr %p)
  ret i32 %v
}
