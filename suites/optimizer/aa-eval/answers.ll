; Each kind of answer is listed and counted.
; RUN: opt -passes=aa-eval -print-all-alias-modref-info -disable-output %s 2>&1 | FileCheck %s

; CHECK: Function: f: 4 pointers, 0 call sites
; CHECK-DAG: NoAlias: i32* %p, i32* %q
; CHECK-DAG: MayAlias: i32* %other, i32* %p
; CHECK-DAG: MustAlias: i64* %p, i32* %p
; CHECK-DAG: PartialAlias (off 4): i64* %p, i32* %q
; CHECK: 6 Total Alias Queries Performed
define void @f(ptr %p, ptr %other) {
  %q = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %p
  store i64 0, ptr %p
  store i32 0, ptr %q
  store i32 0, ptr %other
  ret void
}
