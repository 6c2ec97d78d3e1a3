; What follows from seeing every use of a private global.
; RUN: opt -S -passes=globalopt %s | FileCheck %s --implicit-check-not=@limit --implicit-check-not=@log \
; RUN:   --implicit-check-not=@scratch --implicit-check-not=@handler --implicit-check-not=@nickname

; CHECK: @table = internal unnamed_addr constant [2 x i32]
@table = internal global [2 x i32] [i32 3, i32 4]
@limit = internal global i32 5
@log = internal global [8 x i32] zeroinitializer
; CHECK: @mode = internal unnamed_addr global i1 false
@mode = internal global i32 10
@scratch = internal global i32 0
@handler = internal global ptr null
; CHECK: @point.0 = internal unnamed_addr global i32 1
; CHECK: @point.1 = internal unnamed_addr global i64 2
@point = internal global { i32, i64 } { i32 1, i64 2 }
@nickname = internal alias void (), ptr @work

; CHECK-LABEL: @never_changed(
; CHECK-NEXT: ret i32 5
define i32 @never_changed() {
  store i32 5, ptr @limit
  %v = load i32, ptr @limit
  ret i32 %v
}

define i32 @indexed(i64 %i) {
  %p = getelementptr i32, ptr @table, i64 %i
  %v = load i32, ptr %p
  ret i32 %v
}

; CHECK-LABEL: @never_read(
; CHECK-NEXT: ret void
define void @never_read(i64 %i, i32 %v) {
  %p = getelementptr i32, ptr @log, i64 %i
  store i32 %v, ptr %p
  ret void
}

; CHECK-LABEL: @two_values(
; CHECK: %v = select i1 %v.b, i32 20, i32 10
; CHECK-NEXT: store i1 true, ptr @mode
define i32 @two_values() {
  %v = load i32, ptr @mode
  store i32 20, ptr @mode
  ret i32 %v
}

; CHECK-LABEL: @written_first(
; CHECK-NEXT: alloca i32
; CHECK: ret i32
define i32 @written_first(i32 %x) norecurse {
  store i32 %x, ptr @scratch
  %v = load i32, ptr @scratch
  ret i32 %v
}

; CHECK: define internal fastcc void @work() unnamed_addr
define internal void @work() {
  ret void
}

define void @install() {
  store ptr @work, ptr @handler
  ret void
}

; CHECK-LABEL: @dispatch(
; CHECK-NEXT: call fastcc void @work()
; CHECK-NEXT: call fastcc void @work()
define void @dispatch() {
  %f = load ptr, ptr @handler
  call void %f()
  call void @nickname()
  ret void
}

define i64 @fields(i32 %x, i64 %y) {
  %second = getelementptr { i32, i64 }, ptr @point, i32 0, i32 1
  %a = load i32, ptr @point
  %b = load i64, ptr %second
  store i32 %x, ptr @point
  store i64 %y, ptr %second
  %wide = zext i32 %a to i64
  %sum = add i64 %wide, %b
  ret i64 %sum
}
