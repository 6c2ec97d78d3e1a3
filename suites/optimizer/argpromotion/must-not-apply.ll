; The load might not run, or the memory may change before it.
; RUN: opt -S %s -o %t.before && opt -S -passes='argpromotion' %s | diff %t.before -

define internal i32 @guarded(ptr %p, i1 %c) {
  br i1 %c, label %yes, label %no
yes:
  %value = load i32, ptr %p
  ret i32 %value
no:
  ret i32 0
}

define internal i32 @overwritten(ptr dereferenceable(4) align 4 %p, ptr %q) {
  store i32 1, ptr %q
  %value = load i32, ptr %p
  ret i32 %value
}

define i32 @outer(ptr %p, i1 %c) {
  %a = call i32 @guarded(ptr %p, i1 %c)
  %b = call i32 @overwritten(ptr %p, ptr %p)
  ret i32 %b
}
