//! The text of one function or variable, and what the rest of the module must provide for it.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Result;
use crate::lir::{Asm, AsmPiece, Block, Symbol};
use crate::mir::Function;
use crate::target::Target;

/// Appends formatted text to a [`Writer`].
macro_rules! put {
    ($writer:expr, $($format:tt)*) => {{
        let _ = std::fmt::Write::write_fmt(&mut $writer.text, format_args!($($format)*));
    }};
}

/// Appends a directive on a line of its own.
macro_rules! directive {
    ($writer:expr, $($format:tt)*) => {{
        $writer.text.push('\t');
        $crate::emit::put!($writer, $($format)*);
        $writer.text.push('\n');
    }};
}

/// Appends a machine instruction on a line of its own, and counts it.
macro_rules! instruction {
    ($writer:expr, $($format:tt)*) => {{
        $writer.instructions += 1;
        $crate::emit::directive!($writer, $($format)*);
    }};
}
pub(crate) use {directive, instruction, put};

/// Assembly text in the making.
pub struct Writer<'a> {
    pub target: &'a Target,
    pub text: String,
    pub instructions: usize,
    /// Makes this function's labels unique.
    pub number: usize,
    /// Whether the function gets unwinding information.
    pub unwinds: bool,
    /// Whether the function does without a prologue.
    pub is_naked: bool,
    pub personality: Option<Symbol>,
    /// The ELF group that the current definition is in, with `,comdat` if the linker keeps one copy of it.
    pub group: Option<String>,
    /// The landing pad of each call that has one. Call `n` lies between the labels `try` `2n` and `2n + 1`.
    pub landings: Vec<Block>,
    /// Symbols that need a word of data pointing at them.
    pub pointers: Vec<Arc<str>>,
    taken: FxHashMap<Block, Vec<Arc<str>>>,
}

/// A symbol's name with text around it, inside the quotes if it has any.
pub fn decorate(prefix: &str, name: &str, suffix: &str) -> String {
    match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(bare) => format!("\"{prefix}{bare}{suffix}\""),
        None => format!("{prefix}{name}{suffix}"),
    }
}

/// The label of the word that points at a symbol.
pub fn pointer_label(target: &Target, name: &str) -> String {
    decorate(target.private_prefix(), name, if target.is_darwin() { "$non_lazy_ptr" } else { ".pointer" })
}

impl<'a> Writer<'a> {
    pub fn new(target: &'a Target, number: usize) -> Self {
        Writer {
            target,
            text: String::new(),
            instructions: 0,
            number,
            unwinds: false,
            is_naked: false,
            personality: None,
            group: None,
            landings: Vec::new(),
            pointers: Vec::new(),
            taken: FxHashMap::default(),
        }
    }

    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    /// Appends a number; this is several times faster than formatting it.
    pub fn number(&mut self, number: i64) {
        self.text.push_str(itoa::Buffer::new().format(number));
    }

    /// Appends `+8` or `-8`, or nothing for zero.
    pub fn offset(&mut self, offset: i64) {
        if offset > 0 {
            self.text.push('+');
        }
        if offset != 0 {
            self.number(offset);
        }
    }

    /// Appends the name of a private label of this function.
    pub fn label(&mut self, kind: &str, index: u32) {
        self.push(self.target.private_prefix());
        self.push(kind);
        self.number(self.number as i64);
        self.text.push('_');
        self.number(index.into());
    }

    /// The same name, for use in a format string.
    pub fn label_name(&self, kind: &str, index: u32) -> String {
        format!("{}{kind}{}_{index}", self.target.private_prefix(), self.number)
    }

    pub fn define(&mut self, kind: &str, index: u32) {
        self.label(kind, index);
        self.push(":\n");
    }

    pub fn block(&mut self, block: Block) {
        self.label("BB", block.0);
    }

    /// Defines the labels at the start of a function. A block whose address is taken but which is gone is here too.
    pub fn start_function<T>(&mut self, function: &Function<T>) {
        self.text.reserve(28 * function.insts.len());
        if function.tables.landings.is_empty() {
            self.personality = None;
        } else {
            self.define("begin", 0);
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
            self.define("BB", block.0);
        }
        if !self.taken.is_empty() {
            self.taken.remove(&block).into_iter().flatten().for_each(|name| put!(self, "{name}:\n"));
        }
    }

    /// Marks the start of a call, if it has a landing pad.
    pub fn start_try(&mut self, landing: Option<Block>) {
        if landing.is_some() {
            self.define("try", 2 * self.landings.len() as u32);
        }
    }

    /// Marks its end.
    pub fn end_try(&mut self, landing: Option<Block>) {
        if let Some(landing) = landing {
            self.define("try", 2 * self.landings.len() as u32 + 1);
            self.landings.push(landing);
        }
    }

    /// Asks for a word that points at a symbol, and returns its label.
    pub fn pointer_to(&mut self, name: &Arc<str>) -> String {
        self.pointers.push(name.clone());
        pointer_label(self.target, name)
    }

    /// Prints inline assembly between the customary comments.
    pub fn inline_asm(
        &mut self,
        asm: &Asm,
        comment: char,
        mut operand: impl FnMut(&mut Self, usize, Option<char>) -> Result<()>,
    ) -> Result<()> {
        self.start_try(asm.landing);
        put!(self, "\t{comment}APP\n\t");
        for piece in &asm.template {
            match piece {
                AsmPiece::Text(text) => self.push(text),
                AsmPiece::Operand { index, modifier } => operand(self, *index, *modifier)?,
            }
        }
        self.instructions += usize::from(!asm.template.is_empty());
        put!(self, "\n\t{comment}NO_APP\n");
        self.end_try(asm.landing);
        Ok(())
    }
}
