; Structs with the same members were one type, whatever their names.
; RUN: opt -S %s > %t
; RUN: grep {@both = global \\\[2 x %%left\\\]} %t
; RUN: not grep right %t

%left = type { i32, i8* }
%right = type { i32, i8* }

@both = global [2 x %left] [%right { i32 1, i8* null }, { i32, i8* } { i32 2, i8* null }]
