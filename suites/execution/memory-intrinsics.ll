; Copies and fills of awkward sizes touch exactly their bytes, and a move may overlap.
; RUN: lli %s | FileCheck --match-full-lines %s
; RUN: %if cc %{ %check-on-x86 %}
; RUN: %if qemu-i386 %{ %check-on-i386 %}
; RUN: %if qemu-arm %{ %check-on-arm %}
; RUN: %if qemu-aarch64 %{ %check-on-aarch64 %}

@format = private constant [6 x i8] c"%lld\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

@buffer = global [96 x i8] zeroinitializer, align 4
@text = constant [48 x i8] c"The quick brown fox jumps over the lazy old dog.", align 4

define i64 @checksum() {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i64 [ 0, %entry ], [ %more, %loop ]
  %place = getelementptr i8, ptr @buffer, i32 %i
  %byte = load i8, ptr %place
  %wide = zext i8 %byte to i64
  %scaled = mul i64 %sum, 31
  %more = add i64 %scaled, %wide
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 96
  br i1 %again, label %loop, label %done
done:
  ret i64 %more
}

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

define i32 @main() {
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 @buffer, ptr align 4 @text, i32 44, i1 false)
  %r1 = call i64 @checksum()
  call void @show(i64 %r1)
  call void @llvm.memcpy.p0.p0.i32(ptr getelementptr (i8, ptr @buffer, i32 61), ptr @text, i32 7, i1 false)
  %r2 = call i64 @checksum()
  call void @show(i64 %r2)
  call void @llvm.memmove.p0.p0.i32(ptr getelementptr (i8, ptr @buffer, i32 3), ptr @buffer, i32 39, i1 false)
  %r3 = call i64 @checksum()
  call void @show(i64 %r3)
  %byte = load i8, ptr @text
  call void @llvm.memset.p0.i32(ptr getelementptr (i8, ptr @buffer, i32 70), i8 %byte, i32 19, i1 false)
  %r4 = call i64 @checksum()
  call void @show(i64 %r4)
  ret i32 0
}

; CHECK: 5457514583422506146
; CHECK-NEXT: 5822869449937838616
; CHECK-NEXT: 455522454083219832
; CHECK-NEXT: 458361375456905508
