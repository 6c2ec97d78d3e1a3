; Memory and bit casts follow the module's byte order and pointer size.
; RUN: lli %s | FileCheck %s

target datalayout = "E-p:32:32"

@word = global { i32, ptr, i24 } { i32 u0x01020304, ptr @word, i24 u0x0a0b0c }
@format = constant [13 x i8] c"%x %x %x %x\0A\00"
declare i32 @printf(ptr, ...)

; CHECK: 1 a 102 8
define i32 @main() {
  %first = load i8, ptr @word
  %odd = load i8, ptr getelementptr (i8, ptr @word, i32 8)
  %halves = bitcast i32 u0x01020304 to <2 x i16>
  %high = extractelement <2 x i16> %halves, i32 0
  %bits = bitcast <4 x i1> <i1 1, i1 0, i1 0, i1 0> to i4
  %a = zext i8 %first to i32
  %b = zext i8 %odd to i32
  %c = zext i16 %high to i32
  %d = zext i4 %bits to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret i32 0
}
