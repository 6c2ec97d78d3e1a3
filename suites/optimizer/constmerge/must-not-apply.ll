; Addresses that must differ, and objects that are more than their bytes.
; RUN: opt -S %s -o %t.before && opt -S -passes='constmerge' %s | diff %t.before -

@a = private constant i32 1
@b = private constant i32 1
@written = private unnamed_addr global i32 1
@placed = private unnamed_addr constant i32 1, section "special"
@listed = private unnamed_addr constant i32 1
@llvm.used = appending global [1 x ptr] [ptr @listed], section "llvm.metadata"
@all = global [4 x ptr] [ptr @a, ptr @b, ptr @written, ptr @placed]
