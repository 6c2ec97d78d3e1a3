; Stores that need no branch, and paths and pads that need not be there.
; RUN: opt -S -passes=simplifycfg %s | FileCheck %s

declare void @effect()
declare i32 @personality(...)

; CHECK-LABEL: @store_again(
; CHECK: [[VALUE:%.*]] = select i1 %c, i32 %b, i32 %a
; CHECK-NEXT: store i32 [[VALUE]], ptr %p
; CHECK-NEXT: ret void
define void @store_again(ptr %p, i1 %c, i32 %a, i32 %b) {
  store i32 %a, ptr %p
  br i1 %c, label %again, label %done
again:
  store i32 %b, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @written_between(
; CHECK: br i1 %c
define void @written_between(ptr %p, ptr %q, i1 %c, i32 %a, i32 %b) {
  store i32 %a, ptr %p
  store i32 0, ptr %q
  br i1 %c, label %again, label %done
again:
  store i32 %b, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @every_value_has_a_case(
; CHECK-NOT: i32 99
; CHECK: {{^}}}
define i32 @every_value_has_a_case(i32 %x) {
  %low = and i32 %x, 3
  switch i32 %low, label %other [ i32 0, label %a i32 1, label %b i32 2, label %c i32 3, label %d ]
a:
  call void @effect()
  ret i32 1
b:
  ret i32 5
c:
  ret i32 3
d:
  ret i32 8
other:
  ret i32 99
}

; CHECK-LABEL: @twin_pads(
; CHECK: landingpad
; CHECK-NOT: landingpad
; CHECK: {{^}}}
define void @twin_pads() personality ptr @personality {
  invoke void @effect() to label %next unwind label %first
next:
  invoke void @effect() to label %done unwind label %second
first:
  %a = landingpad { ptr, i32 } catch ptr null
  br label %caught
second:
  %b = landingpad { ptr, i32 } catch ptr null
  br label %caught
caught:
  call void @effect()
  br label %done
done:
  ret void
}
