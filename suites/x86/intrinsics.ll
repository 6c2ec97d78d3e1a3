; Intrinsics that every x86 has, and those whose results a comparison with another compiler could not check.
; RUN: %if cc %{ llc -verify-machineinstrs -relocation-model=pic -O0 %s -o %t.s && cc %t.s -o %t -lm && %t | FileCheck --match-full-lines %s %}
; RUN: %if cc %{ llc -verify-machineinstrs -relocation-model=pic -O2 -filetype=obj %s -o %t.o && cc %t.o -o %t -lm && %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-i386 %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=i686-linux-gnu -O0 %s -o %t.s && i686-linux-gnu-gcc -static %t.s -o %t -lm && qemu-i386 %t | FileCheck --match-full-lines %s %}
; RUN: %if qemu-i386 %{ llc -verify-machineinstrs -relocation-model=pic -mtriple=i686-linux-gnu -O2 -filetype=obj %s -o %t.o && i686-linux-gnu-gcc -static %t.o -o %t -lm && qemu-i386 %t | FileCheck --match-full-lines %s %}

@format = private constant [6 x i8] c"%llx\0A\00"
declare i32 @printf(ptr, ...)

define void @show(i64 %value) {
  call i32 (ptr, ...) @printf(ptr @format, i64 %value)
  ret void
}

define void @show32(i32 %value) {
  %wide = zext i32 %value to i64
  call void @show(i64 %wide)
  ret void
}

define i32 @main(i32 %argc) {
  call void @llvm.x86.sse2.pause()
  %lanes = insertelement <4 x i32> zeroinitializer, i32 %argc, i32 0
  %by_number = call <4 x i32> @llvm.x86.sse2.pslli.d(<4 x i32> %lanes, i32 6)
  %shifted = call <4 x i32> @llvm.x86.sse2.pslli.d(<4 x i32> %by_number, i32 %argc)
  %bytes = bitcast <4 x i32> %shifted to <16 x i8>
  %signs = call i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8> %bytes)
  call void @show32(i32 %signs)
; CHECK: 1
  %gone = call <4 x i32> @llvm.x86.sse2.pslli.d(<4 x i32> %lanes, i32 256)
  %nothing = extractelement <4 x i32> %gone, i32 0
  call void @show32(i32 %nothing)
; CHECK-NEXT: 0
  %low = call { i8, i32 } @llvm.x86.addcarry.32(i8 0, i32 -1, i32 %argc)
  %carry = extractvalue { i8, i32 } %low, 0
  %high = call { i8, i32 } @llvm.x86.addcarry.32(i8 %carry, i32 2, i32 3)
  %sum = extractvalue { i8, i32 } %high, 1
  call void @show32(i32 %sum)
; CHECK-NEXT: 6
  %before = call i64 @llvm.x86.rdtsc()
  %after = call i64 @llvm.x86.rdtsc()
  %has_passed = icmp ugt i64 %after, %before
  %passed = zext i1 %has_passed to i32
  call void @show32(i32 %passed)
; CHECK-NEXT: 1
  ret i32 0
}

declare void @llvm.x86.sse2.pause()
declare <4 x i32> @llvm.x86.sse2.pslli.d(<4 x i32>, i32)
declare i32 @llvm.x86.sse2.pmovmskb.128(<16 x i8>)
declare { i8, i32 } @llvm.x86.addcarry.32(i8, i32, i32)
declare i64 @llvm.x86.rdtsc()
