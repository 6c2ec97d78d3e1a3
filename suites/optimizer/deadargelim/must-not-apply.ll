; Some caller is out of sight, or needs the signature as it is.
; RUN: opt -S %s -o %t.before && opt -S -passes='deadargelim' %s | diff %t.before -

@table = global ptr @addressed

define i32 @visible(i32 %idle) {
  ret i32 0
}

define internal i32 @addressed(i32 %idle) {
  ret i32 0
}

define internal i32 @jumped_to(i32 %idle) {
  ret i32 0
}

define internal i32 @jumps(i32 %idle) {
  %result = musttail call i32 @jumped_to(i32 poison)
  ret i32 %result
}
