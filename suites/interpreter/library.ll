; The C library, the program's arguments and input, its constructors and its exit status.
; RUN: echo typed | not lli %s 17 | FileCheck %s --match-full-lines

; CHECK:      constructed
; CHECK-NEXT: [   42|-7   |0x1f|+003|ab|%|z]
; CHECK-NEXT: 3.142 1.250000e+02 0.0001 1e+10 -inf
; CHECK-NEXT: typed
; CHECK-NEXT: 17 1.5 8
; CHECK-NEXT: destructed

@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @before, ptr null }]
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @after, ptr null }]
@stdin = external global ptr
@stdout = external global ptr
@constructed = constant [12 x i8] c"constructed\00"
@destructed = constant [11 x i8] c"destructed\00"
@integers = constant [33 x i8] c"[%5d|%-*d|%#x|%+.3d|%.2s|%%|%c]\0A\00"
@floats = constant [18 x i8] c"%.3f %e %g %g %f\0A\00"
@last = constant [11 x i8] c"%d %g %zu\0A\00"
@abc = constant [4 x i8] c"abc\00"

declare i32 @puts(ptr)
declare i32 @printf(ptr, ...)
declare i32 @vprintf(ptr, ptr)
declare ptr @fgets(ptr, i32, ptr)
declare i32 @fputs(ptr, ptr)
declare i32 @atoi(ptr)
declare ptr @strcat(ptr, ptr)
declare i64 @strlen(ptr)
declare double @fmod(double, double)
declare void @exit(i32)

define void @before() {
  call i32 @puts(ptr @constructed)
  ret void
}

define void @after() {
  call i32 @puts(ptr @destructed)
  ret void
}

define void @report(ptr %format, ...) {
  %list = alloca { i32, i32, ptr, ptr }
  call void @llvm.va_start(ptr %list)
  call i32 @vprintf(ptr %format, ptr %list)
  ret void
}

define i32 @main(i32 %argc, ptr %argv) {
  %line = alloca [16 x i8]
  call i32 (ptr, ...) @printf(ptr @integers, i32 42, i32 5, i32 -7, i32 31, i32 3, ptr @abc, i32 122)
  call void (ptr, ...) @report(ptr @floats, double 3.14159, double 125.0, double 1.0e-4, double 1.0e10, double 0xFFF0000000000000)
  %in = load ptr, ptr @stdin
  %out = load ptr, ptr @stdout
  call ptr @fgets(ptr %line, i32 16, ptr %in)
  call i32 @fputs(ptr %line, ptr %out)
  %slot = getelementptr ptr, ptr %argv, i32 1
  %word = load ptr, ptr %slot
  %number = call i32 @atoi(ptr %word)
  %rest = call double @fmod(double 7.5, double 2.0)
  call ptr @strcat(ptr %line, ptr %word)
  %length = call i64 @strlen(ptr %line)
  call i32 (ptr, ...) @printf(ptr @last, i32 %number, double %rest, i64 %length)
  call void @exit(i32 %argc)
  unreachable
}
