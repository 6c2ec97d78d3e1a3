; Two addresses with one base, and with bases that choose.
; RUN: opt -disable-output -passes=aa-eval -print-all-alias-modref-info %s 2>&1 | FileCheck %s

; Neighbours differ however the index wraps before it is extended.
; CHECK-LABEL: Function: neighbours
; CHECK-NEXT: NoAlias
define void @neighbours(ptr %p, i8 %i) {
  %j = add i8 %i, 1
  %x = zext i8 %i to i64
  %y = zext i8 %j to i64
  %a = getelementptr i16, ptr %p, i64 %x
  %b = getelementptr i16, ptr %p, i64 %y
  store i16 0, ptr %a
  store i16 0, ptr %b
  ret void
}

; CHECK-LABEL: Function: multiple_of_three
; CHECK-NEXT: NoAlias
define void @multiple_of_three(ptr %p, i64 %i) {
  %x = mul nsw i64 %i, 3
  %a = getelementptr inbounds i8, ptr %p, i64 %x
  %b = getelementptr inbounds i8, ptr %p, i64 1
  store i8 0, ptr %a
  store i8 0, ptr %b
  ret void
}

; Three has an inverse modulo a power of two, so a product that wraps can be 1.
; CHECK-LABEL: Function: wrapping_product
; CHECK-NEXT: MayAlias
define void @wrapping_product(ptr %p, i64 %i) {
  %x = mul i64 %i, 3
  %a = getelementptr inbounds i8, ptr %p, i64 %x
  %b = getelementptr inbounds i8, ptr %p, i64 1
  store i8 0, ptr %a
  store i8 0, ptr %b
  ret void
}

; CHECK-LABEL: Function: only_upwards
; CHECK-NEXT: NoAlias
define void @only_upwards(ptr %p, i64 %i) {
  %tail = getelementptr nuw i8, ptr %p, i64 8
  %a = getelementptr nuw i8, ptr %tail, i64 %i
  store i8 0, ptr %a
  store i64 0, ptr %p
  ret void
}

; CHECK-LABEL: Function: in_step
; CHECK-NEXT: NoAlias
define void @in_step(ptr %p, i1 %again) {
entry:
  %q = getelementptr i8, ptr %p, i64 4
  br label %loop
loop:
  %a = phi ptr [ %p, %entry ], [ %a.next, %loop ]
  %b = phi ptr [ %q, %entry ], [ %b.next, %loop ]
  store i32 0, ptr %a
  store i32 0, ptr %b
  %a.next = getelementptr i8, ptr %a, i64 4
  %b.next = getelementptr i8, ptr %b, i64 4
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: Function: catching_up
; CHECK-NEXT: MayAlias
define void @catching_up(ptr %p, i1 %again) {
entry:
  %q = getelementptr i8, ptr %p, i64 4
  br label %loop
loop:
  %a = phi ptr [ %p, %entry ], [ %a.next, %loop ]
  %b = phi ptr [ %q, %entry ], [ %b.next, %loop ]
  store i32 0, ptr %a
  store i32 0, ptr %b
  %a.next = getelementptr i8, ptr %a, i64 8
  %b.next = getelementptr i8, ptr %b, i64 4
  br i1 %again, label %loop, label %done
done:
  ret void
}
