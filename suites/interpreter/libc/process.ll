; The RUN line's environment, the mutexes of the one thread, weak references and the handlers at the end.
; RUN: env GREETING=hello lli %s | FileCheck %s --match-full-lines

; CHECK:      hello hello changed (nil)
; CHECK-NEXT: 0 16 1 0
; CHECK-NEXT: plain
; CHECK-NEXT: 1 (nil)
; CHECK-NEXT: of the thread
; CHECK-NEXT: with an argument
; CHECK-NEXT: plain

@mutex = global [40 x i8] zeroinitializer, align 8
@once = global i32 0

define void @say(ptr %text) {
  call i32 @puts(ptr %text)
  ret void
}

define void @plain() {
  call void @say(ptr @plain.text)
  ret void
}

define void @mutexes() {
  %attributes = alloca i32
  %locked = call i32 @pthread_mutex_lock(ptr @mutex)
  %busy = call i32 @pthread_mutex_trylock(ptr @mutex)
  call i32 @pthread_mutex_unlock(ptr @mutex)
  call i32 @pthread_mutexattr_init(ptr %attributes)
  call i32 @pthread_mutexattr_settype(ptr %attributes, i32 1) ; recursive
  call i32 @pthread_mutex_init(ptr @mutex, ptr %attributes)
  %not_held = call i32 @pthread_mutex_unlock(ptr @mutex)
  call i32 @pthread_mutex_lock(ptr @mutex)
  %twice = call i32 @pthread_mutex_lock(ptr @mutex)
  call i32 (ptr, ...) @printf(ptr @"%d %d %d %d\0A", i32 %locked, i32 %busy, i32 %not_held, i32 %twice)
  call i32 @pthread_once(ptr @once, ptr @plain)
  call i32 @pthread_once(ptr @once, ptr @plain)
  ret void
}

declare extern_weak i32 @getpid()
declare extern_weak void @nowhere()

define i32 @main() {
  %inherited = call ptr @getenv(ptr @GREETING)
  call i32 @setenv(ptr @GREETING, ptr @ignored.text, i32 0)
  %kept = call ptr @getenv(ptr @GREETING)
  call i32 @setenv(ptr @GREETING, ptr @changed.text, i32 1)
  %changed = call ptr @getenv(ptr @GREETING)
  call i32 @unsetenv(ptr @GREETING)
  %unset = call ptr @getenv(ptr @GREETING)
  call i32 (ptr, ...) @printf(ptr @"%s %s %s %p\0A", ptr %inherited, ptr %kept, ptr %changed, ptr %unset)
  call void @mutexes()
  %is_linked = icmp ne ptr @getpid, null
  %linked = zext i1 %is_linked to i32
  call i32 (ptr, ...) @printf(ptr @"%d %p\0A", i32 %linked, ptr @nowhere)

  call i32 @__cxa_thread_atexit(ptr @say, ptr @"of the thread", ptr @__dso_handle)
  call i32 @atexit(ptr @plain)
  call i32 @__cxa_atexit(ptr @say, ptr @"with an argument", ptr @__dso_handle)
  ret i32 0
}

@__dso_handle = external global ptr

@plain.text = private constant [6 x i8] c"plain\00"
@"%d %d %d %d\0A" = private constant [13 x i8] c"%d %d %d %d\0A\00"
@GREETING = private constant [9 x i8] c"GREETING\00"
@ignored.text = private constant [8 x i8] c"ignored\00"
@changed.text = private constant [8 x i8] c"changed\00"
@"%s %s %s %p\0A" = private constant [13 x i8] c"%s %s %s %p\0A\00"
@"%d %p\0A" = private constant [7 x i8] c"%d %p\0A\00"
@"of the thread" = private constant [14 x i8] c"of the thread\00"
@"with an argument" = private constant [17 x i8] c"with an argument\00"

declare i32 @puts(ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_trylock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_mutexattr_init(ptr)
declare i32 @pthread_mutexattr_settype(ptr, i32)
declare i32 @pthread_mutex_init(ptr, ptr)
declare i32 @printf(ptr, ...)
declare i32 @pthread_once(ptr, ptr)
declare ptr @getenv(ptr)
declare i32 @setenv(ptr, ptr, i32)
declare i32 @unsetenv(ptr)
declare i32 @__cxa_thread_atexit(ptr, ptr, ptr)
declare i32 @atexit(ptr)
declare i32 @__cxa_atexit(ptr, ptr, ptr)
