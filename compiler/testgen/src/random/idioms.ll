
@twin_a = private unnamed_addr constant [4 x i8] c"\01\02\03\04"
@twin_b = private unnamed_addr constant [4 x i8] c"\01\02\03\04"

define internal i32 @sum_down(i32 %n, i32 %last) #0 {
entry:
  %end = icmp eq i32 %n, 0
  br i1 %end, label %out, label %more
more:
  %less = sub i32 %n, 1
  %inner = call i32 @sum_down(i32 %less, i32 %last)
  %sum = add i32 %inner, %n
  ret i32 %sum
out:
  ret i32 %last
}

define internal i32 @peek_a(ptr %place, i32 %idle) #0 {
  %byte = load i8, ptr %place
  %wide = zext i8 %byte to i32
  ret i32 %wide
}

define internal i32 @peek_b(ptr %place, i32 %idle) #0 {
  %byte = load i8, ptr %place
  %wide = zext i8 %byte to i32
  ret i32 %wide
}

; It reads `%from` after it has begun to write, so the two must not be made one.
define void @produce(ptr captures(none) %to, ptr captures(none) %from) noinline nounwind willreturn {
  store i64 77, ptr %to, align 1
  %old = load i64, ptr %from, align 1
  %rest = getelementptr i8, ptr %to, i32 8
  store i64 %old, ptr %rest, align 1
  ret void
}
