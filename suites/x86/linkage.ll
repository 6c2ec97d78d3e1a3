; Every linkage, and the sections that go with them.
; RUN: llc -mtriple=x86_64-linux-gnu -relocation-model=pic < %s | diff %S/Inputs/linkage.s -

$group = comdat any

@public = global i16 1
@hidden = hidden global i8 0
@local = internal constant { i8, i32 } { i8 1, i32 2 }
@0 = private constant [4 x i8] c"a\22\0A\00"
@pointers = constant [2 x ptr] [ptr @0, ptr getelementptr (i8, ptr @local, i64 4)]
@tentative = common global i64 0
@inline = linkonce_odr global double 1.0, comdat($group)
@elsewhere = available_externally global i32 3
@optional = extern_weak global i32
@"odd name" = global i32 4, section "registry"
@other_name = weak alias i16, ptr @public
@llvm.global_dtors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @group, ptr null }]

define weak_odr protected void @group() nounwind comdat {
  ret void
}
