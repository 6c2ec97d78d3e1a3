	.text
	.section	.text.group,"axG",@progbits,group,comdat
	.protected	group
	.weak	group
	.p2align	4
	.type	group,@function
group:
	retq
.Lend0_0:
	.size	group, .Lend0_0-group
	.type	public,@object
	.data
	.p2align	1
public:
	.short	1
	.size	public, 2
	.globl	public
	.type	hidden,@object
	.bss
	.p2align	0
hidden:
	.byte	0
	.size	hidden, 1
	.hidden	hidden
	.globl	hidden
	.type	local,@object
	.section	.rodata,"a",@progbits
	.p2align	3
local:
	.byte	1
	.zero	3
	.long	2
	.size	local, 8
	.type	.L__unnamed_1,@object
	.section	.rodata,"a",@progbits
	.p2align	0
.L__unnamed_1:
	.asciz	"a\"\n"
	.size	.L__unnamed_1, 4
	.type	pointers,@object
	.section	.data.rel.ro,"aw",@progbits
	.p2align	3
pointers:
	.quad	.L__unnamed_1
	.quad	local+4
	.size	pointers, 16
	.globl	pointers
	.comm	tentative,8,8
	.type	inline,@object
	.section	.data.inline,"awG",@progbits,group,comdat
	.p2align	3
inline:
	.quad	4607182418800017408
	.size	inline, 8
	.weak	inline
	.weak	optional
	.type	"odd name",@object
	.section	registry,"aw",@progbits
	.p2align	2
"odd name":
	.long	4
	.size	"odd name", 4
	.globl	"odd name"
	.weak	other_name
	.set	other_name, public
	.section	.fini_array.101,"aw",@fini_array
	.p2align	3
	.quad	group
	.section	".note.GNU-stack","",@progbits
