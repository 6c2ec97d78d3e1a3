; A piece that stays in memory keeps the lifetime of the whole.
; RUN: opt -S -passes=sroa %s | FileCheck %s

; CHECK: %[[PIECE:.*]] = alloca i32
; CHECK-NEXT: lifetime.start.p0(ptr %[[PIECE]])
; CHECK-NEXT: store volatile i32 %x, ptr %[[PIECE]]
; CHECK-NEXT: lifetime.end.p0(ptr %[[PIECE]])
; CHECK-NEXT: ret i32 %x
define i32 @f(i32 %x) {
  %pair = alloca { i32, i32 }
  call void @llvm.lifetime.start(ptr %pair)
  %second = getelementptr i8, ptr %pair, i64 4
  store volatile i32 %x, ptr %pair
  store i32 %x, ptr %second
  %value = load i32, ptr %second
  call void @llvm.lifetime.end(ptr %pair)
  ret i32 %value
}
