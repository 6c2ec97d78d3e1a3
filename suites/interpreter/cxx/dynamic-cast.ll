; dynamic_cast goes down and across, but not to a base that is private or that is there twice.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      from 8 to 5Whole: 0
; CHECK-NEXT: from 8 to 5Right: 8
; CHECK-NEXT: from 8 to 4Left: 0
; CHECK-NEXT: from 0 to 5Other: 16
; CHECK-NEXT: from 16 to 4Base: -1
; CHECK-NEXT: from 16 to 6Hidden: -1
; CHECK-NEXT: from 24 to 5Whole: -1
; CHECK-NEXT: from 0 to 8Stranger: -1

; struct Whole : Left, Right, Other, private Hidden, where both Left and Right are a Base.
@Base = constant { ptr, ptr } { ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv117__class_type_infoE, i64 2), ptr @"4Base" }
@Other = constant { ptr, ptr } { ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv117__class_type_infoE, i64 2), ptr @"5Other" }
@Hidden = constant { ptr, ptr } { ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv117__class_type_infoE, i64 2), ptr @"6Hidden" }
@Stranger = constant { ptr, ptr } { ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv117__class_type_infoE, i64 2), ptr @"8Stranger" }
@Left = constant { ptr, ptr, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv120__si_class_type_infoE, i64 2), ptr @"4Left", ptr @Base }
@Right = constant { ptr, ptr, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv120__si_class_type_infoE, i64 2), ptr @"5Right", ptr @Base }
@Whole = constant { ptr, ptr, i32, i32, ptr, i64, ptr, i64, ptr, i64, ptr, i64 } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv121__vmi_class_type_infoE, i64 2), ptr @"5Whole", i32 1, i32 4,
  ptr @Left, i64 2, ptr @Right, i64 2050, ptr @Other, i64 4098, ptr @Hidden, i64 6144 }

; Before a virtual table's functions are the offset to the whole object and its type.
@tables = constant [4 x { i64, ptr }] [
  { i64, ptr } { i64 0, ptr @Whole }, { i64, ptr } { i64 -8, ptr @Whole },
  { i64, ptr } { i64 -16, ptr @Whole }, { i64, ptr } { i64 -24, ptr @Whole }
]
@whole = constant [4 x ptr] [
  ptr getelementptr (i8, ptr @tables, i64 16), ptr getelementptr (i8, ptr @tables, i64 32),
  ptr getelementptr (i8, ptr @tables, i64 48), ptr getelementptr (i8, ptr @tables, i64 64)
]

define void @cast(i64 %offset, ptr %from, ptr %to) {
  %source = getelementptr i8, ptr @whole, i64 %offset
  %result = call ptr @__dynamic_cast(ptr %source, ptr %from, ptr %to, i64 -1)
  %address = ptrtoint ptr %result to i64
  %distance = sub i64 %address, ptrtoint (ptr @whole to i64)
  %has_failed = icmp eq ptr %result, null
  %shown = select i1 %has_failed, i64 -1, i64 %distance
  %name.slot = getelementptr ptr, ptr %to, i64 1
  %name = load ptr, ptr %name.slot
  call i32 (ptr, ...) @printf(ptr @"from %ld to %s: %ld\0A", i64 %offset, ptr %name, i64 %shown)
  ret void
}

define i32 @main() {
  call void @cast(i64 8, ptr @Base, ptr @Whole)
  call void @cast(i64 8, ptr @Base, ptr @Right)
  call void @cast(i64 8, ptr @Base, ptr @Left)
  call void @cast(i64 0, ptr @Base, ptr @Other)
  call void @cast(i64 16, ptr @Other, ptr @Base)
  call void @cast(i64 16, ptr @Other, ptr @Hidden)
  call void @cast(i64 24, ptr @Hidden, ptr @Whole)
  call void @cast(i64 0, ptr @Base, ptr @Stranger)
  ret i32 0
}

@_ZTVN10__cxxabiv117__class_type_infoE = external constant ptr
@_ZTVN10__cxxabiv120__si_class_type_infoE = external constant ptr
@_ZTVN10__cxxabiv121__vmi_class_type_infoE = external constant ptr

@"4Base" = private constant [6 x i8] c"4Base\00"
@"5Other" = private constant [7 x i8] c"5Other\00"
@"6Hidden" = private constant [8 x i8] c"6Hidden\00"
@"8Stranger" = private constant [10 x i8] c"8Stranger\00"
@"4Left" = private constant [6 x i8] c"4Left\00"
@"5Right" = private constant [7 x i8] c"5Right\00"
@"5Whole" = private constant [7 x i8] c"5Whole\00"
@"from %ld to %s: %ld\0A" = private constant [21 x i8] c"from %ld to %s: %ld\0A\00"

declare ptr @__dynamic_cast(ptr, ptr, ptr, i64)
declare i32 @printf(ptr, ...)
