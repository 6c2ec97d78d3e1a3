; What -O2 folds, and what only ARMv7 may use.
; RUN: llc -march=arm < %s | FileCheck %s --check-prefixes=CHECK,V6
; RUN: llc -mtriple=armv7-linux-gnueabi < %s | FileCheck %s --check-prefixes=CHECK,V7

define i32 @shifted_operand(i32 %a, i32 %b) {
; CHECK-LABEL: shifted_operand:
; CHECK: rsb r0, r1, r0, lsl #3
  %shifted = shl i32 %a, 3
  %r = sub i32 %shifted, %b
  ret i32 %r
}

define i32 @indexed(ptr %base, i32 %index) {
; CHECK-LABEL: indexed:
; CHECK: ldr r0, [r0, r1, lsl #2]
  %place = getelementptr i32, ptr %base, i32 %index
  %r = load i32, ptr %place
  ret i32 %r
}

define ptr @stepped(ptr %cursor, i8 %byte) {
; CHECK-LABEL: stepped:
; CHECK: strb r1, [r0], #1
  store i8 %byte, ptr %cursor
  %next = getelementptr i8, ptr %cursor, i32 1
  ret ptr %next
}

define void @conditional(ptr %place, i32 %value) {
; CHECK-LABEL: conditional:
; CHECK: cmp r1, #9
; CHECK-NEXT: strgt r1, [r0]
; CHECK-NEXT: bx lr
entry:
  %large = icmp sgt i32 %value, 9
  br i1 %large, label %keep, label %done
keep:
  store i32 %value, ptr %place
  br label %done
done:
  ret void
}

define i64 @carry(i64 %a, i64 %b) {
; CHECK-LABEL: carry:
; CHECK: adds r0, r0, r2
; CHECK-NEXT: adc r1, r1, r3
  %r = add i64 %a, %b
  ret i64 %r
}

@pair = global i64 0
@block = global [6 x i32] zeroinitializer

define void @small_copy() {
; CHECK-LABEL: small_copy:
; CHECK: ldm [[FROM:[a-z0-9]+]]!, [[REGS:{.*}]]
; CHECK-NEXT: stm [[TO:[a-z0-9]+]]!, [[REGS]]
; CHECK-NEXT: ldm [[FROM]], [[REGS]]
; CHECK-NEXT: stm [[TO]], [[REGS]]
  %copy = alloca [6 x i32]
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %copy, ptr align 4 @block, i32 24, i1 false)
  ret void
}

define void @neighbours(i64 %value) {
; CHECK-LABEL: neighbours:
; CHECK: stm r2, {r0, r1}
  store i64 %value, ptr @pair
  ret void
}

; This could be the address of a packed member, whatever the alignment says.
define void @unknown_object(ptr %place, i64 %value) {
; CHECK-LABEL: unknown_object:
; CHECK-NOT: stm
  store i64 %value, ptr %place, align 8
  ret void
}

define i32 @constant() {
; CHECK-LABEL: constant:
; V6: ldr r0, [[LITERAL:.LCPI.*]]
; V6: [[LITERAL]]:
; V6-NEXT: .long 305419896
; V7: movw r0, #22136
; V7-NEXT: movt r0, #4660
  ret i32 305419896
}

define i32 @field(i32 %a) {
; CHECK-LABEL: field:
; V6-NOT: ubfx
; V7: ubfx r0, r0, #5, #11
  %shifted = lshr i32 %a, 5
  %r = and i32 %shifted, 2047
  ret i32 %r
}

define i32 @ordered_division(i32 %a, i32 %b) {
; CHECK-LABEL: ordered_division:
; V6: mcr p15
; V7: dmb ish
; CHECK: bl __aeabi_idiv
  fence seq_cst
  %r = sdiv i32 %a, %b
  ret i32 %r
}

declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
