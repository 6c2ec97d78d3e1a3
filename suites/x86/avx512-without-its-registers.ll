; The intrinsics that programs use in a path for AVX-512 are computed from simpler steps, so this runs on any x86-64.
; RUN: %if cc %{ llc -O0 -verify-machineinstrs -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t | FileCheck --match-full-lines %s %}
; RUN: %if cc %{ llc -O2 -verify-machineinstrs -relocation-model=pic %s -o %t.s && cc %t.s -o %t && %t | FileCheck --match-full-lines %s %}

@format = private constant [13 x i8] c"%x %x %x %x\0A\00"
declare i32 @printf(ptr, ...)

define void @show(<4 x i32> %lanes) {
  %a = extractelement <4 x i32> %lanes, i32 0
  %b = extractelement <4 x i32> %lanes, i32 1
  %c = extractelement <4 x i32> %lanes, i32 2
  %d = extractelement <4 x i32> %lanes, i32 3
  call i32 (ptr, ...) @printf(ptr @format, i32 %a, i32 %b, i32 %c, i32 %d)
  ret void
}

define void @check(<4 x i32> %low, <4 x i32> %high, i4 %bits) {
  ; With these operands, each byte of the result is the table itself.
  %table = call <4 x i32> @llvm.x86.avx512.pternlog.d.128(<4 x i32> splat (i32 u0xf0), <4 x i32> splat (i32 u0xcc), <4 x i32> splat (i32 u0xaa), i32 u0xca)
  call void @show(<4 x i32> %table)
; CHECK: ca ca ca ca
  %inverted = call <4 x i32> @llvm.x86.avx512.pternlog.d.128(<4 x i32> splat (i32 u0xf0), <4 x i32> splat (i32 u0xcc), <4 x i32> splat (i32 u0xaa), i32 u0x2b)
  call void @show(<4 x i32> %inverted)
; CHECK-NEXT: ffffff2b ffffff2b ffffff2b ffffff2b
  %permuted = call <4 x i32> @llvm.x86.avx512.vpermi2var.d.128(<4 x i32> %low, <4 x i32> <i32 7, i32 0, i32 12, i32 -6>, <4 x i32> %high)
  call void @show(<4 x i32> %permuted)
; CHECK-NEXT: 8 1 5 3
  %mask = bitcast i4 %bits to <4 x i1>
  %compressed = call <4 x i32> @llvm.x86.avx512.mask.compress.v4i32(<4 x i32> %low, <4 x i32> %high, <4 x i1> %mask)
  call void @show(<4 x i32> %compressed)
; CHECK-NEXT: 1 3 7 8
  %expanded = call <4 x i32> @llvm.x86.avx512.mask.expand.v4i32(<4 x i32> %low, <4 x i32> %high, <4 x i1> %mask)
  call void @show(<4 x i32> %expanded)
; CHECK-NEXT: 1 6 2 8
  %slot = alloca <4 x i32>
  store <4 x i32> zeroinitializer, ptr %slot
  call void @llvm.masked.compressstore.v4i32(<4 x i32> %high, ptr %slot, <4 x i1> %mask)
  %loaded = call <4 x i32> @llvm.masked.expandload.v4i32(ptr %slot, <4 x i1> <i1 false, i1 true, i1 true, i1 true>, <4 x i32> %low)
  call void @show(<4 x i32> %loaded)
; CHECK-NEXT: 1 5 7 0
  %bytes = bitcast <4 x i32> <i32 u0x01020304, i32 u0xff, i32 0, i32 -1> to <16 x i8>
  %dot = call <4 x i32> @llvm.x86.avx512.vpdpbusd.128(<4 x i32> %low, <16 x i8> %bytes, <16 x i8> %bytes)
  call void @show(<4 x i32> %dot)
; CHECK-NEXT: 1f ffffff03 3 fffffc08
  ret void
}

define i32 @main() {
  call void @check(<4 x i32> <i32 1, i32 2, i32 3, i32 4>, <4 x i32> <i32 5, i32 6, i32 7, i32 8>, i4 5)
  ret i32 0
}

declare <4 x i32> @llvm.x86.avx512.pternlog.d.128(<4 x i32>, <4 x i32>, <4 x i32>, i32)
declare <4 x i32> @llvm.x86.avx512.vpermi2var.d.128(<4 x i32>, <4 x i32>, <4 x i32>)
declare <4 x i32> @llvm.x86.avx512.mask.compress.v4i32(<4 x i32>, <4 x i32>, <4 x i1>)
declare <4 x i32> @llvm.x86.avx512.mask.expand.v4i32(<4 x i32>, <4 x i32>, <4 x i1>)
declare <4 x i32> @llvm.x86.avx512.vpdpbusd.128(<4 x i32>, <16 x i8>, <16 x i8>)
