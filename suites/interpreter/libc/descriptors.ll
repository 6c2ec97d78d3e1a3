; What a database needs: descriptors, stat, locks and mappings.
; RUN: rm -rf %t && mkdir %t && cd %t && lli %s | FileCheck %s --match-full-lines
; RUN: grep '^M1w3' %t/folder/data

; CHECK:      /folder 3 -1 4
; CHECK-NEXT: 6 4 6789
; CHECK-NEXT: mode 100600, size 10
; CHECK-NEXT: mode 100640, size 8
; CHECK-NEXT: 4 data 0 -1
; CHECK-NEXT: 0 2 -1
; CHECK-NEXT: M1w3 M1w3
; CHECK-NEXT: A<>
; CHECK-NEXT: by name

target triple = "x86_64-unknown-linux-gnu"

%flock = type { i16, i16, i64, i64, i32 }
@lock = global %flock { i16 1, i16 0, i64 2, i64 3, i32 0 }
@buffer = global [16 x i8] zeroinitializer
@status = global [144 x i8] zeroinitializer, align 8

define void @show_status() {
  %mode = load i32, ptr getelementptr (i8, ptr @status, i64 24)
  %size = load i64, ptr getelementptr (i8, ptr @status, i64 48)
  call i32 (ptr, ...) @printf(ptr @"mode %o, size %ld\0A", i32 %mode, i64 %size)
  ret void
}

; A shared mapping sees writes to the file, and the file sees those to the mapping.
define void @maps(i32 %file) {
  %map = call ptr @mmap(ptr null, i64 8, i32 3, i32 1, i32 %file, i64 0)
  store i8 77, ptr %map
  call i64 @pwrite(i32 %file, ptr @w, i64 1, i64 2)
  call i64 @pread(i32 %file, ptr @buffer, i64 4, i64 0)
  call i32 (ptr, ...) @printf(ptr @"%.4s %.4s\0A", ptr %map, ptr @buffer)
  call i32 @munmap(ptr %map, i64 8)

  %small = call ptr @mmap(ptr null, i64 4096, i32 3, i32 34, i32 -1, i64 0)
  store i8 65, ptr %small
  %large = call ptr (ptr, i64, i64, i32, ...) @mremap(ptr %small, i64 4096, i64 65536, i32 1)
  %last = getelementptr i8, ptr %large, i64 65535
  call i32 (ptr, ...) @printf(ptr @"%s<%s>\0A", ptr %large, ptr %last)
  ret void
}
declare ptr @mremap(ptr, i64, i64, i32, ...)

define i32 @main() {
  call i32 @mkdir(ptr @folder.text, i32 448)
  call i32 @chdir(ptr @folder.text)
  %directory = call ptr @getcwd(ptr null, i64 0)
  %leaf = call ptr @strrchr(ptr %directory, i32 47)
  %file = call i32 (ptr, i32, ...) @open(ptr @data.text, i32 194, i32 384) ; O_RDWR | O_CREAT | O_EXCL
  %again = call i32 (ptr, i32, ...) @open(ptr @data.text, i32 194, i32 384)
  %copy = call i32 @dup(i32 %file)
  call i32 (ptr, ...) @printf(ptr @"%s %d %d %d\0A", ptr %leaf, i32 %file, i32 %again, i32 %copy)

  ; A copy shares the position.
  call i64 @write(i32 %file, ptr @"0123456789", i64 10)
  %position = call i64 @lseek(i32 %copy, i64 -4, i32 1)
  %count = call i64 @read(i32 %file, ptr @buffer, i64 16)
  call i32 (ptr, ...) @printf(ptr @"%ld %ld %s\0A", i64 %position, i64 %count, ptr @buffer)
  call i32 @fstat(i32 %file, ptr @status)
  call void @show_status()
  call i32 @ftruncate(i32 %file, i64 8)
  call i32 @fchmod(i32 %file, i32 416)
  call i32 @fsync(i32 %file)
  call i32 @symlink(ptr @data.text, ptr @link.text)
  call i32 @stat(ptr @link.text, ptr @status)
  call void @show_status()
  %target = call i64 @readlink(ptr @link.text, ptr @buffer, i64 16)
  %unlinked = call i32 @unlink(ptr @link.text)
  %exists = call i32 @access(ptr @link.text, i32 0)
  call i32 (ptr, ...) @printf(ptr @"%ld %s %d %d\0A", i64 %target, ptr @buffer, i32 %unlinked, i32 %exists)

  ; A program's own lock is not in its way, so F_GETLK answers F_UNLCK.
  %locked = call i32 (i32, i32, ...) @fcntl(i32 %file, i32 6, ptr @lock)
  call i32 (i32, i32, ...) @fcntl(i32 %file, i32 5, ptr @lock)
  %kind = load i16, ptr @lock
  %obstacle = zext i16 %kind to i32
  %reader = call i32 (ptr, i32, ...) @open(ptr @data.text, i32 0)
  store i16 1, ptr @lock
  %refused = call i32 (i32, i32, ...) @fcntl(i32 %reader, i32 6, ptr @lock)
  call i32 (ptr, ...) @printf(ptr @"%d %d %d\0A", i32 %locked, i32 %obstacle, i32 %refused)
  call void @maps(i32 %file)

  call i32 @fflush(ptr null)
  %output = call i32 (ptr, i32, ...) @open(ptr @"/dev/stdout", i32 1)
  call i32 (i32, ptr, ...) @dprintf(i32 %output, ptr @"by name\0A")
  ret i32 0
}

@"mode %o, size %ld\0A" = private constant [19 x i8] c"mode %o, size %ld\0A\00"
@w = private constant [2 x i8] c"w\00"
@"%.4s %.4s\0A" = private constant [11 x i8] c"%.4s %.4s\0A\00"
@"%s<%s>\0A" = private constant [8 x i8] c"%s<%s>\0A\00"
@folder.text = private constant [7 x i8] c"folder\00"
@data.text = private constant [5 x i8] c"data\00"
@"%s %d %d %d\0A" = private constant [13 x i8] c"%s %d %d %d\0A\00"
@"0123456789" = private constant [11 x i8] c"0123456789\00"
@"%ld %ld %s\0A" = private constant [12 x i8] c"%ld %ld %s\0A\00"
@link.text = private constant [5 x i8] c"link\00"
@"%ld %s %d %d\0A" = private constant [14 x i8] c"%ld %s %d %d\0A\00"
@"%d %d %d\0A" = private constant [10 x i8] c"%d %d %d\0A\00"
@"/dev/stdout" = private constant [12 x i8] c"/dev/stdout\00"
@"by name\0A" = private constant [9 x i8] c"by name\0A\00"

declare i32 @printf(ptr, ...)
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i64 @pwrite(i32, ptr, i64, i64)
declare i64 @pread(i32, ptr, i64, i64)
declare i32 @munmap(ptr, i64)
declare i32 @mkdir(ptr, i32)
declare i32 @chdir(ptr)
declare ptr @getcwd(ptr, i64)
declare ptr @strrchr(ptr, i32)
declare i32 @open(ptr, i32, ...)
declare i32 @dup(i32)
declare i64 @write(i32, ptr, i64)
declare i64 @lseek(i32, i64, i32)
declare i64 @read(i32, ptr, i64)
declare i32 @fstat(i32, ptr)
declare i32 @ftruncate(i32, i64)
declare i32 @fchmod(i32, i32)
declare i32 @fsync(i32)
declare i32 @symlink(ptr, ptr)
declare i32 @stat(ptr, ptr)
declare i64 @readlink(ptr, ptr, i64)
declare i32 @unlink(ptr)
declare i32 @access(ptr, i32)
declare i32 @fcntl(i32, i32, ...)
declare i32 @fflush(ptr)
declare i32 @dprintf(i32, ptr, ...)
