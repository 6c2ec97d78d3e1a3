; Calls that cannot see the frame are marked, and recursion through them becomes a loop.
; RUN: opt -S -passes=tailcallelim %s | FileCheck %s

declare void @effect()
declare void @keep(ptr)
declare void @look(ptr captures(none))
declare i32 @next(i32)

; CHECK-LABEL: @until_it_escapes(
; CHECK: tail call void @effect()
; CHECK-NEXT: {{^ *}}call void @look(
; CHECK-NEXT: tail call void @effect()
; CHECK-NEXT: {{^ *}}call void @keep(
; CHECK-NEXT: {{^ *}}call void @effect()
define void @until_it_escapes() {
  %slot = alloca i32
  call void @effect()
  call void @look(ptr %slot)
  call void @effect()
  call void @keep(ptr %slot)
  call void @effect()
  ret void
}

; CHECK-LABEL: @gcd(
; CHECK: tailrecurse:
; CHECK-NEXT: %a.tr = phi i32 [ %a, %entry ], [ %b.tr, %more ]
; CHECK-NEXT: %b.tr = phi i32 [ %b, %entry ], [ %rest, %more ]
; CHECK-NOT: call
; CHECK: ret i32 %a.tr
define i32 @gcd(i32 %a, i32 %b) {
entry:
  %end = icmp eq i32 %b, 0
  br i1 %end, label %out, label %more
more:
  %rest = urem i32 %a, %b
  %inner = call i32 @gcd(i32 %b, i32 %rest)
  br label %out
out:
  %result = phi i32 [ %a, %entry ], [ %inner, %more ]
  ret i32 %result
}

; The product is formed in another order, so `nsw` goes.
; CHECK-LABEL: @factorial(
; CHECK: %accumulator.tr = phi i32 [ 1, %entry ], [ %product, %more ]
; CHECK: %product = mul i32 %n.tr, %accumulator.tr
; CHECK-NEXT: br label %tailrecurse
; CHECK: %accumulator.ret.tr = mul i32 %last, %accumulator.tr
define i32 @factorial(i32 %n, i32 %last) {
entry:
  %end = icmp eq i32 %n, 0
  br i1 %end, label %out, label %more
more:
  %less = sub i32 %n, 1
  %inner = call i32 @factorial(i32 %less, i32 %last)
  %product = mul nsw i32 %n, %inner
  ret i32 %product
out:
  ret i32 %last
}

; The outermost call decides the result.
; CHECK-LABEL: @ignores(
; CHECK: %ret.tr = phi i32 [ poison, %entry ], [ %current.ret.tr, %more ]
; CHECK: %current.ret.tr = select i1 %ret.known.tr, i32 %ret.tr, i32 %n.tr
; CHECK: select i1 %ret.known.tr, i32 %ret.tr, i32 7
define i32 @ignores(i32 %n) {
entry:
  %end = icmp eq i32 %n, 0
  br i1 %end, label %out, label %more
more:
  %less = lshr i32 %n, 1
  call i32 @ignores(i32 %less)
  ret i32 %n
out:
  ret i32 7
}

; A function that only reads and must end does end, so the load may come first.
; CHECK-LABEL: @largest(
; CHECK: %accumulator.tr = phi i32 [ -2147483648, %entry ], [ %larger, %more ]
; CHECK: call i32 @llvm.smax.i32(i32 %accumulator.tr, i32 0)
define i32 @largest(ptr %node) mustprogress {
entry:
  %end = icmp eq ptr %node, null
  br i1 %end, label %out, label %more
more:
  %link = load ptr, ptr %node
  %inner = call i32 @largest(ptr %link)
  %field = getelementptr i8, ptr %node, i64 8
  %own = load i32, ptr %field
  %larger = call i32 @llvm.smax.i32(i32 %inner, i32 %own)
  ret i32 %larger
out:
  ret i32 0
}

declare { ptr, i16 } @pair()

; CHECK-LABEL: @repacked(
; CHECK: %inner = tail call { ptr, i16 } @pair()
; CHECK-NEXT: ret { ptr, i16 } %inner
define { ptr, i16 } @repacked(i1 %c) {
entry:
  br i1 %c, label %more, label %out
more:
  %inner = call { ptr, i16 } @pair()
  %a = extractvalue { ptr, i16 } %inner, 0
  %b = extractvalue { ptr, i16 } %inner, 1
  %low = and i16 %b, 255
  %high = lshr i16 %b, 8
  br label %out
out:
  %first = phi ptr [ null, %entry ], [ %a, %more ]
  %x = phi i16 [ 1, %entry ], [ %low, %more ]
  %y = phi i16 [ 2, %entry ], [ %high, %more ]
  %raised = shl i16 %y, 8
  %second = or i16 %x, %raised
  %half = insertvalue { ptr, i16 } poison, ptr %first, 0
  %whole = insertvalue { ptr, i16 } %half, i16 %second, 1
  ret { ptr, i16 } %whole
}

; Both copies are set aside before either parameter is overwritten.
; CHECK-LABEL: @swap(
; CHECK: memcpy{{.*}} %[[FIRST:[0-9]+]], {{.*}} %b,
; CHECK-NEXT: memcpy{{.*}} %[[SECOND:[0-9]+]], {{.*}} %a,
; CHECK-NEXT: memcpy{{.*}} %a, {{.*}} %[[FIRST]],
; CHECK-NEXT: memcpy{{.*}} %b, {{.*}} %[[SECOND]],
; CHECK-NEXT: br label %tailrecurse
define i32 @swap(ptr byval(i32) %a, ptr byval(i32) %b, i1 %again) {
entry:
  br i1 %again, label %more, label %out
more:
  %inner = call i32 @swap(ptr byval(i32) %b, ptr byval(i32) %a, i1 false)
  ret i32 %inner
out:
  %value = load i32, ptr %a
  ret i32 %value
}

; Nothing is left between the call and its return.
; CHECK-LABEL: @past_markers(
; CHECK: more:
; CHECK-NEXT: @llvm.lifetime.end
; CHECK-NEXT: %inner = tail call i32 @next(
; CHECK-NEXT: ret i32 %inner
define i32 @past_markers(i1 %c) {
entry:
  %slot = alloca i32
  call void @llvm.lifetime.start(ptr %slot)
  call void @look(ptr %slot)
  br i1 %c, label %more, label %out
more:
  %inner = call i32 @next(i32 1)
  br label %out
out:
  %result = phi i32 [ 0, %entry ], [ %inner, %more ]
  call void @llvm.lifetime.end(ptr %slot)
  ret i32 %result
}

; A scope that lasted for one call now lasts for one round.
; CHECK-LABEL: @scoped(
; CHECK: tailrecurse:
; CHECK: @llvm.experimental.noalias.scope.decl(metadata ![[SCOPE:[0-9]+]])
; CHECK: !alias.scope ![[SCOPE]]
define void @scoped(ptr %p, ptr %q) {
entry:
  %value = load i32, ptr %p, !alias.scope !0
  store i32 0, ptr %q, !noalias !0
  %end = icmp eq i32 %value, 0
  br i1 %end, label %out, label %more
more:
  call void @scoped(ptr %q, ptr %p)
  ret void
out:
  ret void
}

!0 = !{!1}
!1 = distinct !{!1, !2}
!2 = distinct !{!2}
