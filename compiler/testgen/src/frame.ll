@format = private constant [7 x i8] c"%u %u\0A\00"
@words = global [$n x [2 x i32]] zeroinitializer
@state = global i32 1
declare i32 @printf(ptr, ...)

; Being weak, these may be replaced at link time, so the optimiser learns nothing from their bodies.
define weak void @use(i32 %value) {
  %old = load i32, ptr @state
  %scaled = mul i32 %old, 1664525
  %mixed = add i32 %scaled, %value
  %new = add i32 %mixed, 1013904223
  store i32 %new, ptr @state
  ret void
}

define weak i32 @next() {
  call void @use(i32 0)
  %value = load i32, ptr @state
  ret i32 %value
}

define weak i1 @test() {
  %value = call i32 @next()
  %is_negative = icmp slt i32 %value, 0
  ret i1 %is_negative
}

define weak void @change(ptr %place) {
  %old = load i32, ptr %place
  call void @use(i32 %old)
  %new = call i32 @next()
  store i32 %new, ptr %place
  ret void
}

define weak i32 @personality(...) {
  ret i32 0
}

define i32 @main() {
  %first = call i32 @large(i32 3, ptr @words)
  call void @use(i32 %first)
  %second = call i32 @large(i32 7, ptr @words)
  %state = load i32, ptr @state
  call i32 (ptr, ...) @printf(ptr @format, i32 %second, i32 %state)
  ret i32 0
}
