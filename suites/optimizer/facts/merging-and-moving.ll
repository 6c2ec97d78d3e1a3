; What survives when an instruction stands in for another, moves, or gets another operand.
; RUN: opt -passes=early-cse -S %s | FileCheck %s --check-prefix=CSE
; RUN: opt -passes='simplifycfg<hoist-common-insts>' -S %s | FileCheck %s --check-prefix=CFG
; RUN: opt -passes=instcombine -S %s | FileCheck %s --check-prefix=COMBINE
; RUN: opt -passes=ipsccp -S %s | FileCheck %s --check-prefix=IPSCCP

declare void @use(...)
declare i32 @peek(ptr) memory(argmem: read) nounwind willreturn
declare i32 @pure(i32) memory(none) nounwind willreturn speculatable

; CSE-LABEL: @absorbs(
; CSE-NEXT: %a = load i32, ptr %p, align 4, !range [[JOINED:![0-9]+]], !invariant.load !{{[0-9]+$}}
; CSE-NEXT: %c = load ptr, ptr %q, align 8, !nonnull !{{[0-9]+}}, !noundef
; CSE-NEXT: %e = load ptr, ptr %r, align 8, !align [[LESS:![0-9]+]]
; CSE-NEXT: call
define void @absorbs(ptr %p, ptr %q, ptr %r) {
  %a = load i32, ptr %p, !range !{i32 0, i32 4}, !invariant.load !{}, !unlisted !{}
  %b = load i32, ptr %p, !range !{i32 4, i32 8}, !unlisted !{}
  %c = load ptr, ptr %q, !nonnull !{}, !noundef !{}
  %d = load ptr, ptr %q
  %e = load ptr, ptr %r, !nonnull !{}, !align !{i64 16}
  %f = load ptr, ptr %r, !align !{i64 8}
  call void (...) @use(i32 %a, i32 %b, ptr %c, ptr %d, ptr %e, ptr %f)
  ret void
}

; CSE-LABEL: @calls(
; CSE: call i32 @llvm.smax.i32(i32 %x, i32 %y)
; CSE: @use(i32 %a, i32 %b, i32 %c, i32 %d, i32 %d, i32 %f, i32 %f)
define void @calls(ptr %p, i32 %x, i32 %y) {
  %a = call i32 @peek(ptr byval(i32) %p)
  %b = call i32 @peek(ptr byval(i64) %p)
  %c = call i32 @peek(ptr byval(i64) align 16 %p)
  %d = call noundef i32 @peek(ptr nonnull %p)
  %e = call i32 @peek(ptr %p)
  %f = call i32 @llvm.smax.i32(i32 range(i32 0, 4) %x, i32 %y)
  %g = call i32 @llvm.smax.i32(i32 range(i32 0, 4) %y, i32 %x)
  call void (...) @use(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g)
  ret void
}

; CFG-LABEL: @merges(
; CFG-NEXT: %a = load i32, ptr %p, align 4, !noundef !{{[0-9]+$}}
define void @merges(i1 %c, ptr %p) {
  br i1 %c, label %then, label %else
then:
  %a = load i32, ptr %p, !invariant.load !{}, !invariant.group !{}, !noundef !{}
  call void (...) @use(i32 %a)
  ret void
else:
  %b = load i32, ptr %p, !noundef !{}
  call void (...) @use(i32 %b, i32 %b)
  ret void
}

; CFG-LABEL: @speculates(
; CFG: %v = load i32, ptr %p, align 4, !range !{{[0-9]+$}}
; CFG-NEXT: %w = call range(i32 0, 9) i32 @pure(i32 %v)
define i32 @speculates(i1 %c, ptr align 4 dereferenceable(4) %p) {
entry:
  br i1 %c, label %then, label %join
then:
  %v = load i32, ptr %p, !range !{i32 0, i32 4}, !noundef !{}, !invariant.load !{}, !unlisted !{}
  %w = call noundef range(i32 0, 9) i32 @pure(i32 noundef %v)
  br label %join
join:
  %r = phi i32 [ %w, %then ], [ 0, %entry ]
  ret i32 %r
}

; COMBINE-LABEL: @substitutes(
; COMBINE-NEXT: call float @llvm.fabs.f32(float %x)
; COMBINE-NEXT: call i32 @llvm.umin.i32(i32 %y, i32 7)
define void @substitutes(float %x, i32 %y) {
  %negated = fneg float %x
  %a = call float @llvm.fabs.f32(float nofpclass(pinf) %negated)
  %b = call i32 @llvm.umin.i32(i32 range(i32 7, 8) 7, i32 %y)
  call void (...) @use(float %a, i32 %b)
  ret void
}

@cell = global i32 0

; IPSCCP: ; Function Attrs: memory(read, inaccessiblemem: none{{.*}})
; IPSCCP-NEXT: define internal i32 @reads(
define internal i32 @reads(ptr %p) memory(argmem: read) {
  %v = load i32, ptr %p
  ret i32 %v
}

; IPSCCP: call i32 @reads(ptr @cell) [[WIDENED:#[0-9]+]]
; IPSCCP: attributes [[WIDENED]] = { memory(read, inaccessiblemem: none{{.*}}) }
define i32 @passes_a_global() {
  %v = call i32 @reads(ptr @cell) memory(argmem: read)
  ret i32 %v
}

; CSE: [[JOINED]] = !{i32 0, i32 8}
; CSE: [[LESS]] = !{i64 8}
