; RUN: llvm-as < %s | llc -mtriple=arm-apple-darwin9 -stats |& grep asm-printer | grep {^23 }
; RUN: llvm-as < %s | llc -mtriple=arm-apple-darwin9 | grep {^	\[a-z\]} | count 23
; In LLVM 2.6's style: a frame too large for immediate offsets, with the count of instructions pinned. The second line
; counts them for itself.

	%"struct.Grid<3, double>" = type <{ i8, [1200 x double], i32, [6 x i32] }>

declare fastcc void @visit(%"struct.Grid<3, double>"*, i32) nounwind

declare void @llvm.memcpy.i32(i8*, i8*, i32, i32) nounwind

define fastcc i32 @sweep(i8* %source, i32 %rounds) nounwind {
entry:
	%grid = alloca %"struct.Grid<3, double>"
	%tally = getelementptr %"struct.Grid<3, double>"* %grid, i32 0, i32 2
	%bounds = getelementptr %"struct.Grid<3, double>"* %grid, i32 0, i32 3
	%bytes = bitcast [6 x i32]* %bounds to i8*
	br label %loop

loop:
	%round = phi i32 [ 0, %entry ], [ %next, %loop ]
	call void @llvm.memcpy.i32(i8* %bytes, i8* %source, i32 24, i32 1) nounwind
	call fastcc void @visit(%"struct.Grid<3, double>"* %grid, i32 %round) nounwind
	%next = add i32 %round, 1
	%finished = icmp eq i32 %next, %rounds
	br i1 %finished, label %done, label %loop

done:
	%result = load i32* %tally, align 1
	ret i32 %result
}
