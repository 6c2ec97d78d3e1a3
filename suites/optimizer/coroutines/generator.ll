; Values, parameters and objects live across suspensions, and a handle leads to the promise and tells when it is done.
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

@kept = global ptr null

; Fills a freed frame with rubbish, so that a late read of it shows.
define void @release(ptr %memory, i64 %size) noinline {
  call void @llvm.memset(ptr %memory, i8 -1, i64 %size, i1 true)
  call void @free(ptr %memory)
  ret void
}

define i32 @triple(i32 %x) noinline {
  %result = mul i32 %x, 3
  ret i32 %result
}

declare i32 @__gxx_personality_v0(...)

define ptr @count(i32 %limit, ptr byval([2 x i32]) %pair) presplitcoroutine personality ptr @__gxx_personality_v0 {
entry:
  %promise = alloca i32
  %early = alloca [2 x i32]
  %aligned = alloca i32, align 256
  ; Written, and pointed into, before there is a frame.
  %second = getelementptr i8, ptr %early, i64 4
  store volatile i32 40, ptr %second
  %id = call token @llvm.coro.id(i32 16, ptr %promise, ptr null, ptr null)
  %needed = call i1 @llvm.coro.alloc(token %id)
  %size = call i64 @llvm.coro.size.i64()
  br i1 %needed, label %allocate, label %begin
allocate:
  %allocated = call ptr @malloc(i64 %size)
  br label %begin
begin:
  %memory = phi ptr [ null, %entry ], [ %allocated, %allocate ]
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  store ptr %aligned, ptr @kept
  store i32 0, ptr %aligned
  %step = invoke i32 @triple(i32 1) to label %loop unwind label %pad
loop:
  %i = phi i32 [ 0, %begin ], [ %next, %resumed ]
  store i32 %i, ptr %promise
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %how, label %leave [ i8 0, label %resumed
                                 i8 1, label %cleanup ]
resumed:
  %next = add i32 %i, %step
  %more = icmp slt i32 %next, %limit
  br i1 %more, label %loop, label %last
last:
  %a = load volatile i32, ptr %second
  %b = load i32, ptr %pair
  %c = load i32, ptr %aligned
  %ab = add i32 %a, %b
  %abc = add i32 %ab, %c
  store i32 %abc, ptr %promise
  ; An outcome need not be switched on.
  %finally = call i8 @llvm.coro.suspend(token none, i1 true)
  %destroyed = icmp sgt i8 %finally, 0
  br i1 %destroyed, label %cleanup, label %leave
cleanup:
  %block = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @release(ptr %block, i64 %size)
  call void @print(i32 %i)
  br label %leave
leave:
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  ret ptr %handle
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
}

define i32 @main() {
entry:
  %pair = alloca [2 x i32]
  store i32 500, ptr %pair
  %handle = call ptr @count(i32 7, ptr byval([2 x i32]) %pair)
  store i32 0, ptr %pair
  %promise = call ptr @llvm.coro.promise(ptr %handle, i32 4, i1 false)

  ; An object is aligned even beyond what its allocator gives.
  ; CHECK: 0
  %aligned = load volatile ptr, ptr @kept
  store i32 6000, ptr %aligned
  %number = ptrtoint ptr %aligned to i32
  %rest = urem i32 %number, 256
  call void @print(i32 %rest)
  br label %loop

  ; CHECK-NEXT: 0
  ; CHECK-NEXT: 3
  ; CHECK-NEXT: 6
  ; CHECK-NEXT: 6540
loop:
  %value = load i32, ptr %promise
  call void @print(i32 %value)
  %done = call i1 @llvm.coro.done(ptr %handle)
  br i1 %done, label %end, label %resume
resume:
  %same = call ptr @llvm.coro.promise(ptr %promise, i32 4, i1 true)
  call void @llvm.coro.resume(ptr %same)
  br label %loop

  ; One is destroyed at its end, and another at its start.
  ; CHECK-NEXT: 6
  ; CHECK-NEXT: 0
end:
  call void @llvm.coro.destroy(ptr %handle)
  %other = call ptr @count(i32 7, ptr byval([2 x i32]) %pair)
  call void @llvm.coro.destroy(ptr %other)
  ret i32 0
}
