; Which landing pads an exception enters, and how long its object lives.
; RUN: lli %s | FileCheck %s --match-full-lines
; RUN: lli -mtriple=i686-linux-gnu %s | FileCheck %s --match-full-lines

; CHECK:      cleanup with selector 0, 1 uncaught
; CHECK-NEXT: caught 2, 1 uncaught
; CHECK-NEXT: destroyed 2
; CHECK-NEXT: caught 1, 0 uncaught
; CHECK-NEXT: destroyed 1
; CHECK-NEXT: rethrown:
; CHECK-NEXT: caught 1, 0 uncaught
; CHECK-NEXT: caught 1, 0 uncaught
; CHECK-NEXT: destroyed 1
; CHECK-NEXT: replaced:
; CHECK-NEXT: destroyed 1
; CHECK-NEXT: caught 2, 0 uncaught
; CHECK-NEXT: destroyed 2
; CHECK-NEXT: kept by an exception_ptr:
; CHECK-NEXT: caught 2, 0 uncaught
; CHECK-NEXT: destroyed 2
; CHECK-NEXT: caught 1, 0 uncaught
; CHECK-NEXT: caught 1, 0 uncaught
; CHECK-NEXT: destroyed 1
; CHECK-NEXT: through the library:
; CHECK-NEXT: caught 1, 0 uncaught
; CHECK-NEXT: destroyed 1

define void @throw_int(i32 %value) {
  %object = call ptr @__cxa_allocate_exception(i64 4)
  store i32 %value, ptr %object
  call void @__cxa_throw(ptr %object, ptr @_ZTIi, ptr @destroy)
  unreachable
}

define void @destroy(ptr %object) {
  %value = load i32, ptr %object
  call i32 (ptr, ...) @printf(ptr @"destroyed %d\0A", i32 %value)
  ret void
}

define void @throws() {
  call void @throw_int(i32 1)
  unreachable
}

define void @wants_another_type() personality ptr @__gxx_personality_v0 {
  invoke void @throws() to label %never unwind label %never_entered
never:
  unreachable
never_entered:
  landingpad { ptr, i32 } catch ptr @_ZTId filter [1 x ptr] [ptr @_ZTIi]
  unreachable
}

define void @cleans_up() personality ptr @__gxx_personality_v0 {
  invoke void @wants_another_type() to label %never unwind label %pad
never:
  unreachable
pad:
  %exception = landingpad { ptr, i32 } cleanup catch ptr @_ZTId
  %selector = extractvalue { ptr, i32 } %exception, 1
  %uncaught = call i32 @_ZSt19uncaught_exceptionsv()
  call i32 (ptr, ...) @printf(ptr @"cleanup with selector %d, %d uncaught\0A", i32 %selector, i32 %uncaught)
  call void @catches(ptr @throws_another)
  resume { ptr, i32 } %exception
}

define void @throws_another() {
  call void @throw_int(i32 2)
  unreachable
}

; The first clause that matches gives the selector.
define void @catches(ptr %action) personality ptr @__gxx_personality_v0 {
  invoke void %action() to label %never unwind label %pad
never:
  unreachable
pad:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTId catch ptr @_ZTIi catch ptr null
  %handle = extractvalue { ptr, i32 } %exception, 0
  %selector = extractvalue { ptr, i32 } %exception, 1
  %of_int = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
  %is_int = icmp eq i32 %selector, %of_int
  br i1 %is_int, label %handler, label %never
handler:
  %object = call ptr @__cxa_begin_catch(ptr %handle)
  %value = load i32, ptr %object
  %uncaught = call i32 @_ZSt19uncaught_exceptionsv()
  call i32 (ptr, ...) @printf(ptr @"caught %d, %d uncaught\0A", i32 %value, i32 %uncaught)
  call void @__cxa_end_catch()
  ret void
}

; Catches everything, and then runs an action that throws.
define void @handles_with(ptr %action) personality ptr @__gxx_personality_v0 {
  invoke void @throws() to label %never unwind label %pad
never:
  unreachable
pad:
  %first = landingpad { ptr, i32 } catch ptr null
  %handle = extractvalue { ptr, i32 } %first, 0
  call ptr @__cxa_begin_catch(ptr %handle)
  invoke void %action() to label %never unwind label %leave
leave:
  %second = landingpad { ptr, i32 } cleanup
  call void @__cxa_end_catch()
  resume { ptr, i32 } %second
}

declare void @__cxa_rethrow()

define void @rethrows_twice() {
  call void @catches(ptr @__cxa_rethrow)
  call void @__cxa_rethrow()
  unreachable
}

define void @rethrows() {
  call void @handles_with(ptr @rethrows_twice)
  unreachable
}

define void @replaces() {
  call void @handles_with(ptr @throws_another)
  unreachable
}

@saved = global ptr null
@pair = global i16 0

define void @saves() {
  call void @_ZSt17current_exceptionv(ptr @saved)
  call void @throws_another()
  unreachable
}

define void @keeps() {
  call void @handles_with(ptr @saves)
  unreachable
}

define void @throws_saved() {
  call void @_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE(ptr @saved)
  unreachable
}

define void @sorts() {
  call void @qsort(ptr @pair, i64 2, i64 1, ptr @throws)
  unreachable
}

define i32 @main() {
  call void @catches(ptr @cleans_up)
  call i32 (ptr, ...) @printf(ptr @"rethrown:\0A")
  call void @catches(ptr @rethrows)
  call i32 (ptr, ...) @printf(ptr @"replaced:\0A")
  call void @catches(ptr @replaces)
  call i32 (ptr, ...) @printf(ptr @"kept by an exception_ptr:\0A")
  call void @catches(ptr @keeps)
  call void @catches(ptr @throws_saved)
  call void @catches(ptr @throws_saved)
  call void @_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(ptr @saved)
  call i32 (ptr, ...) @printf(ptr @"through the library:\0A")
  call void @catches(ptr @sorts)
  ret i32 0
}

@_ZTIi = external constant ptr
@_ZTId = external constant ptr

@"destroyed %d\0A" = private constant [14 x i8] c"destroyed %d\0A\00"
@"cleanup with selector %d, %d uncaught\0A" = private constant [39 x i8] c"cleanup with selector %d, %d uncaught\0A\00"
@"caught %d, %d uncaught\0A" = private constant [24 x i8] c"caught %d, %d uncaught\0A\00"
@"rethrown:\0A" = private constant [11 x i8] c"rethrown:\0A\00"
@"replaced:\0A" = private constant [11 x i8] c"replaced:\0A\00"
@"kept by an exception_ptr:\0A" = private constant [27 x i8] c"kept by an exception_ptr:\0A\00"
@"through the library:\0A" = private constant [22 x i8] c"through the library:\0A\00"

declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @printf(ptr, ...)
declare i32 @_ZSt19uncaught_exceptionsv()
declare i32 @llvm.eh.typeid.for.p0(ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare void @_ZSt17current_exceptionv(ptr)
declare void @_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE(ptr)
declare void @qsort(ptr, i64, i64, ptr)
declare void @_ZNSt15__exception_ptr13exception_ptr10_M_releaseEv(ptr)
declare i32 @__gxx_personality_v0(...)
