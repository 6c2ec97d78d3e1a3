; An inlined frame lives only as long as the call did, is weighed, and does not make `tail` false.
; RUN: opt -S -passes=inline %s | FileCheck %s

declare void @keep(ptr)
declare void @look(ptr captures(none))
@table = global ptr @through_a_pointer

define void @small() {
  %slot = alloca [16 x i8]
  call void @keep(ptr %slot)
  ret void
}

define void @marked() {
  %own = alloca [16 x i8]
  call void @llvm.lifetime.start(ptr %own)
  call void @keep(ptr %own)
  call void @llvm.lifetime.end(ptr %own)
  ret void
}

define void @copies(ptr byval([16 x i8]) %copy) {
  call void @keep(ptr %copy)
  ret void
}

define void @large() {
  %buffer = alloca [16000 x i8]
  call void @keep(ptr %buffer)
  ret void
}

define void @passes_on(ptr %p) {
  tail call void @keep(ptr %p)
  ret void
}

; CHECK-LABEL: @lifetimes(
; CHECK: lifetime.start.p0(ptr %slot.i)
; CHECK-NEXT: @keep(ptr %slot.i)
; CHECK-NEXT: lifetime.end.p0(ptr %slot.i)
; CHECK-NEXT: lifetime.start.p0(ptr %own.i)
; CHECK-NEXT: @keep(ptr %own.i)
; CHECK-NEXT: lifetime.end.p0(ptr %own.i)
; CHECK-NEXT: lifetime.start.p0(ptr %copy)
; CHECK-NEXT: memcpy
; CHECK-NEXT: @keep(ptr %copy)
; CHECK-NEXT: lifetime.end.p0(ptr %copy)
define void @lifetimes(ptr %p) {
  call void @small()
  call void @marked()
  call void @copies(ptr byval([16 x i8]) %p)
  ret void
}

define void @only_ends() {
  %ended = alloca [16 x i8]
  call void @keep(ptr %ended)
  call void @llvm.lifetime.end(ptr %ended)
  ret void
}

; CHECK-LABEL: @starts_it(
; CHECK: lifetime.start.p0(ptr %ended.i)
define void @starts_it() {
  call void @only_ends()
  ret void
}

; CHECK-LABEL: @tails(
; CHECK: tail call void @keep(ptr %p)
; CHECK-NEXT: {{^ *}}call void @keep(ptr %slot)
define void @tails(ptr %p) {
  %slot = alloca i32
  tail call void @passes_on(ptr %p)
  call void @passes_on(ptr %slot)
  ret void
}

; CHECK-LABEL: @bounded(
; CHECK-COUNT-4: alloca [16000 x i8]
; CHECK-NOT: alloca
; CHECK: call void @large()
define void @bounded() {
  call void @large()
  call void @large()
  call void @large()
  call void @large()
  call void @large()
  ret void
}

; CHECK-LABEL: @itself(
; CHECK: @keep(
; CHECK: call void @large()
define void @itself() {
  call void @small()
  call void @large()
  call void @itself()
  ret void
}

; CHECK-LABEL: @ping(
; CHECK-NEXT: call void @large()
define void @ping() noinline {
  call void @large()
  call void @pong()
  ret void
}

define void @pong() noinline {
  call void @ping()
  ret void
}

; CHECK-LABEL: @through_a_pointer(
; CHECK-NEXT: call void @large()
define void @through_a_pointer(ptr %next) {
  call void @large()
  call void %next(ptr %next)
  ret void
}

; CHECK-LABEL: @demanded(
; CHECK-NEXT: alloca [16000 x i8]
define void @demanded() {
  call void @large() alwaysinline
  call void @demanded()
  ret void
}
