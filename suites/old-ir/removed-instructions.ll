; Instructions, intrinsics and constant expressions that no longer exist still mean what they meant.
; RUN: llvm-as < %s | lli | FileCheck %s
; RUN: opt -S %s | not grep {llvm.atomic\\|llvm.memset.i32}

@format = constant [16 x i8] c"%d %d %d %d %d\0A\00"
@counter = global i32 40
@odd = global i64 and (i64 ptrtoint (i32* @counter to i64), i64 1)

declare i32 @printf(i8*, ...)
declare void @llvm.memset.i32(i8*, i8, i32, i32)
declare i32 @llvm.atomic.load.add.i32.p0i32(i32*, i32)

define { i32, i32 } @pair() {
  ret i32 1, i32 2
}

define void @throws() {
  unwind
}

; CHECK: 16843009 2 42 0 1
define i32 @main() {
entry:
  %cells = malloc i32, i32 3
  %bytes = bitcast i32* %cells to i8*
  call void @llvm.memset.i32(i8* %bytes, i8 1, i32 12, i32 4)
  %last = getelementptr i32* %cells, i32 2
  %filled = load i32* %last
  free i32* %cells
  %both = call { i32, i32 } @pair()
  %second = getresult { i32, i32 } %both, 1
  call i32 @llvm.atomic.load.add.i32.p0i32(i32* @counter, i32 %second)
  invoke void @throws() to label %done unwind label %done

done:
  %count = load i32* @counter
  %low = load i64* @odd
  call i32 (i8*, ...)* @printf(i8* getelementptr ([16 x i8]* @format, i32 0, i32 0), i32 %filled, i32 %second, i32 %count, i64 %low, i32 zext (i1 icmp ne (i32* @counter, i32* null) to i32))
  ret i32 0
}
