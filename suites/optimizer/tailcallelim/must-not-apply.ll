; No call is marked that may see the frame, and recursion stays where a loop would differ.
; RUN: opt -S -passes=tailcallelim %s | FileCheck %s --implicit-check-not='tail call void @effect' --implicit-check-not=tailrecurse

@place = global ptr null
declare void @effect(...)
declare ptr @find(ptr) memory(read) nounwind
declare i32 @setjmp(ptr) returns_twice

define void @escapes_in_an_earlier_round() {
entry:
  %slot = alloca i32
  br label %loop
loop:
  call void (...) @effect()
  store ptr %slot, ptr @place
  br label %loop
}

define void @through_a_number() {
  %slot = alloca i32
  %number = ptrtoint ptr %slot to i64
  %moved = add i64 %number, 1
  call void (...) @effect(i64 %moved)
  ret void
}

define void @through_a_result() {
  %slot = alloca i32
  %found = call ptr @find(ptr %slot)
  call void (...) @effect(ptr %found)
  ret void
}

define void @own_copy(ptr byval(i32) %p) {
  call void (...) @effect(ptr %p)
  ret void
}

define void @dynamic(i32 %n) {
  %slot = alloca i8, i32 %n
  call void (...) @effect(ptr %slot)
  ret void
}

define void @variable_arguments(ptr %list, ...) {
  call void @llvm.va_start(ptr %list)
  call void (...) @effect(ptr %list)
  ret void
}

define void @frame_address() {
  %frame = call ptr @llvm.frameaddress(i32 0)
  call void (...) @effect(ptr %frame)
  ret void
}

define void @second_return() {
  call i32 @setjmp(ptr @place)
  call void (...) @effect()
  ret void
}

define void @disabled() "disable-tail-calls"="true" {
  call void (...) @effect()
  call void @disabled()
  ret void
}

define void @bundle() {
  call void (...) @effect() [ "deopt"() ]
  ret void
}

; CHECK-LABEL: @growing_stack(
; CHECK: call void @growing_stack(
define void @growing_stack(i32 %n) {
  %slot = alloca i8, i32 %n
  store volatile i8 0, ptr %slot
  call void @growing_stack(i32 %n)
  ret void
}

define void @never_starts_again() {
  %slot = alloca i8
  store volatile i8 0, ptr %slot
  call void @llvm.lifetime.end(ptr %slot)
  call void @never_starts_again()
  ret void
}

define i32 @not_associative(i32 %n) {
  %inner = call i32 @not_associative(i32 %n)
  %difference = sub i32 %n, %inner
  ret i32 %difference
}

define float @rounds(float %x) {
  %inner = call float @rounds(float %x)
  %sum = fadd float %x, %inner
  ret float %sum
}

define i32 @reads_what_the_call_writes(i32 %n) {
  store i32 %n, ptr @place
  %inner = call i32 @reads_what_the_call_writes(i32 %n)
  %value = load i32, ptr @place
  %sum = add i32 %inner, %value
  ret i32 %sum
}

define i32 @divides_only_after_the_call(i32 %n) {
  %inner = call i32 @divides_only_after_the_call(i32 %n)
  %quotient = udiv i32 1, %n
  %sum = add i32 %inner, %quotient
  ret i32 %sum
}

declare { i32, i32 } @pair()
declare i32 @number()

; CHECK-LABEL: @swaps_the_fields(
; CHECK: ret { i32, i32 } %whole
define { i32, i32 } @swaps_the_fields() {
  %inner = call { i32, i32 } @pair()
  %a = extractvalue { i32, i32 } %inner, 0
  %b = extractvalue { i32, i32 } %inner, 1
  %half = insertvalue { i32, i32 } poison, i32 %b, 0
  %whole = insertvalue { i32, i32 } %half, i32 %a, 1
  ret { i32, i32 } %whole
}

; CHECK-LABEL: @loses_bits(
; CHECK: ret i32 %wide
define i32 @loses_bits() {
  %inner = call i32 @number()
  %narrow = trunc i32 %inner to i8
  %wide = sext i8 %narrow to i32
  ret i32 %wide
}
