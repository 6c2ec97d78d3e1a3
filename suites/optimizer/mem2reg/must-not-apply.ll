; A slot that escapes or is volatile stays in memory.
; RUN: opt -S -passes='mem2reg' %s | FileCheck %s

declare void @escape(ptr)

; CHECK-LABEL: define {{.*}}@escapes(
; CHECK-NEXT: alloca
define void @escapes() {
  %x = alloca i32
  call void @escape(ptr %x)
  ret void
}

; CHECK-LABEL: define {{.*}}@is_volatile(
; CHECK-NEXT: alloca
define void @is_volatile() {
  %x = alloca i32
  store volatile i32 1, ptr %x
  ret void
}
