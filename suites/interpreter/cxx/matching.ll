; A handler catches a class by its one public base, and a pointer by the conversions that C++ allows.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      4Left as Base & at 0
; CHECK-NEXT: 6Second as Base & at 8
; CHECK-NEXT: 5Other as anything at 0
; CHECK-NEXT: 7Private as anything at 0
; CHECK-NEXT: 9Ambiguous as anything at 0
; CHECK-NEXT: 7Diamond as Base & at 16
; CHECK-NEXT: P6Second as Base * at 8
; CHECK-NEXT: P6Second as Base * at 0
; CHECK-NEXT: Dn as Base * at 0
; CHECK-NEXT: PPi as const int *const * at 0
; CHECK-NEXT: Pi as void * at 0
; CHECK-NEXT: PKi as const int * at 0

; After the type of a base comes its offset times 256, plus 2 if it is public and 1 if it is virtual.
@Base = constant { ptr, ptr } { ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv117__class_type_infoE, i64 2), ptr @"4Base" }
@Other = constant { ptr, ptr } { ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv117__class_type_infoE, i64 2), ptr @"5Other" }
@Left = constant { ptr, ptr, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv120__si_class_type_infoE, i64 2), ptr @"4Left", ptr @Base }
@Right = constant { ptr, ptr, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv120__si_class_type_infoE, i64 2), ptr @"5Right", ptr @Base }
@Second = constant { ptr, ptr, i32, i32, ptr, i64, ptr, i64 } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv121__vmi_class_type_infoE, i64 2), ptr @"6Second", i32 0, i32 2,
  ptr @Other, i64 2, ptr @Left, i64 2050 }
@Private = constant { ptr, ptr, i32, i32, ptr, i64 } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv121__vmi_class_type_infoE, i64 2), ptr @"7Private", i32 0, i32 1,
  ptr @Base, i64 0 }
@Ambiguous = constant { ptr, ptr, i32, i32, ptr, i64, ptr, i64 } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv121__vmi_class_type_infoE, i64 2), ptr @"9Ambiguous", i32 1, i32 2,
  ptr @Left, i64 2, ptr @Right, i64 2050 }
@VirtualLeft = constant { ptr, ptr, i32, i32, ptr, i64 } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv121__vmi_class_type_infoE, i64 2), ptr @"11VirtualLeft", i32 0, i32 1,
  ptr @Base, i64 -6141 }
@VirtualRight = constant { ptr, ptr, i32, i32, ptr, i64 } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv121__vmi_class_type_infoE, i64 2), ptr @"12VirtualRight", i32 0, i32 1,
  ptr @Base, i64 -6141 }
@Diamond = constant { ptr, ptr, i32, i32, ptr, i64, ptr, i64 } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv121__vmi_class_type_infoE, i64 2), ptr @"7Diamond", i32 2, i32 2,
  ptr @VirtualLeft, i64 2, ptr @VirtualRight, i64 2050 }
@Base.pointer = constant { ptr, ptr, i32, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv119__pointer_type_infoE, i64 2), ptr @P4Base, i32 0, ptr @Base }
@Second.pointer = constant { ptr, ptr, i32, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv119__pointer_type_infoE, i64 2), ptr @P6Second, i32 0, ptr @Second }
@int.pointer.pointer = constant { ptr, ptr, i32, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv119__pointer_type_infoE, i64 2), ptr @PPi, i32 0, ptr @_ZTIPi }
@const.int.pointer.pointer = constant { ptr, ptr, i32, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv119__pointer_type_infoE, i64 2), ptr @PPKi, i32 0, ptr @_ZTIPKi }
@const.int.const.pointer.pointer = constant { ptr, ptr, i32, ptr } {
  ptr getelementptr (ptr, ptr @_ZTVN10__cxxabiv119__pointer_type_infoE, i64 2), ptr @PKPKi, i32 1, ptr @_ZTIPKi }

; The offset of a virtual base is three words before a virtual table's functions.
@offsets = constant [6 x i64] [i64 16, i64 0, i64 0, i64 8, i64 0, i64 0]
@target = global [16 x i8] zeroinitializer

; Throws an object that starts with a word, and prints the offset of what a handler gets from it or from that word.
define void @try(ptr %type, ptr %word) personality ptr @__gxx_personality_v0 {
  %object = call ptr @__cxa_allocate_exception(i64 24)
  store ptr %word, ptr %object
  %second_table = getelementptr ptr, ptr %object, i64 1
  store ptr getelementptr (i64, ptr @offsets, i64 6), ptr %second_table
  invoke void @__cxa_throw(ptr %object, ptr %type, ptr null) to label %never unwind label %pad
never:
  unreachable
pad:
  %exception = landingpad { ptr, i32 }
    catch ptr @Base catch ptr @Base.pointer catch ptr @const.int.pointer.pointer
    catch ptr @const.int.const.pointer.pointer catch ptr @_ZTIPv catch ptr @_ZTIPKi catch ptr null
  %handle = extractvalue { ptr, i32 } %exception, 0
  %selector = extractvalue { ptr, i32 } %exception, 1
  %bound = call ptr @__cxa_begin_catch(ptr %handle)
  %name.slot = getelementptr ptr, ptr %type, i64 1
  %name = load ptr, ptr %name.slot
  %id1 = call i32 @llvm.eh.typeid.for.p0(ptr @Base)
  %is1 = icmp eq i32 %selector, %id1
  %handler1 = select i1 %is1, ptr @"Base &", ptr @anything.text
  %id2 = call i32 @llvm.eh.typeid.for.p0(ptr @Base.pointer)
  %is2 = icmp eq i32 %selector, %id2
  %handler2 = select i1 %is2, ptr @"Base *", ptr %handler1
  %id3 = call i32 @llvm.eh.typeid.for.p0(ptr @const.int.pointer.pointer)
  %is3 = icmp eq i32 %selector, %id3
  %handler3 = select i1 %is3, ptr @"const int **", ptr %handler2
  %id4 = call i32 @llvm.eh.typeid.for.p0(ptr @const.int.const.pointer.pointer)
  %is4 = icmp eq i32 %selector, %id4
  %handler4 = select i1 %is4, ptr @"const int *const *", ptr %handler3
  %id5 = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIPv)
  %is5 = icmp eq i32 %selector, %id5
  %handler5 = select i1 %is5, ptr @"void *", ptr %handler4
  %id6 = call i32 @llvm.eh.typeid.for.p0(ptr @_ZTIPKi)
  %is6 = icmp eq i32 %selector, %id6
  %handler6 = select i1 %is6, ptr @"const int *", ptr %handler5
  ; Only the name of a class starts with a digit.
  %letter = load i8, ptr %name
  %is_pointer = icmp uge i8 %letter, 65
  %origin = select i1 %is_pointer, ptr %word, ptr %object
  %from = ptrtoint ptr %origin to i64
  %to = ptrtoint ptr %bound to i64
  %offset = sub i64 %to, %from
  call i32 (ptr, ...) @printf(ptr @"%s as %s at %ld\0A", ptr %name, ptr %handler6, i64 %offset)
  call void @__cxa_end_catch()
  ret void
}

define i32 @main() {
  call void @try(ptr @Left, ptr null)
  call void @try(ptr @Second, ptr null)
  call void @try(ptr @Other, ptr null)
  call void @try(ptr @Private, ptr null)
  call void @try(ptr @Ambiguous, ptr null)
  call void @try(ptr @Diamond, ptr getelementptr (i64, ptr @offsets, i64 3))
  call void @try(ptr @Second.pointer, ptr @target)
  call void @try(ptr @Second.pointer, ptr null)
  call void @try(ptr @_ZTIDn, ptr null)
  call void @try(ptr @int.pointer.pointer, ptr @target)
  call void @try(ptr @_ZTIPi, ptr @target)
  call void @try(ptr @_ZTIPKi, ptr @target)
  ret i32 0
}

@_ZTVN10__cxxabiv117__class_type_infoE = external constant ptr
@_ZTVN10__cxxabiv120__si_class_type_infoE = external constant ptr
@_ZTVN10__cxxabiv121__vmi_class_type_infoE = external constant ptr
@_ZTVN10__cxxabiv119__pointer_type_infoE = external constant ptr
@_ZTIPi = external constant ptr
@_ZTIPKi = external constant ptr
@_ZTIPv = external constant ptr
@_ZTIDn = external constant ptr

@"4Base" = private constant [6 x i8] c"4Base\00"
@"5Other" = private constant [7 x i8] c"5Other\00"
@"4Left" = private constant [6 x i8] c"4Left\00"
@"5Right" = private constant [7 x i8] c"5Right\00"
@"6Second" = private constant [8 x i8] c"6Second\00"
@"7Private" = private constant [9 x i8] c"7Private\00"
@"9Ambiguous" = private constant [11 x i8] c"9Ambiguous\00"
@"11VirtualLeft" = private constant [14 x i8] c"11VirtualLeft\00"
@"12VirtualRight" = private constant [15 x i8] c"12VirtualRight\00"
@"7Diamond" = private constant [9 x i8] c"7Diamond\00"
@P4Base = private constant [7 x i8] c"P4Base\00"
@P6Second = private constant [9 x i8] c"P6Second\00"
@PPi = private constant [4 x i8] c"PPi\00"
@PPKi = private constant [5 x i8] c"PPKi\00"
@PKPKi = private constant [6 x i8] c"PKPKi\00"
@"Base &" = private constant [7 x i8] c"Base &\00"
@anything.text = private constant [9 x i8] c"anything\00"
@"Base *" = private constant [7 x i8] c"Base *\00"
@"const int **" = private constant [13 x i8] c"const int **\00"
@"const int *const *" = private constant [19 x i8] c"const int *const *\00"
@"void *" = private constant [7 x i8] c"void *\00"
@"const int *" = private constant [12 x i8] c"const int *\00"
@"%s as %s at %ld\0A" = private constant [17 x i8] c"%s as %s at %ld\0A\00"

declare ptr @__cxa_allocate_exception(i64)
declare void @__cxa_throw(ptr, ptr, ptr)
declare ptr @__cxa_begin_catch(ptr)
declare i32 @llvm.eh.typeid.for.p0(ptr)
declare i32 @printf(ptr, ...)
declare void @__cxa_end_catch()
declare i32 @__gxx_personality_v0(...)
