; The flags that find out which pass did what.
; RUN: opt -S -passes=mem2reg,instsimplify -verify-each -opt-bisect-limit=1 %s 2>&1 | FileCheck %s --check-prefix=BISECT
; RUN: opt -S -passes=mem2reg,instsimplify -verify-each -print-after-all %s 2>&1 | FileCheck %s --check-prefix=PRINT
; RUN: opt -S -passes=mem2reg,instsimplify -verify-each -stats %s 2>&1 | FileCheck %s --check-prefix=STATS
; RUN: opt -S -passes=mem2reg,instsimplify -verify-each -time-passes %s 2>&1 | FileCheck %s --check-prefix=TIME

; BISECT: BISECT: running pass (1) mem2reg on f
; BISECT-NEXT: BISECT: NOT running pass (2) instsimplify on f
; BISECT: add i32 %x, 0

; PRINT: *** IR Dump After PromotePass on f ***
; PRINT: ret i32 %b
; PRINT: *** IR Dump After InstSimplifyPass on f ***
; PRINT: ret i32 %x

; STATS: 1 mem2reg - Number of alloca's promoted
; TIME: PromotePass
define i32 @f(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %a = load i32, ptr %slot
  %b = add i32 %a, 0
  ret i32 %b
}
