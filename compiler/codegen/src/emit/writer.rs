//! The output of one function or variable, and what the rest of the module must provide for it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::assembler::{Assembler, Directive, Expr, FrameRule, Group, Label, LabelKind, Line, Name, Section, Text};
use crate::builtins;
use crate::debug::{Description, Marks};
use crate::error::Result;
use crate::lir::{Asm, AsmPiece, Block, Symbol, Ty};
use crate::mir::{Function, Operand};
use crate::symbols::decorate;
use crate::target::Target;

/// A definition in the making.
pub struct Writer<'a> {
    pub target: &'a Target,
    pub out: Assembler<'a>,
    pub instructions: usize,
    /// Makes this function's labels unique.
    pub number: u32,
    /// Whether the function gets unwinding information.
    pub unwinds: bool,
    /// Whether the function does without a prologue.
    pub is_naked: bool,
    pub personality: Option<Symbol>,
    /// The function's own symbol and section.
    pub home: Option<(Arc<str>, Section)>,
    /// The ELF group that the current definition is in.
    pub group: Option<Group>,
    /// The landing pad of each call that has one. Call `n` lies between the `Try` labels `2n` and `2n + 1`.
    pub landings: Vec<Block>,
    /// Symbols that need a word of data pointing at them.
    pub pointers: Vec<Arc<str>>,
    /// What debug information wants at each point of the code, and then says of the function.
    pub marks: Option<Marks>,
    pub description: Option<Description>,
    pub dumps: String,
    local_labels: u32,
    taken: FxHashMap<Block, Vec<Arc<str>>>,
}

/// The label of the word that points at a symbol.
pub fn pointer_label(target: &Target, name: &str) -> String {
    decorate(target.private_prefix(), name, if target.is_darwin() { "$non_lazy_ptr" } else { ".pointer" })
}

impl<'a> Writer<'a> {
    pub fn new(target: &'a Target, number: u32) -> Self {
        Writer {
            target,
            out: Assembler::new(target),
            instructions: 0,
            number,
            unwinds: false,
            is_naked: false,
            personality: None,
            home: None,
            group: None,
            landings: Vec::new(),
            pointers: Vec::new(),
            marks: None,
            description: None,
            dumps: String::new(),
            local_labels: 0,
            taken: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn instruction(&mut self, line: &impl Line) {
        self.instructions += 1;
        self.out.instruction(line);
    }

    pub fn directive(&mut self, directive: Directive) {
        self.out.directive(directive);
    }

    /// A field that holds a number.
    pub fn field(&mut self, bytes: u8, value: i64) {
        self.directive(Directive::Value(bytes, Expr::number(value)));
    }

    pub fn label(&self, kind: LabelKind, index: u32) -> Label {
        Label { kind, function: self.number, index }
    }

    pub fn block(&self, block: Block) -> Label {
        self.label(LabelKind::Block, block.0)
    }

    /// A label that nothing else in the function has.
    pub fn local_label(&mut self) -> Label {
        self.local_labels += 1;
        self.label(LabelKind::Local, self.local_labels - 1)
    }

    pub fn define<'n>(&mut self, name: impl Into<Name<'n>>) {
        self.directive(Directive::Define(name.into()));
    }

    /// Defines the labels at the start of a function. A block whose address is taken but which is gone is here too.
    pub fn start_function<T>(&mut self, function: &Function<T>) {
        if let Some(text) = self.out.text() {
            text.reserve(28 * function.insts.len());
        }
        if function.tables.landings.is_empty() {
            self.personality = None;
        }
        if self.personality.is_some() || self.marks.is_some() {
            self.define(self.label(LabelKind::Begin, 0));
        }
        if let Some(row) = self.marks.as_ref().map(Marks::first_row) {
            self.directive(Directive::Row(row));
        }
        let present: FxHashSet<Block> =
            function.blocks.iter().map(|block| block.name).filter(|_| !function.tables.labels.is_empty()).collect();
        for (block, name) in &function.tables.labels {
            self.taken.entry(if present.contains(block) { *block } else { Block(0) }).or_default().push(name.clone());
        }
    }

    /// Defines the labels of a block: its own if it is `needed`, and those that `blockaddress` knows it by.
    pub fn start_block(&mut self, block: Block, needed: bool) {
        if needed {
            self.define(self.block(block));
        }
        if !self.taken.is_empty() {
            for name in self.taken.remove(&block).unwrap_or_default() {
                self.define(&*name);
            }
        }
    }

    /// Comes before each instruction of the machine IR, before each block's jumps, and after the last of them.
    #[inline]
    pub fn pass_point(&mut self) {
        let Some((label, row)) = self.marks.as_mut().map(Marks::pass) else { return };
        if let Some(index) = label {
            self.define(self.label(LabelKind::Point, index));
        }
        if let Some(row) = row {
            self.directive(Directive::Row(row));
        }
    }

    /// Starts the call frame information, if the function has any.
    pub fn start_frame(&mut self) {
        if self.unwinds {
            self.directive(Directive::StartFrame(self.label(LabelKind::Begin, 1)));
        }
        if let Some(personality) = self.personality.clone() {
            let pointer = self.indirect(&personality.name);
            self.directive(Directive::Personality(&pointer, self.label(LabelKind::Exception, 0)));
        }
    }

    pub fn frame_rule(&mut self, rule: FrameRule) {
        if self.unwinds {
            self.directive(Directive::Frame(rule));
        }
    }

    /// Ends a function that has call frame information, and writes the data that it reads and the unwinder reads
    /// about it. Each entry of a jump table is the distance from the table, unless they are `absolute`.
    pub fn end_with_tables<T>(&mut self, function: &Function<T>, absolute: bool) {
        // Mach-O cannot hold the distance between two sections.
        let is_darwin = self.target.is_darwin();
        if is_darwin {
            self.jump_tables(function, absolute);
        }
        self.define(self.label(LabelKind::End, 0));
        if self.unwinds {
            self.directive(Directive::EndFrame);
        }
        if !function.pool.is_empty() || !function.jump_tables.is_empty() && !is_darwin {
            self.enter_table_section(".rodata", "__TEXT,__const");
        }
        for (index, &(ty, bits)) in function.pool.iter().enumerate() {
            self.directive(Directive::Align(ty.bytes().ilog2()));
            self.define(self.label(LabelKind::Constant, index as u32));
            self.integer(&flint_ir::Int::from_u128(128, bits), ty.bytes().into());
        }
        if !is_darwin {
            self.jump_tables(function, absolute);
        }
        if self.personality.is_some() {
            self.enter_table_section(".gcc_except_table", "__TEXT,__gcc_except_tab");
            self.exception_table(&function.tables);
        }
    }

    fn jump_tables<T>(&mut self, function: &Function<T>, absolute: bool) {
        let bytes = if absolute { self.target.word() } else { Ty::I32 }.bytes();
        for (index, table) in function.jump_tables.iter().enumerate() {
            let start = self.label(LabelKind::JumpTable, index as u32);
            self.directive(Directive::Align(bytes.ilog2()));
            self.define(start);
            for &block in table {
                let address = Expr::of(self.block(block));
                self.directive(Directive::Value(bytes as u8, if absolute { address } else { address.minus(start) }));
            }
        }
    }

    /// Marks the start of a call, if it has a landing pad.
    pub fn start_try(&mut self, landing: Option<Block>) {
        if landing.is_some() {
            self.define(self.label(LabelKind::Try, 2 * self.landings.len() as u32));
        }
    }

    /// Marks its end.
    pub fn end_try(&mut self, landing: Option<Block>) {
        if let Some(landing) = landing {
            self.define(self.label(LabelKind::Try, 2 * self.landings.len() as u32 + 1));
            self.landings.push(landing);
        }
    }

    /// Asks for a word that points at a symbol, and returns its label.
    pub fn pointer_to(&mut self, name: &Arc<str>) -> String {
        self.pointers.push(name.clone());
        pointer_label(self.target, name)
    }

    /// Writes inline assembly between the customary comments. An object file is made only if all of it is blank.
    pub fn inline_asm(
        &mut self,
        asm: &Asm,
        operand: impl FnMut(&mut Text, usize, Option<char>) -> Result<()>,
    ) -> Result<()> {
        self.start_try(asm.landing);
        let comment = self.target.facts.syntax.comment;
        if let Some(text) = self.out.text() {
            write!(text, "\t{comment}APP\n{}", if asm.is_intel { "\t.intel_syntax noprefix\n" } else { "" });
            print_template(text, asm, operand)?;
            writeln!(text, "{}\t{comment}NO_APP", if asm.is_intel { "\t.att_syntax\n" } else { "" });
        }
        self.instructions += usize::from(!asm.template.is_empty());
        self.end_try(asm.landing);
        Ok(())
    }

    /// Writes a row of the table of a target whose instructions are all words.
    pub fn builtin(
        &mut self,
        asm: &Asm,
        operands: &[Operand],
        operand: impl FnMut(&mut Text, usize, Option<char>) -> Result<()>,
    ) -> Result<()> {
        self.instructions += asm.steps.len();
        match &mut self.out {
            Assembler::Text(text) => print_template(text, asm, operand)?,
            Assembler::Object(chunk) => {
                for step in &asm.steps {
                    chunk.start_instruction();
                    chunk.word(builtins::word(step, operands));
                }
            }
        }
        Ok(())
    }
}

fn print_template(
    text: &mut Text,
    asm: &Asm,
    mut operand: impl FnMut(&mut Text, usize, Option<char>) -> Result<()>,
) -> Result<()> {
    text.character('\t');
    for piece in &asm.template {
        match piece {
            AsmPiece::Text(words) => text.push(words),
            AsmPiece::Operand { index, modifier } => operand(text, *index, *modifier)?,
        }
    }
    text.character('\n');
    Ok(())
}
