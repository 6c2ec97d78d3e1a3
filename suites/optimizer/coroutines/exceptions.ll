; An exception that leaves the ramp frees the frame. One that leaves a resumption leaves the coroutine done.
; REQUIRES: cxx
; RUN: %check-pipelines

target triple = "x86_64-unknown-linux-gnu"

@format = private constant [4 x i8] c"%d\0A\00"
declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)
declare void @free(ptr)

define void @print(i32 %value) noinline {
  call i32 (ptr, ...) @printf(ptr @format, i32 %value)
  ret void
}

@_ZTIi = external constant ptr
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)

define void @throw_if(i1 %condition) noinline {
  br i1 %condition, label %throw, label %out
throw:
  %exception = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %exception, ptr @_ZTIi, ptr null)
  unreachable
out:
  ret void
}

define ptr @fail(i1 %at_once) presplitcoroutine personality ptr @__gxx_personality_v0 {
entry:
  %slot = alloca { ptr, i32 }
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  invoke void @throw_if(i1 %at_once) to label %wait unwind label %pad
wait:
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %how, label %leave [ i8 0, label %resumed
                                 i8 1, label %abandoned ]
resumed:
  invoke void @throw_if(i1 true) to label %final unwind label %pad
final:
  %finally = call i8 @llvm.coro.suspend(token none, i1 true)
  switch i8 %finally, label %leave [ i8 1, label %finished ]
abandoned:
  call void @print(i32 -1)
  br label %leave
finished:
  call void @print(i32 2)
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
pad:
  %exception = landingpad { ptr, i32 } cleanup
  store { ptr, i32 } %exception, ptr %slot
  call void @llvm.coro.end(ptr null, i1 true, token none)
  %in_ramp = call i1 @llvm.coro.is_in_ramp()
  br i1 %in_ramp, label %free, label %unwind
free:
  call void @print(i32 100)
  %block = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %block)
  br label %unwind
unwind:
  %same = load { ptr, i32 }, ptr %slot
  resume { ptr, i32 } %same
}

; CHECK: 100
; CHECK-NEXT: 1
; CHECK-NEXT: 2
define i32 @main() personality ptr @__gxx_personality_v0 {
  invoke ptr @fail(i1 true) to label %wrong unwind label %first
first:
  landingpad { ptr, i32 } catch ptr null
  %handle = call ptr @fail(i1 false)
  invoke void @llvm.coro.resume(ptr %handle) to label %wrong unwind label %second
second:
  landingpad { ptr, i32 } catch ptr null
  %done = call i1 @llvm.coro.done(ptr %handle)
  %number = zext i1 %done to i32
  call void @print(i32 %number)
  call void @llvm.coro.destroy(ptr %handle)
  ret i32 0
wrong:
  ret i32 1
}
