; An exception that nothing catches, or that a filter stops, ends the program.
; DEFINE: %{crashes} = not --crash lli -entry-function
; DEFINE: %{fails} = not lli -entry-function
; RUN: %{crashes}=uncaught %s 2>&1 | FileCheck %s --check-prefix=INT --implicit-check-not=cleanup
; RUN: %{crashes}=filtered %s 2>&1 | FileCheck %s --check-prefixes=FILTER,INT
; RUN: %{crashes}=standard %s 2>&1 | FileCheck %s --check-prefix=WHAT
; RUN: %{crashes}=rethrows_nothing %s 2>&1 | grep 'terminate called without an active exception'
; RUN: %{crashes}=pure %s 2>&1 | grep 'pure virtual method called'
; RUN: lli -entry-function=own_handler %s | grep '^handled$'
; RUN: %{fails}=after_catch %s 2>&1 | grep 'use after free'
; RUN: %{fails}=throws_a_block %s 2>&1 | grep 'not a live result of __cxa_allocate_exception'
; RUN: %{fails}=foreign %s 2>&1 | grep "the personality '@other_personality' cannot be interpreted"

; FILTER: the selector is negative
; INT:    terminate called after throwing an instance of 'int'

; WHAT:      terminate called after throwing an instance of 'std::length_error'
; WHAT-NEXT:   what():  too long

define void @throws() {
  %object = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %object, ptr @_ZTIi, ptr null)
  unreachable
}

define void @uncaught() personality ptr @__gxx_personality_v0 {
  invoke void @throws() to label %never unwind label %pad
never:
  unreachable
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call i32 (ptr, ...) @printf(ptr @"cleanup\0A")
  resume { ptr, i32 } %exception
}

define void @filtered() personality ptr @__gxx_personality_v0 {
  invoke void @throws() to label %never unwind label %pad
never:
  unreachable
pad:
  %exception = landingpad { ptr, i32 } filter [0 x ptr] zeroinitializer
  %handle = extractvalue { ptr, i32 } %exception, 0
  %selector = extractvalue { ptr, i32 } %exception, 1
  %is_negative = icmp slt i32 %selector, 0
  br i1 %is_negative, label %unexpected, label %never
unexpected:
  call i32 (ptr, ...) @printf(ptr @"the selector is negative\0A")
  call void @__cxa_call_unexpected(ptr %handle)
  unreachable
}

define void @standard() {
  call void @_ZSt20__throw_length_errorPKc(ptr @"too long")
  unreachable
}

define void @rethrows_nothing() {
  call void @__cxa_rethrow()
  unreachable
}

define void @pure() {
  call void @__cxa_pure_virtual()
  unreachable
}

define void @handler() {
  call i32 (ptr, ...) @printf(ptr @"handled\0A")
  call void @exit(i32 0)
  unreachable
}

define void @own_handler() {
  call ptr @_ZSt13set_terminatePFvvE(ptr @handler)
  call void @throws()
  unreachable
}

define void @after_catch() personality ptr @__gxx_personality_v0 {
  invoke void @throws() to label %never unwind label %pad
never:
  unreachable
pad:
  %exception = landingpad { ptr, i32 } catch ptr null
  %handle = extractvalue { ptr, i32 } %exception, 0
  %object = call ptr @__cxa_begin_catch(ptr %handle)
  call void @__cxa_end_catch()
  load i32, ptr %object
  ret void
}

define void @throws_a_block() {
  %block = call ptr @_Znwm(i64 4)
  call void @__cxa_throw(ptr %block, ptr @_ZTIi, ptr null)
  unreachable
}

declare i32 @other_personality(...)

define void @foreign() personality ptr @other_personality {
  invoke void @throws() to label %never unwind label %pad
never:
  unreachable
pad:
  landingpad { ptr, i32 } catch ptr null
  ret void
}

@_ZTIi = external constant ptr

@"cleanup\0A" = private constant [9 x i8] c"cleanup\0A\00"
@"the selector is negative\0A" = private constant [26 x i8] c"the selector is negative\0A\00"
@"too long" = private constant [9 x i8] c"too long\00"
@"handled\0A" = private constant [9 x i8] c"handled\0A\00"

declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @printf(ptr, ...)
declare void @__cxa_call_unexpected(ptr)
declare void @_ZSt20__throw_length_errorPKc(ptr)
declare void @__cxa_rethrow()
declare void @__cxa_pure_virtual()
declare void @exit(i32)
declare ptr @_ZSt13set_terminatePFvvE(ptr)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare ptr @_Znwm(i64)
declare i32 @__gxx_personality_v0(...)
