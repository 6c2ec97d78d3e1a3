; With AVX a vector of 256 bits travels in other registers, so a call that passes one stays in code without it.
; RUN: opt -passes=inline -S %s | FileCheck %s

declare <8 x float> @wide(<8 x float>)
declare <4 x float> @narrow(<4 x float>)

define void @passes_wide() "target-features"="+sse2" {
  call <8 x float> @wide(<8 x float> zeroinitializer)
  ret void
}

define void @passes_narrow() "target-features"="+sse2" {
  call <4 x float> @narrow(<4 x float> zeroinitializer)
  ret void
}

; CHECK-LABEL: @with_avx(
; CHECK-NEXT: call void @passes_wide()
; CHECK-NEXT: call <4 x float> @narrow(
define void @with_avx() "target-features"="+avx,+sse2" {
  call void @passes_wide()
  call void @passes_narrow()
  ret void
}

; CHECK-LABEL: @without(
; CHECK-NEXT: call <8 x float> @wide(
define void @without() "target-features"="+sse2" {
  call void @passes_wide()
  ret void
}
