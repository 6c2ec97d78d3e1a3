; A 32-bit distance between two globals leads to the right one, though each is an object of its own.
; RUN: lli %s | FileCheck %s --match-full-lines
; RUN: lli -mtriple=armv7-linux-gnueabihf %s | FileCheck %s --match-full-lines

; CHECK:      third second first

@table = private constant [3 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @first.text to i64), i64 ptrtoint (ptr @table to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @second.text to i64), i64 ptrtoint (ptr @table to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @third.text to i64), i64 ptrtoint (ptr @table to i64)) to i32)
]
@spacers = global [4 x ptr] [ptr @a, ptr @b, ptr @c, ptr @d]
@a = global i8 0
@b = global i8 0
@c = global i8 0
@d = global i8 0

define i32 @main() {
  %by_intrinsic = call ptr @llvm.load.relative.i32(ptr @table, i32 8)
  %distance = load i32, ptr getelementptr (i32, ptr @table, i32 1)
  %wide = sext i32 %distance to i64
  %by_extension = getelementptr i8, ptr @table, i64 %wide
  %index = load i32, ptr @table
  %by_index = getelementptr i8, ptr @table, i32 %index
  call i32 (ptr, ...) @printf(ptr @"%s %s %s\0A", ptr %by_intrinsic, ptr %by_extension, ptr %by_index)
  ret i32 0
}

@first.text = private constant [6 x i8] c"first\00"
@second.text = private constant [7 x i8] c"second\00"
@third.text = private constant [6 x i8] c"third\00"
@"%s %s %s\0A" = private constant [10 x i8] c"%s %s %s\0A\00"

declare ptr @llvm.load.relative.i32(ptr, i32)
declare i32 @printf(ptr, ...)
