; A switch that is turned off does nothing, and a value that means nothing is an error.
; RUN: opt -S -O2 %s | FileCheck %s --check-prefix=OPTIMISED
; RUN: opt -S -O2=true %s | FileCheck %s --check-prefix=OPTIMISED
; RUN: opt -S -O2=false %s | FileCheck %s
; RUN: opt -S -O2 -O2=0 %s | FileCheck %s
; RUN: opt -S -O2 -disable-opt %s | FileCheck %s
; RUN: opt -S -strip-debug=false %s | grep DISubprogram
; RUN: opt -S -strip-debug %s | not grep DISubprogram
; RUN: opt -passes=aa-eval -print-all-alias-modref-info=false -disable-output %s 2>&1 | not grep Function:
; RUN: opt --S --passes 'function<eager-inv>(instsimplify)' -- %s | FileCheck %s --check-prefix=OPTIMISED
; CHECK: add i32 1, 2
; OPTIMISED: ret i32 3

; RUN: not opt -O2=banana %s 2>&1 | grep "for the --O2 option: 'banana' is an invalid value"
; RUN: not opt -inline-threshold=many %s 2>&1 | grep "'many' is an invalid value"
; RUN: not opt -aa-pipeline=tbaa,banana %s 2>&1 | grep "'tbaa,banana' is an invalid value"
; RUN: not opt -data-layout=banana %s 2>&1 | grep 'opt: error:'
; RUN: not opt -dce=false %s 2>&1 | grep "Unknown command line argument '-dce=false'"
; RUN: not opt -print-passes=no 2>&1 | grep "does not allow a value! 'no' specified"
; RUN: not opt %s -o 2>&1 | grep 'for the -o option: requires a value'
; RUN: not opt %s %s 2>&1 | grep 'Too many positional arguments'
; RUN: not opt -passes='gvn<pre=banana>' %s 2>&1 | grep "unsupported parameter 'pre=banana' of pass 'gvn'"
; RUN: not opt -passes='inline<no-threshold=5>' %s 2>&1 | grep "unsupported parameter 'no-threshold=5'"
; RUN: not opt -passes='inline<threshold>' %s 2>&1 | grep "unsupported parameter 'threshold'"
; RUN: not opt -passes='function<banana>(dce)' %s 2>&1 | grep "unknown pass name 'function<banana>'"
; RUN: not opt -passes='loop<banana>(licm)' %s 2>&1 | grep "unknown pass name 'loop<banana>'"
; RUN: not opt -passes='devirt<banana>(inline)' %s 2>&1 | grep "unknown pass name 'devirt<banana>'"
; RUN: not opt -passes='require<banana>' %s 2>&1 | grep "unknown pass name 'require<banana>'"
; RUN: not llc -regalloc=banana %s 2>&1 | grep 'regalloc=banana is not supported: it takes default, basic'
; RUN: not llc -pre-RA-sched banana %s 2>&1 | grep 'pre-RA-sched=banana is not supported'
; RUN: not llc -O2=false %s 2>&1 | grep 'does not allow a value'
; RUN: not llc -fast-isel=banana %s 2>&1 | grep "'banana' is an invalid value"
; RUN: not lli -jit-kind=banana %s 2>&1 | grep 'jit-kind=banana is not supported'

; RUN: opt -version | grep '^Flint opt .*, for the IR of LLVM 22'
; RUN: lli --help | FileCheck %s --check-prefix=HELP --strict-whitespace --match-full-lines
;      HELP:usage: lli [FLAGS] [FILE [ARGUMENT...]]
;      HELP:  -entry-function=NAME          Runs this function and not main
;      HELP:  -O2
; HELP-NEXT:  -O3                           Ignored. This lli always interprets
; HELP-NEXT:  -jit-kind=mcjit|orc|orc-lazy|orc-mcjit
; HELP-NEXT:                                Ignored. This lli always interprets
;      HELP:  -version                      Prints the version

define i32 @three() !dbg !3 {
  %sum = add i32 1, 2
  ret i32 %sum
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C99, file: !2)
!2 = !DIFile(filename: "three.c", directory: "/")
!3 = distinct !DISubprogram(name: "three", spFlags: DISPFlagDefinition, unit: !1)
