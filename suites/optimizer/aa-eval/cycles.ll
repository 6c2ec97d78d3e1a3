; Unreachable code may compute an index from itself, which taking an address apart must not follow for ever.
; RUN: opt -passes=aa-eval -print-all-alias-modref-info -disable-output %s 2>&1 | FileCheck %s
; CHECK-COUNT-6: MayAlias:
define void @cycles(ptr %p) {
  store i8 0, ptr %p
  ret void
dead:
  %sum = add i64 %sum, 1
  %product = mul i64 %product, 3
  %shifted = shl i64 %shifted, 1
  %a = getelementptr i8, ptr %p, i64 %sum
  %b = getelementptr i8, ptr %p, i64 %product
  %c = getelementptr i8, ptr %p, i64 %shifted
  store i8 0, ptr %a
  store i8 0, ptr %b
  store i8 0, ptr %c
  ret void
}
