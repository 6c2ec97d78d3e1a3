@format = private constant [6 x i8] c"%llx\0A\00"
@sum = internal global i64 0
@array = global [32 x i8] c"the quick brown fox jumps over a", align 8
@private = internal global i32 3
@flag = global i32 1
; Between statements, each of these cells has the type "int".
@typed = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@typed.view = global ptr @typed
@array.view = global ptr @array

declare i32 @printf(ptr, ...)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)

; Every attribute here is true. Group 0 is `noinline` in some programs.
define internal void @bump(ptr captures(none) %p, i32 %by) nounwind willreturn memory(argmem: readwrite) #0 {
  %old = load i32, ptr %p
  %new = add i32 %old, %by
  store i32 %new, ptr %p
  ret void
}

; Only ever called with @flag.
define internal void @set(ptr writeonly %p, i32 %value) nounwind willreturn memory(argmem: write) #0 {
  store i32 %value, ptr %p
  ret void
}

define i32 @peek(ptr readonly nonnull dereferenceable(4) %p) nounwind willreturn memory(argmem: read) #0 {
  %value = load i32, ptr %p
  ret i32 %value
}

define weak range(i32 0, 256) i32 @low(i32 noundef %x) nounwind willreturn speculatable memory(none) {
  %low = and i32 %x, 255
  ret i32 %low
}

define internal ptr @same(ptr returned %p) nounwind willreturn memory(none) #0 {
  ret ptr %p
}

define i32 @spoil(ptr byval([2 x i32]) align 4 %copy) #0 {
  %second = getelementptr i32, ptr %copy, i32 1
  call void @bump(ptr %second, i32 5)
  %value = load i32, ptr %second
  ret i32 %value
}

define i32 @exchange(ptr noalias %a, ptr noalias %b) mustprogress #0 {
  %x = load i32, ptr %a, !alias.scope !7
  %y = load i32, ptr %b, !noalias !7
  store i32 %y, ptr %a, !alias.scope !7
  store i32 %x, ptr %b, !noalias !7
  %again = load i32, ptr %a, !alias.scope !7
  ret i32 %again
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"other", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = distinct !{!5}
!6 = distinct !{!6, !5}
!7 = !{!6}
