; The tree of std::set stays in order and balanced while keys come and go.
; RUN: lli %s | FileCheck %s --match-full-lines

; CHECK:      6 11 13 15 16 17 18 19 20 25 27 29 32 33 36 37 39 43 44 45 46 47 48 49
; CHECK-NEXT: 49 48 47 46 45 44 43 39 37 36 33 32 29 27 25 20 19 18 17 16 15 13 11

; The colour, the parent, the children and the key.
%node = type { i32, ptr, [2 x ptr], i32 }
@header = global %node { i32 0, ptr null, [2 x ptr] [ptr @header, ptr @header], i32 0 }

; Removes a key that is there, and adds one that is not.
define void @toggle(i32 %key) {
entry:
  %root = load ptr, ptr getelementptr (%node, ptr @header, i32 0, i32 1)
  br label %search
search:
  %at = phi ptr [ %root, %entry ], [ %child, %descend ]
  %parent = phi ptr [ @header, %entry ], [ %at, %descend ]
  %is_left = phi i1 [ true, %entry ], [ %is_less, %descend ]
  %is_absent = icmp eq ptr %at, null
  br i1 %is_absent, label %add, label %compare
compare:
  %its_key = call i32 @key_of(ptr %at)
  %is_found = icmp eq i32 %key, %its_key
  br i1 %is_found, label %remove, label %descend
descend:
  %is_less = icmp ult i32 %key, %its_key
  %side = select i1 %is_less, i32 0, i32 1
  %child = call ptr @child_of(ptr %at, i32 %side)
  br label %search
add:
  %new = call ptr @malloc(i64 40)
  %slot = getelementptr %node, ptr %new, i32 0, i32 3
  store i32 %key, ptr %slot
  call void @_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_(i1 zeroext %is_left, ptr %new, ptr %parent, ptr @header)
  ret void
remove:
  %old = call ptr @_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_(ptr %at, ptr @header)
  call void @free(ptr %old)
  ret void
}

define i32 @key_of(ptr %at) {
  %slot = getelementptr %node, ptr %at, i32 0, i32 3
  %key = load i32, ptr %slot
  ret i32 %key
}

define ptr @child_of(ptr %at, i32 %side) {
  %slot = getelementptr %node, ptr %at, i32 0, i32 2, i32 %side
  %child = load ptr, ptr %slot
  ret ptr %child
}

; How many black nodes each path has. It aborts if they differ, or if a red node has a red parent.
define i32 @black_height(ptr %at, i32 %parent_is_black) {
  %is_leaf = icmp eq ptr %at, null
  br i1 %is_leaf, label %leaf, label %inner
leaf:
  ret i32 0
inner:
  %is_black = load i32, ptr %at
  %left = call ptr @child_of(ptr %at, i32 0)
  %right = call ptr @child_of(ptr %at, i32 1)
  %left_height = call i32 @black_height(ptr %left, i32 %is_black)
  %right_height = call i32 @black_height(ptr %right, i32 %is_black)
  %is_level = icmp eq i32 %left_height, %right_height
  %blacks = or i32 %is_black, %parent_is_black
  %has_black = icmp ne i32 %blacks, 0
  %is_sound = and i1 %is_level, %has_black
  br i1 %is_sound, label %sound, label %broken
sound:
  %height = add i32 %left_height, %is_black
  ret i32 %height
broken:
  call void @abort()
  unreachable
}

; Prints the keys from one node up to another, which is left out.
define void @walk(ptr %first, ptr %end, ptr %step) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %first, %entry ], [ %next, %loop ]
  %key = call i32 @key_of(ptr %at)
  call i32 (ptr, ...) @printf(ptr @" %d", i32 %key)
  %next = call ptr %step(ptr %at)
  %is_done = icmp eq ptr %next, %end
  br i1 %is_done, label %done, label %loop
done:
  call i32 @putchar(i32 10)
  ret void
}

declare ptr @_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base(ptr)

define i32 @main() {
entry:
  ; The tree becomes empty once.
  call void @toggle(i32 5)
  call void @toggle(i32 5)
  br label %loop
loop:
  %count = phi i32 [ 0, %entry ], [ %next, %loop ]
  %random = call i32 @rand()
  %key = urem i32 %random, 50
  call void @toggle(i32 %key)
  %root = load ptr, ptr getelementptr (%node, ptr @header, i32 0, i32 1)
  call i32 @black_height(ptr %root, i32 0)
  %next = add i32 %count, 1
  %is_done = icmp eq i32 %next, 1000
  br i1 %is_done, label %done, label %loop
done:
  %first = call ptr @child_of(ptr @header, i32 0)
  call void @walk(ptr %first, ptr @header, ptr @_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base)
  %last = call ptr @_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base(ptr @header)
  call void @walk(ptr %last, ptr %first, ptr @_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base)
  ret i32 0
}

@" %d" = private constant [4 x i8] c" %d\00"

declare ptr @malloc(i64)
declare void @_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_(i1, ptr, ptr, ptr)
declare ptr @_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_(ptr, ptr)
declare void @free(ptr)
declare void @abort()
declare i32 @printf(ptr, ...)
declare i32 @putchar(i32)
declare i32 @rand()
declare ptr @_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base(ptr)
