; What a visible global reaches stays, with the rest of its comdat.
; RUN: opt -S -passes=globaldce %s | FileCheck %s

$group = comdat any

; CHECK: @visible =
; CHECK: @reached =
; CHECK: @companion =
@visible = global ptr @reached
@reached = linkonce_odr global i32 0, comdat($group)
@companion = linkonce_odr global i32 0, comdat($group)
