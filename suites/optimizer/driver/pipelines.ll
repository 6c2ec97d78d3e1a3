; Passes are named by a pipeline, by old flags or by a level, and an unknown one is an error.
; RUN: opt -S -passes='module(function(sroa<preserve-cfg>,instcombine))' %s | FileCheck %s
; RUN: opt -S -scalarrepl -instcombine %s | FileCheck %s
; RUN: opt -S -O1 %s | FileCheck %s
; RUN: opt -S -O2 %s | FileCheck %s
; RUN: opt -S -O3 %s | FileCheck %s
; RUN: opt -S -std-compile-opts %s | FileCheck %s
; RUN: not opt -passes=slp-vectorizer %s 2>&1 | FileCheck %s --check-prefix=PASS
; RUN: not opt -passes='gvn<fast>' %s 2>&1 | FileCheck %s --check-prefix=PARAMETER

; CHECK: ret i32 %x
; PASS: unknown pass name 'slp-vectorizer'
; PARAMETER: unsupported parameter 'fast' of pass 'gvn'
define i32 @f(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %a = load i32, ptr %slot
  %b = add i32 %a, 0
  ret i32 %b
}
