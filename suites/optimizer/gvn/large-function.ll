; A large function gets one round, and then only what waited for a critical edge to be split has a second turn.
; RUN: seq 400 | sed 's/.*/  store volatile i32 &, ptr %%sink/' > %t.filler
; RUN: sed '/^entry:/r %t.filler' %s | opt -S -passes=gvn | FileCheck %s

; CHECK-LABEL: entry.join_crit_edge:
; CHECK-DAG: %second.pre = load i32, ptr %place
; CHECK-DAG: = mul i32 %x, %x
; CHECK-LABEL: join:
; CHECK-NOT: {{load|mul}}
; CHECK: ret i32
define i32 @partial(ptr %place, ptr %sink, i32 %x, i1 %is_early) {
entry:
  br i1 %is_early, label %early, label %join
early:
  %first = load i32, ptr %place
  %square = mul i32 %x, %x
  %both = add i32 %first, %square
  br label %join
join:
  %start = phi i32 [ 0, %entry ], [ %both, %early ]
  %second = load i32, ptr %place
  %again = mul i32 %x, %x
  %sum = add i32 %start, %second
  %total = xor i32 %sum, %again
  ret i32 %total
}
