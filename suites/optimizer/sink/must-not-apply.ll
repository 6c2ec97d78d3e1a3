; Nothing moves past a write to what it reads, or into a loop.
; RUN: opt -S %s -o %t.before && opt -S -passes='sink' %s | diff %t.before -

declare i1 @more(i32)

define i32 @overwritten(ptr %p, ptr %q, i1 %c) {
entry:
  %value = load i32, ptr %p
  store i32 0, ptr %q
  br i1 %c, label %yes, label %no
yes:
  ret i32 %value
no:
  ret i32 0
}

define void @into_a_loop(i32 %x, i1 %c) {
entry:
  %square = mul i32 %x, %x
  br i1 %c, label %loop, label %out
loop:
  %again = call i1 @more(i32 %square)
  br i1 %again, label %loop, label %out
out:
  ret void
}
