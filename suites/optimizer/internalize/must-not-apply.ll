; What is defined or used elsewhere stays visible, and a comdat stays whole.
; RUN: opt -S %s -o %t.before && opt -S -passes='internalize<preserve-gv=leader>' %s | diff %t.before -

$leader = comdat any

@leader = linkonce_odr global i32 0, comdat
@follower = linkonce_odr global i32 0, comdat($leader)
@declared = external global i32
@copy = available_externally constant i32 1
@listed = global i32 0
@llvm.used = appending global [1 x ptr] [ptr @listed], section "llvm.metadata"
