; Typed pointers supply the types that instructions and attributes state today.
; RUN: llvm-as < %s | llvm-dis | FileCheck %s

%link = type %node*
%node = type { %link, [4 x i16] }
type { \2*, i8 }

; CHECK: @head = private global %node zeroinitializer
@head = linker_private global %node zeroinitializer
; CHECK: @first = weak alias %node, ptr @head
@first = alias weak %node* @head

; CHECK: declare signext i8 @copy(ptr byval(%node), ...)
declare i8 @copy(%node* byval, ...) signext

; CHECK-LABEL: define void @walk(ptr sret(%0) %out, ptr %at)
define void @walk(%0* sret %out, %link %at) {
; CHECK-NEXT: %slot = getelementptr %node, ptr %at, i32 0, i32 1, i32 2
  %slot = getelementptr %link %at, i32 0, i32 1, i32 2
; CHECK-NEXT: %1 = load volatile i16, ptr %slot, align 2
  volatile load i16* %slot
; CHECK-NEXT: %"a name" = call signext i8 (ptr, ...) @copy(ptr byval(%node) %at, i16 %1)
  "a name" = call i8 (%node*, ...)* @copy(%link %at byval, i16 %1) signext
; CHECK-NEXT: call void asm "", "=*m"(ptr elementtype(i16) %slot)
  call void asm "", "=*m"(i16* %slot)
; CHECK-NEXT: fadd float
  add float 1.0, 2.0
  ret void
}
