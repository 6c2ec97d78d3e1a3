; Functions that differ in a flag, an attribute or a section are not the same.
; RUN: opt -S %s -o %t.before && opt -S -passes='mergefunc' %s | diff %t.before -

define i32 @plain(i32 %x) {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}

define i32 @flagged(i32 %x) {
  %a = mul i32 %x, %x
  %b = add nsw i32 %a, 1
  ret i32 %b
}

define i32 @marked(i32 %x) nounwind {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}

define i32 @placed(i32 %x) section "special" {
  %a = mul i32 %x, %x
  %b = add i32 %a, 1
  ret i32 %b
}
