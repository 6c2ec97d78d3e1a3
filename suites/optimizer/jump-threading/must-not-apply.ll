; Loop headers, calls that may not be copied, and a `freeze` that others see.
; RUN: opt -S %s -o %t.before && opt -S -passes='jump-threading' %s | diff %t.before -

declare i1 @test()
declare void @once() noduplicate

define void @header() {
entry:
  br label %loop
loop:
  %goes = phi i1 [ true, %entry ], [ %again, %body ]
  br i1 %goes, label %body, label %out
body:
  %again = call i1 @test()
  br label %loop
out:
  ret void
}

define i32 @pinned(i1 %c) {
entry:
  br i1 %c, label %ask, label %join
ask:
  %x = call i1 @test()
  br label %join
join:
  %value = phi i1 [ true, %entry ], [ %x, %ask ]
  call void @once()
  br i1 %value, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}

define i1 @frozen(i1 %c, i1 %other) {
entry:
  br i1 %c, label %ask, label %join
ask:
  %x = call i1 @test()
  br label %join
join:
  %both = and i1 %other, %c
  %fixed = freeze i1 %both
  br i1 %fixed, label %yes, label %no
yes:
  ret i1 true
no:
  ret i1 %fixed
}
