; All that is defined becomes private, but for the names to keep.
; RUN: opt -S -internalize -internalize-public-api-list=main,other %s | FileCheck %s
; RUN: opt -S -passes='internalize<preserve-gv=main>' %s | FileCheck %s

$alone = comdat any

; CHECK: @count = internal global
@count = hidden global i32 0

; CHECK: define internal void @alone() {
define linkonce_odr void @alone() comdat {
  ret void
}

; CHECK: define i32 @main()
define i32 @main() {
  ret i32 0
}
