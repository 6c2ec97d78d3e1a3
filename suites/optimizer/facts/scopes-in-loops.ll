; A scope that a loop declares lasts for one round. Here each round reads what the one before wrote.
; RUN: lli %s
; RUN: opt -passes=licm %s | lli
; RUN: opt -passes=dse %s | lli
; RUN: opt -passes=loop-rotate,simplifycfg,gvn %s | lli
; RUN: opt -passes=loop-rotate,simplifycfg,early-cse-memssa %s | lli
; RUN: opt -passes=inline,licm,gvn %s | lli
; RUN: opt -O2 %s | opt -O2 -verify-noalias-scope-decl-dom | lli

; The load is of one address, which only the first round stores to, and that round does not load.
define i32 @hoists(ptr %p, ptr %q, i32 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  %last = phi i32 [ 0, %entry ], [ %seen, %latch ]
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %first = icmp eq i32 %i, 0
  br i1 %first, label %write, label %read
write:
  store i32 5, ptr %q, !alias.scope !2
  br label %latch
read:
  %v = load i32, ptr @cell, !noalias !2
  br label %latch
latch:
  %seen = phi i32 [ %last, %write ], [ %v, %read ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %seen
}

; After rotation, the header's load follows the body's store in one block.
define i32 @rotates(ptr %p, ptr %q, i32 %n) noinline {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %from = getelementptr i32, ptr %p, i32 %i
  %v = load i32, ptr %from, !noalias !2
  %more = icmp ult i32 %i, %n
  br i1 %more, label %body, label %done
body:
  %next = add i32 %i, 1
  %ahead = getelementptr i32, ptr %p, i32 %next
  store i32 1, ptr %ahead
  %to = getelementptr i32, ptr %q, i32 %i
  store i32 7, ptr %to, !alias.scope !2
  br label %head
done:
  ret i32 %v
}

define i32 @either(i1 %writes, ptr %q) {
  br i1 %writes, label %write, label %read
write:
  store i32 9, ptr %q, !alias.scope !2
  ret i32 0
read:
  %v = load i32, ptr @cell, !noalias !2
  ret i32 %v
}

define i32 @inlines(ptr %q, i32 %n) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %first = icmp eq i32 %i, 0
  %v = call i32 @either(i1 %first, ptr %q)
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %v
}

@cell = global i32 0
@cells = global [4 x i32] zeroinitializer

define i32 @main() {
  %five = call i32 @hoists(ptr @cell, ptr @cell, i32 2)
  %seven = call i32 @rotates(ptr @cells, ptr getelementptr (i32, ptr @cells, i64 1), i32 2)
  %nine = call i32 @inlines(ptr @cell, i32 2)
  %twelve = add i32 %five, %seven
  %sum = add i32 %twelve, %nine
  %status = sub i32 %sum, 21
  ret i32 %status
}

!0 = distinct !{!0}
!1 = distinct !{!1, !0}
!2 = !{!1}
