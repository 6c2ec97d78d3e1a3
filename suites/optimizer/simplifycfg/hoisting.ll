; Common code is hoisted past what differs, unless that could change what it does.
; RUN: opt -S -passes='simplifycfg<hoist-common-insts>' %s | FileCheck %s

declare void @left()
declare void @right()

; CHECK-LABEL: define {{.*}}@commuted(
; CHECK-NEXT: mul i8 %x, %y
; CHECK-NEXT: br i1 %c
define i8 @commuted(i1 %c, i8 %x, i8 %y) {
  br i1 %c, label %a, label %b
a:
  call void @left()
  %m = mul nsw i8 %x, %y
  ret i8 %m
b:
  call void @right()
  %n = mul i8 %y, %x
  ret i8 %n
}

; CHECK-LABEL: define {{.*}}@may_not_get_there(
; CHECK-NEXT: br i1 %c
define i8 @may_not_get_there(i1 %c, i8 %x, i8 %y) {
  br i1 %c, label %a, label %b
a:
  call void @left()
  %m = udiv i8 %x, %y
  ret i8 %m
b:
  call void @right()
  %n = udiv i8 %x, %y
  ret i8 %n
}

; CHECK-LABEL: define {{.*}}@load_after_store(
; CHECK-NEXT: br i1 %c
define i8 @load_after_store(i1 %c, ptr %p, ptr %q) {
  br i1 %c, label %a, label %b
a:
  store i8 1, ptr %q
  %m = load i8, ptr %p
  ret i8 %m
b:
  store i16 2, ptr %q
  %n = load i8, ptr %p
  ret i8 %n
}

; CHECK-LABEL: define {{.*}}@private_store(
; CHECK: select i1 %c, i8 %x, i8 %old
define i8 @private_store(i1 %c, i8 %x) {
  %p = alloca i8
  store i8 3, ptr %p
  %old = load i8, ptr %p
  br i1 %c, label %a, label %b
a:
  store i8 %x, ptr %p
  br label %b
b:
  %new = load i8, ptr %p
  ret i8 %new
}

; CHECK-LABEL: define {{.*}}@shared_store(
; CHECK: br i1 %c
define i8 @shared_store(i1 %c, i8 %x, ptr %p) {
  %old = load i8, ptr %p
  br i1 %c, label %a, label %b
a:
  store i8 %x, ptr %p
  br label %b
b:
  ret i8 %old
}
