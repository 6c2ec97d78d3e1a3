; Private globals that only each other use go.
; RUN: opt -S -passes=globaldce %s | FileCheck %s

; CHECK-NOT: @
@table = internal global ptr @callback

define internal ptr @callback() {
  ret ptr @table
}
