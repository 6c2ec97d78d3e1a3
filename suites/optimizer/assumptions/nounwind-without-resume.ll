; A function with no resume can still unwind: an exception that its landing pad does not catch passes through to the caller's handler.
; REQUIRES: cxx
; RUN: opt -O2 -mtriple=x86_64-linux-gnu %s | llc -O2 -mtriple=x86_64-linux-gnu -relocation-model=pic -o %t.s && c++ %t.s -o %t && %t

@_ZTIi = external constant ptr
@_ZTIc = external constant ptr

define void @throw_int() noinline {
  %object = call ptr @__cxa_allocate_exception(i64 4)
  call void @__cxa_throw(ptr %object, ptr @_ZTIi, ptr null)
  ret void
}

define void @catches_char() noinline personality ptr @__gxx_personality_v0 {
  invoke void @throw_int() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr @_ZTIc
  call void @exit(i32 1) nounwind
  unreachable
done:
  ret void
}

; Its cleanup runs only if the search for a handler finds one further up.
define void @cleans_up() noinline personality ptr @__gxx_personality_v0 {
  invoke void @throw_int() to label %done unwind label %pad
pad:
  landingpad { ptr, i32 } cleanup
  call void @exit(i32 0) nounwind
  unreachable
done:
  ret void
}

define i32 @main() personality ptr @__gxx_personality_v0 {
  invoke void @catches_char() to label %wrong unwind label %first
first:
  landingpad { ptr, i32 } catch ptr null
  invoke void @cleans_up() to label %wrong unwind label %second
second:
  landingpad { ptr, i32 } catch ptr null
  ret i32 3
wrong:
  ret i32 2
}

declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare i32 @__gxx_personality_v0(...)
declare void @exit(i32)
