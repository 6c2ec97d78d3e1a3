//! How a function treats denormal numbers, by its `"denormal-fp-math"` attributes.

use flint_ir::{AttrSet, FloatKind};

use crate::ir::calls::attributes_of;
use crate::prelude::*;

/// What happens to a denormal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Ieee,
    /// It becomes a zero of its own sign.
    PreserveSign,
    PositiveZero,
    /// Any of those, as the running program chooses.
    Dynamic,
}

/// The modes of the results and of the operands of an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Modes {
    pub(crate) output: Mode,
    pub(crate) input: Mode,
}

/// The modes of a function.
#[derive(Clone, Copy)]
pub(crate) struct Denormals {
    single: Modes,
    others: Modes,
}

impl Mode {
    fn parse(word: &[u8]) -> Mode {
        match word {
            b"" | b"ieee" => Mode::Ieee,
            b"preserve-sign" => Mode::PreserveSign,
            b"positive-zero" => Mode::PositiveZero,
            _ => Mode::Dynamic,
        }
    }

    /// What a number counts as, if that is known.
    pub(crate) fn apply(self, number: Float) -> Option<Float> {
        let is_negative = match self {
            _ if !number.is_denormal() => return Some(number),
            Mode::Ieee => return Some(number),
            Mode::Dynamic => return None,
            Mode::PreserveSign => number.is_negative(),
            Mode::PositiveZero => false,
        };
        Some(Float::from_f64(number.kind(), if is_negative { -0.0 } else { 0.0 }))
    }
}

impl Modes {
    const IEEE: Modes = Modes { output: Mode::Ieee, input: Mode::Ieee };

    fn parse(text: &[u8]) -> Modes {
        let mut modes = text.split(|&byte| byte == b',').map(Mode::parse);
        let output = modes.next().unwrap_or(Mode::Ieee);
        Modes { output, input: modes.next().unwrap_or(output) }
    }
}

impl Denormals {
    pub(crate) fn of(ctx: &Context, attributes: AttrSet) -> Denormals {
        let modes = |key| ctx.attr_string(attributes, key).map(Modes::parse);
        let others = modes("denormal-fp-math").unwrap_or(Modes::IEEE);
        Denormals { single: modes("denormal-fp-math-f32").unwrap_or(others), others }
    }

    /// Whether code that was written for these modes is right in a function that has those.
    pub(crate) fn holds_in(self, other: Denormals) -> bool {
        let all = |d: Denormals| [d.single.output, d.single.input, d.others.output, d.others.input];
        all(self).into_iter().zip(all(other)).all(|(ours, theirs)| ours == theirs || ours == Mode::Dynamic)
    }

    pub(crate) fn modes(self, kind: FloatKind) -> Modes {
        if kind == FloatKind::Float { self.single } else { self.others }
    }
}

impl Func<'_> {
    pub(crate) fn denormals(&self) -> Denormals {
        *self.denormals.get_or_init(|| Denormals::of(self.ctx(), attributes_of(self.module, self.id).function))
    }

    /// Whether a float is a constant that only itself compares equal to. Zeros of either sign are equal.
    pub(crate) fn equals_only_itself(&self, value: Value) -> bool {
        self.is_float(value, |float| !(float.is_zero() || (float.is_denormal() && self.may_flush_denormals())))
    }

    /// Whether a denormal of any type may count as zero here.
    pub(crate) fn may_flush_denormals(&self) -> bool {
        let denormals = self.denormals();
        denormals.single != Modes::IEEE || denormals.others != Modes::IEEE
    }
}
