; qsort and bsearch call back into the program. Elements that compare equal keep their order.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      030c11353a336300
; CHECK-NEXT: c (nil)
; CHECK-NEXT: 63353a330c110300
; CHECK-NEXT: be or to

@numbers = global [8 x i8] c"\35\0C\3A\03\11\63\33\00"
@present = constant i8 95
@absent = constant i8 70

define i32 @by_tens(ptr %left, ptr %right) {
  %a = load i8, ptr %left
  %b = load i8, ptr %right
  %a.tens = udiv i8 %a, 10
  %b.tens = udiv i8 %b, 10
  %difference = sub i8 %a.tens, %b.tens
  %order = sext i8 %difference to i32
  ret i32 %order
}

define i32 @times(ptr %left, ptr %right, ptr %direction) {
  %order = call i32 @by_tens(ptr %left, ptr %right)
  %factor = ptrtoint ptr %direction to i32
  %product = mul i32 %order, %factor
  ret i32 %product
}

define void @show() {
  %bytes = load i64, ptr @numbers
  %in_order = call i64 @llvm.bswap.i64(i64 %bytes)
  call i32 (ptr, ...) @printf(ptr @"%016lx\0A", i64 %in_order)
  ret void
}

@words = global [3 x [3 x i8]] [[3 x i8] c"to\00", [3 x i8] c"be\00", [3 x i8] c"or\00"]
declare i32 @strcmp(ptr, ptr)

define i32 @main() {
  call void @qsort(ptr @numbers, i64 7, i64 1, ptr @by_tens)
  call void @show()
  %found = call ptr @bsearch(ptr @present, ptr @numbers, i64 7, i64 1, ptr @by_tens)
  %missing = call ptr @bsearch(ptr @absent, ptr @numbers, i64 7, i64 1, ptr @by_tens)
  call i32 (ptr, ...) @printf(ptr @"%s %p\0A", ptr %found, ptr %missing)
  call void @qsort_r(ptr @numbers, i64 7, i64 1, ptr @times, ptr inttoptr (i64 -1 to ptr))
  call void @show()

  ; The comparison may be a library function.
  call void @qsort(ptr @words, i64 3, i64 3, ptr @strcmp)
  call i32 (ptr, ...) @printf(ptr @"%s %s %s\0A", ptr @words, ptr getelementptr (i8, ptr @words, i64 3), ptr getelementptr (i8, ptr @words, i64 6))
  ret i32 0
}

@"%016lx\0A" = private constant [8 x i8] c"%016lx\0A\00"
@"%s %p\0A" = private constant [7 x i8] c"%s %p\0A\00"
@"%s %s %s\0A" = private constant [10 x i8] c"%s %s %s\0A\00"

declare i64 @llvm.bswap.i64(i64)
declare i32 @printf(ptr, ...)
declare void @qsort(ptr, i64, i64, ptr)
declare ptr @bsearch(ptr, ptr, i64, i64, ptr)
declare void @qsort_r(ptr, i64, i64, ptr, ptr)
