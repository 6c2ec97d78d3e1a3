; Each variable has its function analysed anew, so in a large function that would take quadratic time.
; RUN: opt -passes=globalopt -S %s | FileCheck %s --check-prefix=SMALL
; RUN: sed -n '/^@/,/^define/p' %s > %t.ll
; RUN: seq 5000 | sed 's/.*/  call void @tick()/' >> %t.ll
; RUN: sed '1,/^define/d' %s >> %t.ll
; RUN: opt -passes=globalopt -S %t.ll | FileCheck %s --check-prefix=LARGE

; SMALL-NOT: @scratch
; SMALL: %scratch = alloca i32
; LARGE-NOT: alloca
; LARGE: load i32, ptr @scratch

@scratch = internal global i32 0

declare void @tick()

define i32 @main(i32 %x) norecurse {
  store i32 %x, ptr @scratch
  %y = load i32, ptr @scratch
  ret i32 %y
}
