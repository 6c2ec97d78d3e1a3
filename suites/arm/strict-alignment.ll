; With +strict-align, no access is wider than its alignment.
; RUN: llc -mtriple=armv7-linux-gnueabihf %s -o %t.s && FileCheck %s < %t.s
; RUN: %if qemu-arm %{ arm-linux-gnueabihf-gcc -static %t.s -o %t && qemu-arm %t %}

@from = global [9 x i8] c"\00\01\02\03\04\05\06\07\08", align 8
@to = global [9 x i8] zeroinitializer, align 8

define void @bytes(ptr %to, ptr %from) "target-features"="+strict-align" {
; CHECK-LABEL: bytes:
; CHECK-NOT: {{(ldr|str)h?[[:space:]]}}
; CHECK: .size bytes
  %word = load i32, ptr %from, align 1
  store i32 %word, ptr %to, align 1
  %double = load double, ptr %from, align 1
  store double %double, ptr %to, align 1
  ret void
}

define i32 @halves(ptr %from) "target-features"="+strict-align" {
; CHECK-LABEL: halves:
; CHECK-COUNT-2: ldrh
  %word = load i32, ptr %from, align 2
  ret i32 %word
}

define i32 @main() {
  call void @bytes(ptr getelementptr (i8, ptr @to, i32 1), ptr getelementptr (i8, ptr @from, i32 1))
  %word = call i32 @halves(ptr getelementptr (i8, ptr @to, i32 4))
  %status = sub i32 %word, u0x07060504
  %wrong = icmp ne i32 %status, 0
  %r = zext i1 %wrong to i32
  ret i32 %r
}
