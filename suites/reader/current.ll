; Current IR prints exactly as it is written here, also after a trip through bitcode.
; RUN: grep -v '^;' %s > %t.want
; RUN: opt -S < %s | grep -v '^;' | diff - %t.want
; RUN: llvm-as < %s | llvm-dis | grep -v '^;' | diff - %t.want
source_filename = "current.c"
target datalayout = "e-p:64:64-i64:64-ni:7"

module asm "first"
module asm "second"

%0 = type { i8 }
%pair = type <{ i3, %0 }>
%"not yet" = type opaque

$shared = comdat largest

@shared = linkonce_odr hidden unnamed_addr constant %pair <{ i3 -4, %0 { i8 1 } }>, section "data", comdat, align 2, !note !0
@hidden = external thread_local(initialexec) addrspace(3) global %"not yet"
@0 = private global [3 x i8] c"a\22\00", code_model "small", no_sanitize_address
@floats = global { half, bfloat, float, double, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR3F80, float 0x7FF4000000000000, double 1.250000e-01, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@wide = global i200 -803469022129495137770981046170581301261101496891396417650687
@distance = global i64 sub (i64 ptrtoint (ptr getelementptr inbounds nuw inrange(-1, 2) (i8, ptr @0, i64 1) to i64), i64 ptrtoint (ptr @0 to i64))
@target = global ptr blockaddress(@control, %done)
@signed = global ptr ptrauth (ptr no_cfi @control, i32 1, i64 7)

@other = weak alias i8, ptr @0

@picked = ifunc void (), ptr @resolver

define internal ptr @resolver() {
  ret ptr dso_local_equivalent @control
}

; Function Attrs: nounwind memory(read, argmem: readwrite) uwtable(sync)
define preserve_mostcc range(i32 0, 9) i32 @control(i32 %n, ptr byval(%pair) align 8 captures(address, ret: address, provenance) %p, ...) #0 gc "shadow" personality ptr @resolver {
entry:
  switch i32 %n, label %done [
    i32 1, label %try
  ]

try:                                              ; preds = %entry
  %0 = invoke i32 asm unwind "nop", "=r,r"(i32 %n) [ "deopt"(i8 1, ptr %p) ]
          to label %done unwind label %pad

pad:                                              ; preds = %try
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught

done:                                             ; preds = %try, %entry
  %result = phi i32 [ 0, %entry ], [ %0, %try ]
  ret i32 %result
}

define void @values(ptr %p, <vscale x 2 x float> %v, <4 x i8> %w, target("spirv.Event", i8, 3) %event) {
  %slot = alloca %pair, i64 2, align 16
  %a = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4, !range !1
  %b = cmpxchg weak ptr %p, i32 %a, i32 1 acq_rel monotonic, align 4
  %c = atomicrmw fmaximum ptr %p, float -0.000000e+00 seq_cst, align 4
  fence syncscope("singlethread") release
  %d = extractvalue { i32, i1 } %b, 1
  %e = fmul nnan arcp <vscale x 2 x float> %v, splat (float 2.000000e+00)
  %f = shufflevector <4 x i8> %w, <4 x i8> undef, <2 x i32> <i32 poison, i32 5>
  %g = trunc nuw nsw i32 %a to i7
  %h = icmp samesign ult i7 %g, 3
  %i = or disjoint i1 %d, %h
  %j = select fast i1 %i, float %c, float poison
  %k = tail call nsz float @llvm.fabs.f32(float %j)
  ret void
}

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fabs.f32(float) #1

attributes #0 = { nounwind memory(read, argmem: readwrite) uwtable(sync) "key"="value" }
attributes #1 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!0 = distinct !{!0, !"text", null, ptr @wide}
!1 = !{i32 0, i32 5}
