; A C++ exception runs cleanups, picks its handler by type, and finds registers and a grown stack as they were.
; DEFINE: %{thrower} = %S/Inputs/thrower.cpp -o %t
; RUN: %if cxx %{ %llc-x86 -O0 %in-text && c++ %t.s %{thrower} && %t | FileCheck %s %}
; RUN: %if cxx %{ %llc-x86 -O2 %in-object && c++ %t.o %{thrower} && %t | FileCheck %s %}
; RUN: %if qemu-i386 %{ %llc-i386 -O0 %in-text && %cxx-i386 %t.s %{thrower} && qemu-i386 %t | FileCheck %s %}
; RUN: %if qemu-i386 %{ %llc-i386 -O2 %in-object && %cxx-i386 %t.o %{thrower} && qemu-i386 %t | FileCheck %s %}
; RUN: %if arm-cxx %{ %llc-arm -O0 %in-text && %cxx-arm %t.s %{thrower} && qemu-arm %t | FileCheck %s %}
; RUN: %if arm-cxx %{ %llc-arm -O2 %in-object && %cxx-arm %t.o %{thrower} && qemu-arm %t | FileCheck %s %}
; RUN: %if qemu-aarch64 %{ %llc-aarch64 -O0 %in-text && %cxx-aarch64 %t.s %{thrower} && qemu-aarch64 %t | FileCheck %s %}
; RUN: %if qemu-aarch64 %{ %llc-aarch64 -O2 %in-object && %cxx-aarch64 %t.o %{thrower} && qemu-aarch64 %t | FileCheck %s %}

@_ZTIi = external constant ptr
@_ZTId = external constant ptr
@message = private constant [17 x i8] c"cleanup %d %.1f\0A\00"

define i32 @cleans_up(i32 %kind) personality ptr @__gxx_personality_v0 {
entry:
  %real = sitofp i32 %kind to double
  %cell = alloca i32, i32 %kind
  %result = invoke i32 @act(i32 %kind) to label %done unwind label %pad
done:
  ret i32 %result
pad:
  %exception = landingpad { ptr, i32 } cleanup
  call i32 (ptr, ...) @printf(ptr @message, i32 %kind, double %real)
  resume { ptr, i32 } %exception
}

define i32 @guarded(i32 %kind) personality ptr @__gxx_personality_v0 {
entry:
  %kept = mul i32 %kind, 1000
  %first = invoke i32 @act(i32 0) to label %second unwind label %pad
second:
  %result = invoke i32 @cleans_up(i32 %kind) to label %done unwind label %pad
done:
  ret i32 %result
pad:
  %site = phi i32 [ 100, %entry ], [ 200, %second ]
  %exception = landingpad { ptr, i32 } catch ptr @_ZTId catch ptr @_ZTIi
  %header = extractvalue { ptr, i32 } %exception, 0
  %selector = extractvalue { ptr, i32 } %exception, 1
  %int_selector = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIi)
  %is_int = icmp eq i32 %selector, %int_selector
  %object = call ptr @__cxa_begin_catch(ptr %header)
  %word = load i32, ptr %object
  call void @__cxa_end_catch()
  %thrown = select i1 %is_int, i32 %word, i32 5
  %where = add i32 %kept, %site
  %code = add i32 %where, %thrown
  ret i32 %code
}

declare i32 @act(i32)
declare i32 @printf(ptr, ...)
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
declare i32 @llvm.eh.typeid.for.p0(ptr)

; CHECK:      returned 7
; CHECK-NEXT: cleanup 1 1.0
; CHECK-NEXT: returned 1240
; CHECK-NEXT: cleanup 2 2.0
; CHECK-NEXT: returned 2205
; CHECK-NEXT: cleanup 3 3.0
; CHECK-NEXT: escaped
