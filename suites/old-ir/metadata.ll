; Scalar type tags become struct-path tags. Obsolete debug info is dropped, with a note that does not fail the test.
; RUN: opt -S %s | FileCheck %s

declare void @llvm.dbg.value(metadata, i64, metadata)

; CHECK-NOT: dbg
; CHECK:     load i32, ptr %p, align 4, !tbaa [[TAG:![0-9]+]]{{$}}
; CHECK:     [[TAG]] = !{[[INT:![0-9]+]], [[INT]], i64 0}
; CHECK:     [[INT]] = !{!"int",
define i32 @get(i32* %p) {
  call void @llvm.dbg.value(metadata !{i32* %p}, i64 0, metadata !2)
  %v = load i32* %p, !tbaa !0, !dbg !2
  ret i32 %v
}

!0 = metadata !{metadata !"int", metadata !1}
!1 = metadata !{metadata !"root", null}
!2 = metadata !{i32 3, i32 0, null, null}
