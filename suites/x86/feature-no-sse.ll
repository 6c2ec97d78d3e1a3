; A function whose "target-features" remove SSE, as a kernel's do, uses no xmm register.
; RUN: llc -O2 -mtriple=x86_64-linux-gnu -relocation-model=pic %s -o %t.s && FileCheck %s < %t.s
; CHECK: copy:
; CHECK-NOT: xmm

define void @copy(ptr %to, ptr %from) "target-features"="-sse,-sse2,-mmx,-x87" {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 64, i1 false)
  ret void
}
