; std::string, which outgrows the room in itself, and std::cout with its flags.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      abcdefghi 15
; CHECK-NEXT: a-efghiabcdefghi 30
; CHECK-NEXT: fghi 15
; CHECK-NEXT: 3
; CHECK-NEXT: basic_string::erase: __pos (which is 9) > this->size() (which is 4)
; CHECK-NEXT: 1e+10**-42
; CHECK-NEXT: true3.140x**ff

define void @show(ptr %string) {
  call ptr @_ZStlsIcSt11char_traitsIcESaIcEERSt13basic_ostreamIT_T0_ES7_RKNSt7__cxx1112basic_stringIS4_S5_T1_EE(ptr @_ZSt4cout, ptr %string)
  call ptr @_ZNSo3putEc(ptr @_ZSt4cout, i8 32)
  %capacity = call i64 @_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE8capacityEv(ptr %string)
  call void @line(i64 %capacity)
  ret void
}

declare ptr @_ZSt4endlIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_(ptr)

define void @line(i64 %number) {
  call ptr @_ZNSolsEl(ptr @_ZSt4cout, i64 %number)
  call ptr @_ZNSolsEPFRSoS_E(ptr @_ZSt4cout, ptr @_ZSt4endlIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_)
  ret void
}

define void @strings() personality ptr @__gxx_personality_v0 {
  %text = alloca [4 x ptr]
  %other = alloca [4 x ptr]
  call void @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEC1Ev(ptr %text)
  call ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc(ptr %text, ptr @abcdefghi.text)
  call void @show(ptr %text)
  call ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEpLERKS4_(ptr %text, ptr %text)
  call ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7replaceEmmPKc(ptr %text, i64 1, i64 3, ptr @"-")
  call void @show(ptr %text)
  call void @_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6substrEmm(ptr sret([4 x ptr]) %other, ptr %text, i64 12, i64 -1)
  call void @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4swapERS4_(ptr %text, ptr %other)
  call void @show(ptr %text)
  %position = call i64 @_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE5rfindERKS4_m(ptr %other, ptr %text, i64 11)
  call void @line(i64 %position)
  call void @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev(ptr %other)
  invoke ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE5eraseEmm(ptr %text, i64 9, i64 1) to label %never unwind label %pad
never:
  unreachable
pad:
  %exception = landingpad { ptr, i32 } catch ptr @_ZTISt12out_of_range
  %handle = extractvalue { ptr, i32 } %exception, 0
  %object = call ptr @__cxa_begin_catch(ptr %handle)
  %what = call ptr @_ZNKSt11logic_error4whatEv(ptr %object)
  call i32 @puts(ptr %what)
  call void @__cxa_end_catch()
  ret void
}

define i32 @main() {
  %flags = getelementptr i8, ptr @_ZSt4cout, i64 32
  %initializer = alloca i8
  call void @_ZNSt8ios_base4InitC1Ev(ptr %initializer)
  call void @strings()
  call ptr @_ZNSolsEd(ptr @_ZSt4cout, double 1.0e10)
  call ptr @_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St8_SetfillIS3_E(ptr @_ZSt4cout, i8 42)
  call ptr @_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St5_Setw(ptr @_ZSt4cout, i32 5)
  call void @line(i64 -42)
  store i32 541, ptr %flags ; showbase, internal, hex, fixed and boolalpha
  call ptr @_ZNSolsEb(ptr @_ZSt4cout, i1 zeroext true)
  call ptr @_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St13_Setprecision(ptr @_ZSt4cout, i32 2)
  call ptr @_ZNSo9_M_insertIdEERSoT_(ptr @_ZSt4cout, double 3.14159)
  call ptr @_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St5_Setw(ptr @_ZSt4cout, i32 6)
  call void @line(i64 255)
  ret i32 0
}

@_ZSt4cout = external global ptr
@_ZTISt12out_of_range = external constant ptr

@abcdefghi.text = private constant [10 x i8] c"abcdefghi\00"
@"-" = private constant [2 x i8] c"-\00"

declare ptr @_ZStlsIcSt11char_traitsIcESaIcEERSt13basic_ostreamIT_T0_ES7_RKNSt7__cxx1112basic_stringIS4_S5_T1_EE(ptr, ptr)
declare ptr @_ZNSo3putEc(ptr, i8)
declare i64 @_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE8capacityEv(ptr)
declare ptr @_ZNSolsEl(ptr, i64)
declare ptr @_ZNSolsEPFRSoS_E(ptr, ptr)
declare void @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEC1Ev(ptr)
declare ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc(ptr, ptr)
declare ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEpLERKS4_(ptr, ptr)
declare ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE7replaceEmmPKc(ptr, i64, i64, ptr)
declare void @_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6substrEmm(ptr, ptr, i64, i64)
declare void @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4swapERS4_(ptr, ptr)
declare i64 @_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE5rfindERKS4_m(ptr, ptr, i64)
declare void @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev(ptr)
declare ptr @_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE5eraseEmm(ptr, i64, i64)
declare ptr @__cxa_begin_catch(ptr)
declare ptr @_ZNKSt11logic_error4whatEv(ptr)
declare i32 @puts(ptr)
declare void @__cxa_end_catch()
declare void @_ZNSt8ios_base4InitC1Ev(ptr)
declare ptr @_ZNSolsEd(ptr, double)
declare ptr @_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St8_SetfillIS3_E(ptr, i8)
declare ptr @_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St5_Setw(ptr, i32)
declare ptr @_ZNSolsEb(ptr, i1)
declare ptr @_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_St13_Setprecision(ptr, i32)
declare ptr @_ZNSo9_M_insertIdEERSoT_(ptr, double)
declare i32 @__gxx_personality_v0(...)
