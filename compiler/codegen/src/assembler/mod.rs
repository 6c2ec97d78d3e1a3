//! The last step: instructions and directives become text, or the bytes of an object file.
//!
//! Both outputs are made from the same stream, so an object holds what an assembler would make of the text.

mod directive;
pub mod dwarf;
mod expr;
pub mod object;
mod text;

pub use self::directive::{Directive, ElfSection, FrameRule, Group, Mark, Row, Section};
pub use self::expr::{Expr, Label, LabelKind, Modifier, Name};
pub use self::object::Chunk;
pub use self::text::Text;
use crate::target::{FileType, Target};

/// A real instruction of some target, whose operands are all known.
pub trait Line {
    /// Appends the mnemonic and the operands.
    fn print(&self, text: &mut Text);
    fn encode(&self, chunk: &mut Chunk);
}

/// One function, or all the rest of a module, in the making.
pub enum Assembler<'a> {
    Text(Text<'a>),
    Object(Box<Chunk<'a>>),
}

impl<'a> Assembler<'a> {
    pub fn new(target: &'a Target) -> Self {
        match target.file_type {
            FileType::Assembly => Assembler::Text(Text::new(target)),
            FileType::Object => Assembler::Object(Box::new(Chunk::new(target))),
        }
    }

    #[inline]
    pub fn instruction(&mut self, line: &impl Line) {
        match self {
            Assembler::Text(text) => {
                text.push("\t");
                line.print(text);
                text.push("\n");
            }
            Assembler::Object(chunk) => {
                chunk.start_instruction();
                line.encode(chunk);
            }
        }
    }

    pub fn directive(&mut self, directive: Directive) {
        match self {
            Assembler::Text(text) => text.directive(directive),
            Assembler::Object(chunk) => chunk.directive(directive),
        }
    }

    /// For what only text can say.
    pub fn text(&mut self) -> Option<&mut Text<'a>> {
        if let Assembler::Text(text) = self { Some(text) } else { None }
    }
}
