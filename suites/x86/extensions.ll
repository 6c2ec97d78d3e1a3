; Each function uses the extensions that it has, whatever the others have.
; RUN: llc -O2 -verify-machineinstrs %s -o - | FileCheck %s

; CHECK-LABEL: plain:
; CHECK-NOT: popcnt
; CHECK: floor
define double @plain(i32 %x, ptr %p, double %y) {
  %ones = call i32 @llvm.ctpop.i32(i32 %x)
  store i32 %ones, ptr %p
  %whole = call double @llvm.floor.f64(double %y)
  ret double %whole
}

; CHECK-LABEL: second_level:
; CHECK: popcntl
; CHECK: roundsd $9
define double @second_level(i32 %x, ptr %p, double %y) "target-cpu"="x86-64-v2" {
  %ones = call i32 @llvm.ctpop.i32(i32 %x)
  store i32 %ones, ptr %p
  %whole = call double @llvm.floor.f64(double %y)
  ret double %whole
}

; CHECK-LABEL: bits:
; CHECK: lzcntq
; CHECK: shlxq
; CHECK: andnq
; CHECK: tzcntq
define i64 @bits(i64 %x, i64 %y) "target-features"="+lzcnt,+bmi,+bmi2" {
  %leading = call i64 @llvm.ctlz.i64(i64 %x, i1 false)
  %shifted = shl i64 %y, %leading
  %inverse = xor i64 %x, -1
  %masked = and i64 %inverse, %shifted
  %trailing = call i64 @llvm.cttz.i64(i64 %masked, i1 false)
  ret i64 %trailing
}

; CHECK-LABEL: wide:
; CHECK-NEXT: .cfi_startproc
; CHECK-NEXT: vaddpd %ymm1, %ymm0, %ymm0
; CHECK-NEXT: vfmadd213pd %ymm1, %ymm1, %ymm0
; CHECK-NEXT: retq
define <4 x double> @wide(<4 x double> %a, <4 x double> %b) "target-features"="+fma" {
  %sum = fadd <4 x double> %a, %b
  %fused = call <4 x double> @llvm.fma.v4f64(<4 x double> %sum, <4 x double> %b, <4 x double> %b)
  ret <4 x double> %fused
}

; CHECK-LABEL: leaves_no_upper_halves:
; CHECK: vmovups (%rdi), %ymm
; CHECK: vzeroupper
; CHECK-NEXT: retq
define void @leaves_no_upper_halves(ptr %from, ptr %to) "target-features"="+avx" {
  %all = load <8 x float>, ptr %from
  store <8 x float> %all, ptr %to
  ret void
}

; Taking an extension away takes those that need it.
; CHECK-LABEL: taken_away:
; CHECK-NOT: {{vadd|ymm}}
; CHECK: retq
define <4 x double> @taken_away(<4 x double> %a) "target-cpu"="haswell" "target-features"="-sse4.1" {
  %sum = fadd <4 x double> %a, %a
  ret <4 x double> %sum
}
