; Calls on strings and streams whose arguments are partly known, and calls that must stay.
; RUN: opt -S -passes=instcombine %s | FileCheck %s

target datalayout = "n8:16:32:64"

@word = constant [6 x i8] c"flint\00"
@changing = global [6 x i8] c"flint\00"
@line = constant [4 x i8] c"%s\0A\00"
@number = constant [6 x i8] c"-0x1f\00"
@mixed = constant [4 x i8] c"12z\00"

declare ptr @strchr(ptr, i32)
declare ptr @memchr(ptr, i32, i64)
declare i32 @strncmp(ptr, ptr, i64)
declare i64 @strlen(ptr)
declare ptr @stpcpy(ptr, ptr)
declare ptr @strncpy(ptr, ptr, i64)
declare i32 @printf(ptr, ...)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare i64 @strtol(ptr, ptr, i32)
declare ptr @__memcpy_chk(ptr, ptr, i64, i64)
declare ptr @_Znwm(i64)
declare void @_ZdlPv(ptr)
declare void @_ZdaPv(ptr)

; CHECK-LABEL: @found(
; CHECK-NEXT: ret ptr getelementptr inbounds nuw (i8, ptr @word, i64 3)
define ptr @found() {
  %p = call ptr @strchr(ptr @word, i32 110)
  ret ptr %p
}

; CHECK-LABEL: @not_constant(
; CHECK-NEXT: call ptr @strchr(ptr noundef nonnull dereferenceable(1) @changing, i32 110)
define ptr @not_constant() {
  %p = call ptr @strchr(ptr @changing, i32 110)
  ret ptr %p
}

; The search may end early, so its length is no promise.
; CHECK-LABEL: @search_may_stop(
; CHECK-NEXT: @memchr(ptr noundef nonnull dereferenceable(1) %p, i32 7, i64 100)
define ptr @search_may_stop(ptr %p) {
  %q = call ptr @memchr(ptr %p, i32 7, i64 100)
  ret ptr %q
}

; CHECK-LABEL: @length_may_be_zero(
; CHECK-NEXT: @strncmp(ptr %a, ptr %b, i64 %n)
define i32 @length_may_be_zero(ptr %a, ptr %b, i64 %n) {
  %r = call i32 @strncmp(ptr %a, ptr %b, i64 %n)
  ret i32 %r
}

; CHECK-LABEL: @not_the_library(
; CHECK-NEXT: call i64 @strlen(
define i64 @not_the_library() "no-builtin-strlen" {
  %n = call i64 @strlen(ptr @word)
  ret i64 %n
}

; CHECK-LABEL: @end_of_copy(
; CHECK-NEXT: @llvm.memcpy{{.*}} @word, i64 6, i1 false)
; CHECK-NEXT: getelementptr inbounds nuw i8, ptr %p, i64 5
define ptr @end_of_copy(ptr %p) {
  %end = call ptr @stpcpy(ptr %p, ptr @word)
  ret ptr %end
}

; CHECK-LABEL: @padded(
; CHECK-NEXT: @llvm.memcpy{{.*}} @word, i64 6, i1 false)
; CHECK: @llvm.memset{{.*}} i8 0, i64 14, i1 false)
define void @padded(ptr %p) {
  call ptr @strncpy(ptr %p, ptr @word, i64 20)
  ret void
}

; CHECK-LABEL: @printed(
; CHECK-NEXT: @puts(
; CHECK-NEXT: %count = call i32 (ptr, ...) @printf(
define i32 @printed(ptr %s) {
  call i32 (ptr, ...) @printf(ptr @line, ptr %s)
  %count = call i32 (ptr, ...) @printf(ptr @line, ptr %s)
  ret i32 %count
}

; CHECK-LABEL: @cut_short(
; CHECK-NEXT: store i16 27750, ptr %p
; CHECK: store i8 0,
; CHECK-NEXT: ret i32 5
define i32 @cut_short(ptr %p) {
  %n = call i32 (ptr, i64, ptr, ...) @snprintf(ptr %p, i64 3, ptr @word)
  ret i32 %n
}

; CHECK-LABEL: @numbers(
; CHECK-NEXT: %b = call i64 @strtol({{.*}}@mixed
; CHECK-NEXT: add i64 %b, -31
define i64 @numbers() {
  %a = call i64 @strtol(ptr @number, ptr null, i32 0)
  %b = call i64 @strtol(ptr @mixed, ptr null, i32 10)
  %sum = add i64 %a, %b
  ret i64 %sum
}

; CHECK-LABEL: @fortified(
; CHECK-NEXT: @llvm.memcpy{{.*}} i64 24, i1 false)
; CHECK-NEXT: @__memcpy_chk({{.*}} i64 25, i64 24)
define void @fortified(ptr %a, ptr %b) {
  call ptr @__memcpy_chk(ptr %a, ptr %b, i64 24, i64 24)
  call ptr @__memcpy_chk(ptr %a, ptr %b, i64 25, i64 24)
  ret void
}

; CHECK-LABEL: @new_and_delete(
; CHECK-NEXT: %unlike = call dereferenceable_or_null(8) ptr @_Znwm(i64 8)
; CHECK-NEXT: @_ZdaPv(
; CHECK-NEXT: ret void
define void @new_and_delete() {
  %p = call ptr @_Znwm(i64 4)
  store i32 1, ptr %p
  call void @_ZdlPv(ptr %p)
  %unlike = call ptr @_Znwm(i64 8)
  call void @_ZdaPv(ptr %unlike)
  ret void
}
