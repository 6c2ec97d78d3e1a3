; Gaps, mixed bytes, overlap, other readers, and code that has no library to call.
; RUN: opt -S %s -o %t.before && opt -S -passes='loop-idiom' %s | diff %t.before -

declare void @effect() memory(none)

define void @gaps(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %to
  %next = add nsw i64 %i, 2
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @mixed_bytes(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 1, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @may_overlap(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  %from = getelementptr inbounds i32, ptr %q, i64 %i
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @smears(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  %behind = add nsw i64 %i, -1
  %from = getelementptr inbounds i32, ptr %p, i64 %behind
  %value = load i32, ptr %from
  store i32 %value, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @is_watched(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %to
  %seen = load volatile i32, ptr %q
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @may_stop(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %to
  call void @effect()
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @freestanding(ptr %p, i64 %n) "no-builtins" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @memset(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr inbounds i32, ptr %p, i64 %i
  store i32 0, ptr %to
  %next = add nsw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @index_may_wrap(ptr %p, i32 %row, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at = add i32 %row, %i
  %to = getelementptr i8, ptr %p, i32 %at
  store i8 0, ptr %to
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}

define void @records_may_overlap(ptr %p, ptr %q, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %to = getelementptr [12 x i8], ptr %p, i32 %i
  %from = getelementptr [12 x i8], ptr %q, i32 %i
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 12, i1 false)
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %out
out:
  ret void
}
