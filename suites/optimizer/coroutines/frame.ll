; Only what lives across a suspension takes room in the frame, and each part has debug information of its own.
; RUN: opt -S -O0 %s | FileCheck %s
; RUN: opt -S -O0 -opt-bisect-limit=0 %s | FileCheck %s
; RUN: opt -S -passes=inline %s | FileCheck %s --check-prefix=WHOLE

target triple = "x86_64-unknown-linux-gnu"

declare ptr @malloc(i64)
declare void @keep(ptr)

; CHECK-LABEL: define ptr @f()
; CHECK-SAME: !dbg ![[RAMP:[0-9]+]]
; CHECK: %brief = alloca
; CHECK: %outside = alloca
; CHECK: %memory = call ptr @malloc(i64 24)
; CHECK: #dbg_declare(ptr %memory, !{{[0-9]+}}, !DIExpression(DW_OP_plus_uconst, 20),
define ptr @f() presplitcoroutine !dbg !3 {
entry:
  %lasting = alloca i32
  %brief = alloca [1000 x i8]
  %later = alloca [1000 x i8]
  %outside = alloca [1000 x i8], !coro.outside.frame !{}
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  #dbg_declare(ptr %lasting, !5, !DIExpression(), !6)
  call void @keep(ptr %lasting)
  call void @keep(ptr %outside)
  call void @llvm.lifetime.start(ptr %brief)
  call void @keep(ptr %brief)
  call void @llvm.lifetime.end(ptr %brief)
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %how, label %leave [ i8 0, label %resumed ]
resumed:
  call void @keep(ptr %later), !dbg !6
  br label %leave
leave:
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret ptr %handle
}

; WHOLE-LABEL: @caller(
; WHOLE-NEXT: call ptr @f()
define ptr @caller() {
  %handle = call ptr @f()
  ret ptr %handle
}

; CHECK: define internal fastcc void @f.resume({{.*}} %frame) !dbg ![[RESUME:[0-9]+]]
; CHECK: %later = alloca
; CHECK: #dbg_declare(ptr %frame, ![[VARIABLE:[0-9]+]], !DIExpression(DW_OP_plus_uconst, 20),
; CHECK: ![[RAMP]] = distinct !DISubprogram(name: "f", scope
; CHECK: ![[RESUME]] = distinct !DISubprogram(name: "f", linkageName: "f.resume"
; CHECK: ![[VARIABLE]] = !DILocalVariable(name: "lasting", scope: ![[BLOCK:[0-9]+]]
; CHECK: ![[BLOCK]] = distinct !DILexicalBlock(scope: ![[RESUME]]

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.cpp", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", unit: !0, file: !1, spFlags: DISPFlagDefinition, type: !DISubroutineType(types: !{}), retainedNodes: !{!5})
!4 = distinct !DILexicalBlock(scope: !3, file: !1)
!5 = !DILocalVariable(name: "lasting", scope: !4)
!6 = !DILocation(line: 2, scope: !4)
