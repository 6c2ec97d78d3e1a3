; llvm-as writes bitcode beside its input, every tool reads it, and a damaged file is an error.
; RUN: rm -rf %t && mkdir %t && cd %t && cat %s > in.ll
; RUN: llvm-as -f in.ll && grep -a -c '^BC' in.bc
; RUN: opt -S in.bc | FileCheck %s
; RUN: llvm-link -S in.bc | FileCheck %s
; RUN: llvm-dis in.bc && FileCheck %s < in.ll
; RUN: lli in.bc
; RUN: llc in.bc -o - | grep main:
; RUN: printf 'BC\300\336\065\024\000\000\005\000\000\000\142\014\060\044' | not llvm-dis 2>&1 | FileCheck %s --check-prefix=SHORT

; CHECK: define i32 @main() {
; SHORT: invalid bitcode: the file is truncated
define i32 @main() {
  ret i32 0
}
