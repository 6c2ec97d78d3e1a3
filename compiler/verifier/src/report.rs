//! Writes down problems with the things that they concern.

use std::fmt::{Arguments, Write};

use flint_ir::{Attribute, Block, Constant, Field, GlobalId, Inst, Metadata, Type, Value};

use crate::{Checked, Reported, Verifier};

/// Something to show under a problem.
#[derive(Clone, Copy)]
pub(crate) enum Subject {
    Value(Value),
    Global(GlobalId),
    Type(Type),
    Metadata(Option<Metadata>),
    /// A debug record, by its position among those before an instruction.
    Record(Inst, usize),
}

macro_rules! subjects {
    ($($from:ty => |$thing:ident| $subject:expr;)*) => {$(
        impl From<$from> for Subject {
            fn from($thing: $from) -> Subject {
                $subject
            }
        }
    )*};
}

subjects! {
    Value => |value| Subject::Value(value);
    Inst => |inst| Subject::Value(inst.into());
    Block => |block| Subject::Value(block.into());
    Constant => |constant| Subject::Value(constant.into());
    GlobalId => |id| Subject::Global(id);
    Type => |ty| Subject::Type(ty);
    Metadata => |node| Subject::Metadata(Some(node));
    Option<Metadata> => |node| Subject::Metadata(node);
    Field => |field| Subject::Metadata(field.md());
}

/// Numbering a body for each problem takes time in its size, so reports end here.
const LONGEST_REPORT: usize = 1 << 16;

impl Verifier<'_> {
    #[cold]
    pub(crate) fn fail<T>(&mut self, message: Arguments<'_>, subjects: &[Subject]) -> Checked<T> {
        *if self.checking_debug_info { &mut self.report.broken_debug_info } else { &mut self.report.broken } = true;
        if self.report.text.len() > LONGEST_REPORT {
            return Err(Reported);
        }
        let printer = self.printer.enter(self.body);
        for &subject in subjects {
            match subject {
                Subject::Value(Value::Inst(inst)) => printer.inst(inst).text("\n"),
                Subject::Value(value) => printer.typed(value).text("\n"),
                Subject::Global(id) => printer.typed(self.module.globals[id].address.into()).text("\n"),
                Subject::Type(ty) => printer.text(" ").ty(ty),
                Subject::Metadata(Some(node)) => printer.metadata_definition(node).text("\n"),
                Subject::Record(inst, at) => {
                    printer.text("    ").debug_record(self.body, &self.body.debug_records(inst)[at]).text("\n")
                }
                Subject::Metadata(None) => printer,
            };
        }
        // Writing to a string cannot fail.
        let _ = write!(self.report.text, "{message}\n{}", self.printer.take_string());
        Err(Reported)
    }

    /// Runs checks whose failure breaks only the debug info.
    pub(crate) fn debug_info(&mut self, checks: impl FnOnce(&mut Self) -> Checked) {
        let outer = std::mem::replace(&mut self.checking_debug_info, true);
        let _ = checks(self);
        self.checking_debug_info = outer;
    }

    pub(crate) fn attribute_text(&mut self, attribute: &Attribute) -> String {
        self.printer.attribute(attribute).take_string()
    }

    pub(crate) fn type_of(&self, value: Value) -> Type {
        self.body.type_of(self.ctx, value)
    }
}
