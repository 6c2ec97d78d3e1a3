@_ZTIi = external constant ptr
@_ZTIc = external constant ptr

declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_allocate_exception(i64) nounwind
declare void @__cxa_throw(ptr, ptr, ptr) noreturn
declare ptr @__cxa_begin_catch(ptr) nounwind
declare void @__cxa_end_catch() nounwind
declare noalias ptr @malloc(i64) nounwind
declare i32 @_setjmp(ptr) returns_twice nounwind
declare void @longjmp(ptr, i32) noreturn nounwind

define internal void @throw_if(i1 %throws, ptr %type) #0 {
  br i1 %throws, label %throw, label %return
throw:
  %object = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %object, ptr %type, ptr null)
  unreachable
return:
  ret void
}

define internal void @jump_if(i1 %jumps, ptr %buffer) #0 {
  br i1 %jumps, label %jump, label %return
jump:
  call void @longjmp(ptr %buffer, i32 1)
  unreachable
return:
  ret void
}
