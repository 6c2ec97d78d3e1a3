//! The form that rules are compiled to: trees of terms, in one table.

use crate::prelude::*;

/// How many names a rule may have, the root's included.
pub(super) const SLOTS: usize = 10;

mod table {
    // The generator writes every mask as `0 | a | b`, with any repeats.
    #![allow(clippy::identity_op, clippy::eq_op)]
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/rules.rs"));
}

/// A bit that no class has. It stands for a value that occurs twice in the two levels below the root.
pub(super) const REPEAT: u64 = 1 << 39;

/// The numbers of the rules whose root is of a class, in the order in which they are tried.
pub(super) fn rules_for(class: Class, kind: Kind) -> std::ops::Range<usize> {
    table::rules_for(class, kind)
}

const WORDS: usize = table::RULES.len().div_ceil(64);

/// For each 64 rules and each class, the rules that need that class among the root's operands, and no later one.
/// Those that need none are in the last place.
static BY_OPERAND: [[u64; 65]; WORDS] = {
    let (mut sets, mut number) = ([[0; 65]; WORDS], 0);
    while number < table::RULES.len() {
        let needs = table::RULES[number].needs[0];
        sets[number / 64][if needs == 0 { 64 } else { needs.ilog2() as usize }] |= 1 << (number % 64);
        number += 1;
    }
    sets
};

/// Those of some rules that may apply to an instruction with operands of these classes, in order.
pub(super) fn candidates(rules: std::ops::Range<usize>, classes: u64) -> impl Iterator<Item = &'static Rule> {
    let numbers = (rules.start / 64..rules.end.div_ceil(64)).flat_map(move |word| {
        let set = set_bits(classes).fold(BY_OPERAND[word][64], |set, class| set | BY_OPERAND[word][class]);
        set_bits(set).map(move |bit| 64 * word + bit)
    });
    numbers.filter(move |number| rules.contains(number)).map(|number| &table::RULES[number])
}

/// The places of the bits that are set, lowest first.
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = bits.trailing_zeros() as usize;
        bits &= bits.checked_sub(1)?;
        Some(lowest)
    })
}

/// What the result of a rule is.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// A constant, or a value that is there already.
    Simplification,
    /// A new instruction, at the cursor.
    Rewrite,
}

#[cfg(test)]
pub(super) fn all_rules() -> &'static [Rule] {
    &table::RULES
}

pub(super) struct Rule {
    name: (u16, u16),
    /// The bits of the classes that must be among the root's operands, and among theirs.
    pub(super) needs: [u64; 2],
    first: u16,
    /// Whether the result keeps an instruction that the pattern looked into.
    pub(super) reuses_operation: bool,
    /// Whether a lane of poison in a constant is certain to be one in the root, and is harmless in the result.
    pub(super) spreads_poison: bool,
}

impl Rule {
    pub(super) fn name(&self) -> &'static str {
        &table::NAMES[self.name.0.into()..self.name.1.into()]
    }

    pub(super) fn pattern(&self) -> &'static Term {
        &table::TERMS[usize::from(self.first)]
    }

    pub(super) fn condition(&self) -> &'static Term {
        &table::TERMS[usize::from(self.first) + 1]
    }

    pub(super) fn result(&self) -> &'static Term {
        &table::TERMS[usize::from(self.first) + 2]
    }
}

pub(super) struct Term {
    pub(super) head: Head,
    first: u16,
    count: u8,
}

impl Term {
    pub(super) fn operands(&self) -> &'static [Term] {
        &table::TERMS[self.first.into()..][..self.count.into()]
    }
}

/// What a term is. A `u8` is the slot of a name.
#[derive(Clone, Copy)]
pub(super) enum Head {
    Value(u8),
    /// An integer constant, whose lanes may differ.
    Constant(u8),
    /// A floating-point constant with equal lanes.
    FloatConstant(u8),
    Number(i32),
    Truth(bool),
    Real(f32),
    /// `0.0` or `-0.0`.
    EitherZero,
    Operation(Operation),
    /// Arithmetic on constants.
    Calculate(BinaryOp),
    Function(Function),
    Test(Test),
}

/// An instruction to find or to build.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub(super) class: Class,
    pub(super) name: Option<u8>,
    pub(super) has_one_use: bool,
    /// Required in a pattern, and given in a result.
    pub(super) flags: Flags,
    /// Given if every instruction that matched has them, of those that could.
    pub(super) shared: Flags,
    /// Given if the root has them.
    pub(super) inherited: Flags,
    /// Given, and the rule applies only if analysis shows that they hold.
    pub(super) proven: Flags,
    pub(super) predicate: Predicate,
    pub(super) is_inverse: bool,
    pub(super) is_swapped: bool,
}

impl Operation {
    const fn new(class: Class) -> Operation {
        let none = Flags::empty();
        Operation {
            class,
            name: None,
            has_one_use: false,
            flags: none,
            shared: none,
            inherited: none,
            proven: none,
            predicate: Predicate::Bound(Predicates::Any),
            is_inverse: false,
            is_swapped: false,
        }
    }

    /// Whether a comparison is the one that this operation names, or among those that its letter allows.
    #[inline]
    pub(super) fn may_compare_by(&self, comparison: Op) -> bool {
        match (self.predicate, self.transform(comparison)) {
            (Predicate::Int(wanted), Op::ICmp(actual)) => wanted == actual,
            (Predicate::Float(wanted), Op::FCmp(actual)) => wanted == actual,
            (Predicate::Bound(kind), actual) => kind.contains(actual),
            _ => false,
        }
    }

    /// A comparison, changed as this operation asks. Doing it twice gives the original.
    pub(super) fn transform(&self, comparison: Op) -> Op {
        let op = if self.is_inverse { inverse(comparison) } else { comparison };
        if self.is_swapped { swapped(op) } else { op }
    }
}

pub(super) fn inverse(op: Op) -> Op {
    match op {
        Op::ICmp(predicate) => Op::ICmp(predicate.inverse()),
        Op::FCmp(predicate) => Op::FCmp(predicate.inverse()),
        _ => op,
    }
}

pub(super) fn swapped(op: Op) -> Op {
    match op {
        Op::ICmp(predicate) => Op::ICmp(predicate.swapped()),
        Op::FCmp(predicate) => Op::FCmp(predicate.swapped()),
        _ => op,
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Constant,
    Binary(BinaryOp),
    Cast(CastOp),
    ICmp,
    FCmp,
    Select,
    FNeg,
    Freeze,
    Intrinsic(Intrinsic),
}

impl Class {
    #[inline]
    pub(super) fn of(f: &Func, value: Value) -> Option<Class> {
        let inst = match value {
            Value::Const(_) => return Some(Class::Constant),
            _ => value.as_inst()?,
        };
        Some(match f[inst].op {
            Op::Binary(op) => Class::Binary(op),
            Op::Cast(op) => Class::Cast(op),
            Op::ICmp(_) => Class::ICmp,
            Op::FCmp(_) => Class::FCmp,
            Op::Select => Class::Select,
            Op::FNeg => Class::FNeg,
            Op::Freeze => Class::Freeze,
            Op::Call(_) => Class::Intrinsic(f.intrinsic(inst)?),
            _ => return None,
        })
    }

    /// Its bit in a set of classes. Intrinsics share bits, so such a set can only rule a match out.
    pub(super) const fn bit(self) -> u64 {
        1 << match self {
            Class::Constant => 0,
            Class::ICmp => 1,
            Class::FCmp => 2,
            Class::Select => 3,
            Class::FNeg | Class::Freeze => 4,
            Class::Binary(op) => 5 + op as u32,
            Class::Cast(op) => 24 + op as u32,
            Class::Intrinsic(intrinsic) => 40 + intrinsic as u32 % 24,
        }
    }

    /// Whether the first two operands can change places, a comparison's predicate turning with them.
    pub(super) fn commutes(self) -> bool {
        match self {
            Class::Binary(op) => op.is_commutative(),
            Class::Intrinsic(intrinsic) => crate::passes::numbering::is_commutative(intrinsic),
            _ => matches!(self, Class::ICmp | Class::FCmp),
        }
    }

    pub(super) fn allowed_flags(self, is_float: bool) -> Flags {
        match self {
            Class::Binary(op) => op.allowed_flags(),
            Class::Cast(op) => op.allowed_flags(),
            Class::ICmp => Flags::SAMESIGN,
            Class::FCmp | Class::FNeg => Flags::FAST,
            Class::Select | Class::Intrinsic(_) if is_float => Flags::FAST,
            _ => Flags::empty(),
        }
    }

    /// Whether its operands are floating-point numbers, if that is fixed.
    pub(super) fn takes_floats(self) -> Option<bool> {
        use Intrinsic as I;
        Some(match self {
            Class::Constant | Class::Select | Class::Freeze | Class::Cast(BitCast) => return None,
            Class::Binary(op) => op.is_float(),
            Class::Cast(op) => matches!(op, FpToSi | FpToUi | FpExt | FpTrunc),
            Class::ICmp => false,
            Class::FCmp | Class::FNeg => true,
            Class::Intrinsic(I::Abs | I::SMin | I::SMax | I::UMin | I::UMax | I::SCmp | I::UCmp) => false,
            Class::Intrinsic(I::Ctpop | I::Ctlz | I::Cttz | I::Bswap | I::BitReverse | I::Fshl | I::Fshr) => false,
            Class::Intrinsic(I::UAddSat | I::SAddSat | I::USubSat | I::SSubSat | I::UShlSat | I::SShlSat) => false,
            Class::Intrinsic(_) => true,
        })
    }

    pub(super) fn role_of(self, operand: usize) -> Role {
        use Intrinsic as I;
        match (self, operand) {
            (Class::Select, 0) => Role::Condition,
            (Class::Intrinsic(I::Abs | I::Ctlz | I::Cttz), 1) => Role::Switch,
            (Class::ICmp | Class::FCmp | Class::Cast(_) | Class::Intrinsic(I::SCmp | I::UCmp), _) => Role::Source,
            _ => Role::LikeResult,
        }
    }
}

/// How the type of an operand follows from its instruction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    LikeResult,
    /// It has the type of the other such operands, and as many lanes as the result.
    Source,
    Condition,
    /// A constant `i1`.
    Switch,
}

#[derive(Clone, Copy)]
pub(super) enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
    /// The one that the rule's first comparison with such a letter has.
    Bound(Predicates),
}

#[derive(Clone, Copy)]
pub(super) enum Predicates {
    Any,
    Equality,
    Unsigned,
    Signed,
}

impl Predicates {
    pub(super) fn contains(self, comparison: Op) -> bool {
        match (self, comparison) {
            (Predicates::Any, _) => true,
            (Predicates::Equality, Op::ICmp(predicate)) => predicate.is_equality(),
            (Predicates::Unsigned, Op::ICmp(predicate)) => !predicate.is_equality() && !predicate.is_signed(),
            (Predicates::Signed, Op::ICmp(predicate)) => predicate.is_signed(),
            // The bits of a predicate say whether it holds for equal, greater, less and unordered operands.
            (Predicates::Equality, Op::FCmp(predicate)) => matches!(predicate as u8 & 7, 1 | 6),
            _ => false,
        }
    }
}

/// A number that comes from others, or from a type.
#[derive(Clone, Copy)]
pub(super) enum Function {
    OwnWidth,
    Min,
    Max,
    Width,
    Sext,
    Log2,
    Ctz,
    Clz,
    Popcount,
    LowBits,
    HighBits,
    SwapBytes,
    ReverseBits,
}

/// A part of a condition.
#[derive(Clone, Copy)]
pub(super) enum Test {
    Either,
    Both,
    Not,
    Compare(IntPredicate),
    /// This operation on two constants keeps the promise of the flags.
    Holds(BinaryOp, Flags),
    Has(Flags),
    Pow2,
    Pow2OrZero,
    Mask,
    NonZero,
    NonNegative,
    Negative,
    Defined,
    Steady,
    Disjoint,
    Distinct,
    Bool,
    Variable,
    Once,
    Invertible,
    NeverNan,
    Finite,
    Opposite,
    Odd,
    Comparison,
}
