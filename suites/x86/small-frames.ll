; Objects and spilled values that are never live at once share their place in the frame.
; RUN: llc -O2 -verify-machineinstrs %s -o - | FileCheck %s

declare void @use(ptr)
declare double @make()
declare void @take(double, double)

; CHECK-LABEL: objects:
; CHECK: subq $4104, %rsp
define void @objects(i1 %which) {
entry:
  %a = alloca [4096 x i8]
  %b = alloca [4096 x i8]
  %c = alloca [1000 x i8]
  br i1 %which, label %left, label %right
left:
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @use(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  br label %right
right:
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %b)
  call void @llvm.lifetime.end.p0(ptr %b)
  call void @llvm.lifetime.start.p0(ptr %c)
  call void @use(ptr %c)
  ret void
}

; No float register outlasts a call.
; CHECK-LABEL: spills:
; CHECK: subq $8, %rsp
define void @spills() {
  %a = call double @make()
  %b = call double @make()
  call void @take(double %a, double %b)
  %c = call double @make()
  %d = call double @make()
  call void @take(double %c, double %d)
  %e = call double @make()
  %f = call double @make()
  call void @take(double %e, double %f)
  ret void
}

declare i32 @_setjmp(ptr) returns_twice

; CHECK-LABEL: returns_twice:
; CHECK: subq $8200, %rsp
define void @returns_twice() {
  %a = alloca [4096 x i8]
  %b = alloca [4096 x i8]
  call void @llvm.lifetime.start.p0(ptr %a)
  call i32 @_setjmp(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  call void @use(ptr %b)
  ret void
}
