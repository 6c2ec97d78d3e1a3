; The standard exceptions, new and delete, and the guards of local statics.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      exception: a copy
; CHECK-NEXT: logic_error: index 9
; CHECK-NEXT: exception: std::bad_cast
; CHECK-NEXT: new handler
; CHECK-NEXT: exception: std::bad_alloc
; CHECK-NEXT: own delete
; CHECK-NEXT: (nil) 1 1 0

define void @catches(ptr %action) personality ptr @__gxx_personality_v0 {
  invoke void %action() to label %never unwind label %pad
never:
  unreachable
pad:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTISt11logic_error catch ptr @_ZTISt9exception
  %handle = extractvalue { ptr, i32 } %exception, 0
  %selector = extractvalue { ptr, i32 } %exception, 1
  %of_logic_error = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTISt11logic_error)
  %is_logic_error = icmp eq i32 %selector, %of_logic_error
  %handler = select i1 %is_logic_error, ptr @logic_error.text, ptr @exception.text
  %object = call ptr @__cxa_begin_catch(ptr %handle)
  %table = load ptr, ptr %object
  %what.slot = getelementptr ptr, ptr %table, i64 2
  %what = load ptr, ptr %what.slot
  %text = call ptr %what(ptr %object)
  call i32 (ptr, ...) @printf(ptr @"%s: %s\0A", ptr %handler, ptr %text)
  call void @__cxa_end_catch()
  ret void
}

; The copy outlives the original.
define void @throws_a_copy() {
  %original = alloca [2 x ptr]
  call void @_ZNSt13runtime_errorC1EPKc(ptr %original, ptr @"a copy")
  %object = call ptr @__cxa_allocate_exception(i64 16)
  call void @_ZNSt13runtime_errorC1ERKS_(ptr %object, ptr %original)
  call void @_ZNSt13runtime_errorD1Ev(ptr %original)
  call void @__cxa_throw(ptr %object, ptr @_ZTISt13runtime_error, ptr @_ZNSt13runtime_errorD1Ev)
  unreachable
}

define void @formats() {
  call void (ptr, ...) @_ZSt24__throw_out_of_range_fmtPKcz(ptr @"index %zu", i64 9)
  unreachable
}

define void @allocates_too_much() {
  call ptr @_Znam(i64 u0x1000000000000000)
  unreachable
}

define void @gives_up() {
  call i32 (ptr, ...) @printf(ptr @"new handler\0A")
  call ptr @_ZSt15set_new_handlerPFvvE(ptr null)
  ret void
}

; The other forms of delete use the program's own.
@watched = global ptr null
define void @_ZdlPv(ptr %block) {
  %watched = load ptr, ptr @watched
  %is_watched = icmp eq ptr %block, %watched
  br i1 %is_watched, label %report, label %free
report:
  call i32 (ptr, ...) @printf(ptr @"own delete\0A")
  br label %free
free:
  call void @free(ptr %block)
  ret void
}

@guard = global i64 0
declare void @__cxa_bad_cast()

define i32 @main() {
  call void @catches(ptr @throws_a_copy)
  call void @catches(ptr @formats)
  call void @catches(ptr @__cxa_bad_cast)
  call ptr @_ZSt15set_new_handlerPFvvE(ptr @gives_up)
  call void @catches(ptr @allocates_too_much)
  %none = call ptr @_ZnwmRKSt9nothrow_t(i64 u0x1000000000000000, ptr @_ZSt7nothrow)
  %block = call ptr @_Znam(i64 8)
  store ptr %block, ptr @watched
  call void @_ZdaPvm(ptr %block, i64 8)

  %first = call i32 @__cxa_guard_acquire(ptr @guard)
  call void @__cxa_guard_abort(ptr @guard)
  %retried = call i32 @__cxa_guard_acquire(ptr @guard)
  call void @__cxa_guard_release(ptr @guard)
  %later = call i32 @__cxa_guard_acquire(ptr @guard)
  call i32 (ptr, ...) @printf(ptr @"%p %d %d %d\0A", ptr %none, i32 %first, i32 %retried, i32 %later)
  ret i32 0
}

@_ZTISt11logic_error = external constant ptr
@_ZTISt9exception = external constant ptr
@_ZTISt13runtime_error = external constant ptr
@_ZSt7nothrow = external global ptr

@logic_error.text = private constant [12 x i8] c"logic_error\00"
@exception.text = private constant [10 x i8] c"exception\00"
@"%s: %s\0A" = private constant [8 x i8] c"%s: %s\0A\00"
@"a copy" = private constant [7 x i8] c"a copy\00"
@"index %zu" = private constant [10 x i8] c"index %zu\00"
@"new handler\0A" = private constant [13 x i8] c"new handler\0A\00"
@"own delete\0A" = private constant [12 x i8] c"own delete\0A\00"
@"%p %d %d %d\0A" = private constant [13 x i8] c"%p %d %d %d\0A\00"

declare i32 @llvm.eh.typeid.for.p0(ptr)
declare ptr @__cxa_begin_catch(ptr)
declare i32 @printf(ptr, ...)
declare void @__cxa_end_catch()
declare void @_ZNSt13runtime_errorC1EPKc(ptr, ptr)
declare ptr @__cxa_allocate_exception(i64)
declare void @_ZNSt13runtime_errorC1ERKS_(ptr, ptr)
declare void @_ZNSt13runtime_errorD1Ev(ptr)
declare void @__cxa_throw(ptr, ptr, ptr)
declare void @_ZSt24__throw_out_of_range_fmtPKcz(ptr, ...)
declare ptr @_Znam(i64)
declare ptr @_ZSt15set_new_handlerPFvvE(ptr)
declare void @free(ptr)
declare ptr @_ZnwmRKSt9nothrow_t(i64, ptr)
declare void @_ZdaPvm(ptr, i64)
declare i32 @__cxa_guard_acquire(ptr)
declare void @__cxa_guard_abort(ptr)
declare void @__cxa_guard_release(ptr)
declare i32 @__gxx_personality_v0(...)
