; What inlining does to the attributes of the caller, and to the metadata of the code that it copies.
; RUN: opt -passes=inline -S %s | FileCheck %s

declare void @effect()

define void @plain() {
  call void @effect()
  ret void
}

define void @needy() noimplicitfloat sspreq "probe-stack"="inline-asm" "stack-probe-size"="1024" "no-jump-tables"="true" {
  call void @effect()
  ret void
}

define void @ends() willreturn {
  call void @effect()
  ret void
}

; CHECK-LABEL: define void @loses_licences() {
define void @loses_licences() mustprogress "no-nans-fp-math"="true" {
  call void @plain()
  ret void
}

; CHECK: ; Function Attrs: mustprogress
; CHECK-NEXT: define void @keeps_progress()
; CHECK-NEXT: call void @effect()
define void @keeps_progress() mustprogress {
  call void @ends()
  ret void
}

; CHECK: define void @gains_needs() [[GAINED:#[0-9]+]]
define void @gains_needs() ssp "stack-probe-size"="4096" "no-jump-tables"="false" {
  call void @needy()
  ret void
}

define void @flushes() alwaysinline "denormal-fp-math"="preserve-sign" {
  call void @effect()
  ret void
}

define void @any_mode() "denormal-fp-math"="dynamic" {
  call void @effect()
  ret void
}

define void @strict() alwaysinline strictfp {
  call void @effect() strictfp
  ret void
}

define void @no_copy() "no-builtin-memcpy" {
  call void @effect()
  ret void
}

define void @checked() sanitize_address {
  call void @effect()
  ret void
}

define void @wide() "target-features"="+avx" {
  call void @effect()
  ret void
}

; CHECK-LABEL: define void @refuses(
; CHECK-NEXT: call void @flushes()
; CHECK-NEXT: call void @strict()
; CHECK-NEXT: call void @no_copy()
; CHECK-NEXT: call void @checked()
; CHECK-NEXT: call void @wide()
; CHECK-NEXT: call void @effect()
define void @refuses() {
  call void @flushes()
  call void @strict()
  call void @no_copy()
  call void @checked()
  call void @wide()
  call void @any_mode()
  ret void
}

; CHECK-LABEL: define void @accepts(
; CHECK-COUNT-2: call void @effect()
define void @accepts() "no-builtins" "target-features"="+sse4.1,+avx" {
  call void @no_copy()
  call void @wide()
  ret void
}

define void @scoped(ptr %p) {
  store i32 0, ptr %p, !alias.scope !2, !unlisted !{}, !nontemporal !{i32 1}
  ret void
}

define void @declares(ptr %p) {
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  store i32 0, ptr %p, !alias.scope !2
  ret void
}

; A scope that lasted for a call is declared where the call may be repeated.
; CHECK-LABEL: define void @scopes(
; CHECK-NEXT: store i32 0, ptr %p, align 4, !alias.scope [[ONCE:![0-9]+]], !nontemporal !{{[0-9]+$}}
; CHECK: loop:
; CHECK-NEXT: scope.decl(metadata [[FIRST:![0-9]+]])
; CHECK-NEXT: store {{.*}} !alias.scope [[FIRST]],
; CHECK-NEXT: scope.decl(metadata [[SECOND:![0-9]+]])
; CHECK-NEXT: store {{.*}} !alias.scope [[SECOND]]
; CHECK-NEXT: br
define void @scopes(ptr %p, i1 %again) {
  call void @scoped(ptr %p)
  br label %loop
loop:
  call void @scoped(ptr %p)
  call void @declares(ptr %p)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK: attributes [[GAINED]] = { noimplicitfloat sspreq "no-jump-tables"="true" "probe-stack"="inline-asm" "stack-probe-size"="1024" }
; CHECK: [[ONCE]] = !{
; CHECK: [[FIRST]] = !{
; CHECK: [[SECOND]] = !{
!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
