; Two coroutines hand control to each other ten million times in constant stack space.
; REQUIRES: cxx
; RUN: %check-pipelines
; CHECK: 10000000

target triple = "x86_64-unknown-linux-gnu"

@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)
declare void @free(ptr)

define void @print(i32 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret void
}

@players = global [2 x ptr] zeroinitializer
@turns = global i32 0

define ptr @choose(ptr %awaiter, ptr %self) {
  %old = load i32, ptr @turns
  %new = add i32 %old, 1
  store i32 %new, ptr @turns
  %is_over = icmp eq i32 %new, 10000000
  %nobody = call ptr @llvm.coro.noop()
  %partner = load ptr, ptr %awaiter
  %next = select i1 %is_over, ptr %nobody, ptr %partner
  ret ptr %next
}

define void @register(ptr %awaiter, ptr %self) {
  store ptr %self, ptr %awaiter
  ret void
}

define i1 @decline(ptr %awaiter, ptr %self) {
  ret i1 false
}

define void @play(ptr %own, ptr %partner) presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %first = call token @llvm.coro.save(ptr null)
  call void @llvm.coro.await.suspend.void(ptr %own, ptr %handle, ptr @register)
  %started = call i8 @llvm.coro.suspend(token %first, i1 false)
  switch i8 %started, label %leave [ i8 0, label %ask ]
ask:
  %second = call token @llvm.coro.save(ptr null)
  %stops = call i1 @llvm.coro.await.suspend.bool(ptr null, ptr %handle, ptr @decline)
  br i1 %stops, label %stop, label %turn
stop:
  %stopped = call i8 @llvm.coro.suspend(token %second, i1 false)
  br label %leave
turn:
  %third = call token @llvm.coro.save(ptr null)
  %frame = call ptr @llvm.coro.frame()
  call void @llvm.coro.await.suspend.handle(ptr %partner, ptr %frame, ptr @choose)
  %how = call i8 @llvm.coro.suspend(token %third, i1 false)
  switch i8 %how, label %leave [ i8 0, label %ask ]
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret void
}

define i32 @main() {
  %second = getelementptr ptr, ptr @players, i64 1
  call void @play(ptr @players, ptr %second)
  call void @play(ptr %second, ptr @players)
  %first = load ptr, ptr @players
  call void @llvm.coro.resume(ptr %first)
  %turns = load i32, ptr @turns
  call void @print(i32 %turns)
  ret i32 0
}
