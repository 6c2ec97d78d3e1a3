; Integers of several words: carries, long multiplication and division, shifts and conversions.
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

@real = private constant [7 x i8] c"%.17g\0A\00"

define void @show_real(double %value) {
  call i32 (ptr, ...) @printf(ptr @real, double %value)
  ret void
}

define void @show_wide(i256 %value) {
entry:
  br label %loop
loop:
  %rest = phi i256 [ %value, %entry ], [ %higher, %loop ]
  %word = trunc i256 %rest to i64
  call void @show(i64 %word)
  %higher = lshr i256 %rest, 64
  %more = icmp ne i256 %higher, 0
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @exercise(i128 %a, i128 %b, i32 %by) {
  %amount = zext i32 %by to i128
  %add = add i128 %a, %b
  %add.wide = zext i128 %add to i256
  call void @show_wide(i256 %add.wide)
  %sub = sub i128 %a, %b
  %sub.wide = zext i128 %sub to i256
  call void @show_wide(i256 %sub.wide)
  %mul = mul i128 %a, %b
  %mul.wide = zext i128 %mul to i256
  call void @show_wide(i256 %mul.wide)
  %sdiv = sdiv i128 %a, %b
  %sdiv.wide = zext i128 %sdiv to i256
  call void @show_wide(i256 %sdiv.wide)
  %urem = urem i128 %a, %b
  %urem.wide = zext i128 %urem to i256
  call void @show_wide(i256 %urem.wide)
  %shl = shl i128 %a, %amount
  %shl.wide = zext i128 %shl to i256
  call void @show_wide(i256 %shl.wide)
  %ashr = ashr i128 %a, %amount
  %ashr.wide = zext i128 %ashr to i256
  call void @show_wide(i256 %ashr.wide)
  %square = mul i256 %mul.wide, %mul.wide
  %back = udiv i256 %square, %urem.wide
  call void @show_wide(i256 %back)
  %real = sitofp i256 %square to double
  call void @show_real(double %real)
  %whole = fptosi double %real to i256
  call void @show_wide(i256 %whole)
  ret void
}

; A shift of a constant by a whole number of words once moved bits within the words too.
define i64 @whole_words() {
  %moved = shl i256 12345678901234567890123456789, 128
  %top = lshr i256 %moved, 192
  %r = trunc i256 %top to i64
  ret i64 %r
}

define i32 @main() {
  call void @exercise(i128 -98765432109876543210987654321098765, i128 18446744073709551629, i32 67)
  %r1 = call i64 @whole_words()
  call void @show(i64 %r1)
  ret i32 0
}

; CHECK: -5549898291852431360
; CHECK-NEXT: -5354084802999887
; CHECK-NEXT: -5549898291852431386
; CHECK-NEXT: -5354084802999889
; CHECK-NEXT: 1638298500756598615
; CHECK-NEXT: -5619501394291429908
; CHECK-NEXT: -5354084802999887
; CHECK-NEXT: -1
; CHECK-NEXT: -5480295189413432660
; CHECK-NEXT: 0
; CHECK-NEXT: -7505698187400347752
; CHECK-NEXT: -669260600374986
; CHECK-NEXT: -1
; CHECK-NEXT: -90876996626328749
; CHECK-NEXT: 7396508060374265142
; CHECK-NEXT: -5757213098427593021
; CHECK-NEXT: 5.5989432749408711e+76
; CHECK-NEXT: 0
; CHECK-NEXT: 0
; CHECK-NEXT: 0
; CHECK-NEXT: 8919631242197743616
; CHECK-NEXT: 669260594
