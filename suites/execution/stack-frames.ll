; Dynamic, over-aligned and huge frames, with calls that pass arguments on the stack.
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

define i64 @ninth(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %g, i64 %h, i64 %i) {
  %r = sub i64 %i, %h
  ret i64 %r
}

define i64 @misalignment(ptr %p, i64 %align) {
  %address = ptrtoint ptr %p to i64
  %r = urem i64 %address, %align
  ret i64 %r
}

define i64 @dynamic(i32 %n) {
entry:
  %fixed = alloca i64, align 64
  store i64 0, ptr %fixed
  br label %loop
loop:
  %size = phi i32 [ %n, %entry ], [ %smaller, %loop ]
  %mark = call ptr @llvm.stacksave.p0()
  %array = alloca i64, i32 %size, align 32
  store i64 7, ptr %array
  %difference = call i64 @ninth(i64 1, i64 2, i64 3, i64 4, i64 5, i64 6, i64 7, i64 8, i64 10)
  %off = call i64 @misalignment(ptr %array, i64 32)
  %kept = load i64, ptr %array
  %old = load i64, ptr %fixed
  %a = add i64 %old, %kept
  %b = add i64 %difference, %off
  %new = add i64 %a, %b
  store i64 %new, ptr %fixed
  call void @llvm.stackrestore.p0(ptr %mark)
  %smaller = sub i32 %size, 1
  %more = icmp ne i32 %smaller, 0
  br i1 %more, label %loop, label %done
done:
  %fixed_off = call i64 @misalignment(ptr %fixed, i64 64)
  %r = add i64 %new, %fixed_off
  ret i64 %r
}

define i64 @huge(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i64 %on_stack) {
  %aligned = alloca i8, align 128
  %array = alloca [70001 x i16]
  %reals = alloca [40000 x double]
  %end = getelementptr i16, ptr %array, i32 70000
  %last = getelementptr double, ptr %reals, i32 39999
  %real = sitofp i64 %on_stack to double
  store volatile i16 -3, ptr %end
  store volatile double %real, ptr %last
  %off = call i64 @misalignment(ptr %aligned, i64 128)
  %short = load volatile i16, ptr %end
  %again = load volatile double, ptr %last
  %x = sext i16 %short to i64
  %y = fptosi double %again to i64
  %product = mul i64 %x, %y
  %r = add i64 %product, %off
  ret i64 %r
}

declare ptr @llvm.stacksave.p0()
declare void @llvm.stackrestore.p0(ptr)

define i32 @main() {
  %r1 = call i64 @dynamic(i32 3000)
  call void @show(i64 %r1)
  %r2 = call i64 @huge(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 41)
  call void @show(i64 %r2)
  ret i32 0
}

; CHECK: 27000
; CHECK-NEXT: -123
