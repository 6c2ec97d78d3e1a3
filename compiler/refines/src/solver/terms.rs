//! Integer operations as SMT-LIB terms.

use flint_ir::{BinaryOp, CastOp, Flags, Int, IntPredicate, Intrinsic};

/// One lane: a bit vector, and a Boolean that says whether it is poison instead.
#[derive(Clone)]
pub(super) struct Term {
    pub bits: String,
    pub poison: String,
    pub width: u32,
}

/// What an operation gives on operands that are not poison.
pub(super) struct Computed {
    pub bits: String,
    /// Conditions of which any makes it poison.
    pub poison: Vec<String>,
}

fn plain(bits: String) -> Computed {
    Computed { bits, poison: Vec::new() }
}

pub(super) fn any(conditions: &[String]) -> String {
    format!("(or false false {})", conditions.join(" "))
}

pub(super) fn all(conditions: &[String]) -> String {
    format!("(and true true {})", conditions.join(" "))
}

pub(super) fn literal(value: &Int) -> String {
    format!("(_ bv{} {})", value.unsigned(), value.width())
}

pub(super) fn number(width: u32, value: u64) -> String {
    literal(&Int::new(width, value))
}

pub(super) fn is_true(term: &Term) -> String {
    format!("(= {} #b1)", term.bits)
}

fn as_bit(condition: &str) -> String {
    format!("(ite {condition} #b1 #b0)")
}

fn extended(bits: &str, by: u32, signed: bool) -> String {
    format!("((_ {}_extend {by}) {bits})", if signed { "sign" } else { "zero" })
}

fn slice(bits: &str, high: u32, low: u32) -> String {
    format!("((_ extract {high} {low}) {bits})")
}

fn is_negative(term: &Term) -> String {
    format!("(bvslt {} {})", term.bits, number(term.width, 0))
}

fn operator(op: BinaryOp) -> String {
    format!("bv{}", op.name())
}

/// Whether `add`, `sub` or `mul` wraps.
pub(super) fn wraps(op: BinaryOp, left: &Term, right: &Term, signed: bool) -> String {
    let by = if op == BinaryOp::Mul { left.width } else { 1 };
    let narrow = format!("({} {} {})", operator(op), left.bits, right.bits);
    let wide = format!("({} {} {})", operator(op), extended(&left.bits, by, signed), extended(&right.bits, by, signed));
    format!("(distinct {wide} {})", extended(&narrow, by, signed))
}

pub(super) fn binary(op: BinaryOp, flags: Flags, left: &Term, right: &Term) -> Computed {
    let (a, b, zero) = (&left.bits, &right.bits, number(left.width, 0));
    let mut result = plain(format!("({} {a} {b})", operator(op)));
    let bits = result.bits.clone();
    if op.is_shift() && left.width > 1 {
        result.poison.push(format!("(bvuge {b} {})", number(left.width, left.width.into())));
    } else if op.is_shift() {
        result.poison.push(is_true(right));
    }
    for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
        if flags.contains(flag) && op == BinaryOp::Shl {
            result.poison.push(format!("(distinct ({} {bits} {b}) {a})", if signed { "bvashr" } else { "bvlshr" }));
        } else if flags.contains(flag) {
            result.poison.push(wraps(op, left, right, signed));
        }
    }
    if flags.contains(Flags::EXACT) {
        result.poison.push(match op {
            BinaryOp::UDiv => format!("(distinct (bvurem {a} {b}) {zero})"),
            BinaryOp::SDiv => format!("(distinct (bvsrem {a} {b}) {zero})"),
            _ => format!("(distinct (bvshl {bits} {b}) {a})"),
        });
    }
    if flags.contains(Flags::DISJOINT) {
        result.poison.push(format!("(distinct (bvand {a} {b}) {zero})"));
    }
    result
}

/// When a division is undefined behaviour.
pub(super) fn division_fault(op: BinaryOp, left: &Term, right: &Term) -> String {
    let mut faults = vec![right.poison.clone(), format!("(= {} {})", right.bits, number(left.width, 0))];
    if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) {
        let (least, minus_one) = (literal(&Int::signed_min(left.width)), literal(&Int::all_ones(left.width)));
        faults.push(format!("(and (= {} {minus_one}) (or {} (= {} {least})))", right.bits, left.poison, left.bits));
    }
    any(&faults)
}

pub(super) fn compare(predicate: IntPredicate, flags: Flags, left: &Term, right: &Term) -> Computed {
    let relation = match predicate {
        IntPredicate::Eq => "=".into(),
        IntPredicate::Ne => "distinct".into(),
        _ => format!("bv{}", predicate.name()),
    };
    let mut result = plain(as_bit(&format!("({relation} {} {})", left.bits, right.bits)));
    if flags.contains(Flags::SAMESIGN) {
        result.poison.push(format!("(distinct {} {})", is_negative(left), is_negative(right)));
    }
    result
}

pub(super) fn cast(op: CastOp, flags: Flags, value: &Term, width: u32) -> Option<Computed> {
    let mut result = plain(match op {
        CastOp::Trunc => slice(&value.bits, width - 1, 0),
        CastOp::ZExt | CastOp::SExt => extended(&value.bits, width - value.width, op == CastOp::SExt),
        _ => return None,
    });
    for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
        if flags.contains(flag) {
            result.poison.push(format!(
                "(distinct {} {})",
                extended(&result.bits, value.width - width, signed),
                value.bits
            ));
        }
    }
    if flags.contains(Flags::NNEG) {
        result.poison.push(is_negative(value));
    }
    Some(result)
}

pub(super) fn is_within(value: &Term, (low, high): &(Int, Int)) -> String {
    format!("(bvult (bvsub {} {}) {})", value.bits, literal(low), literal(&high.sub(low)))
}

fn concatenated(parts: impl Iterator<Item = String>) -> String {
    parts.reduce(|high, low| format!("(concat {high} {low})")).expect("a value has a bit")
}

/// One lane of an intrinsic, whose result has `width` bits.
pub(super) fn intrinsic(intrinsic: Intrinsic, operands: &[&Term], width: u32) -> Option<Computed> {
    use Intrinsic::*;
    let first = *operands.first()?;
    let (a, zero) = (&first.bits, number(first.width, 0));
    let b = operands.get(1).map_or("", |second| &second.bits);
    let bit = |index: u32| slice(a, index, index);
    let pick = |relation: &str| format!("(ite ({relation} {a} {b}) {a} {b})");
    let mut result = plain(match intrinsic {
        SMax => pick("bvsge"),
        SMin => pick("bvsle"),
        UMax => pick("bvuge"),
        UMin => pick("bvule"),
        Abs => format!("(ite {} (bvneg {a}) {a})", is_negative(first)),
        Ctpop => (0..width)
            .fold(zero.clone(), |sum, index| format!("(bvadd {sum} {})", extended(&bit(index), width - 1, false))),
        Ctlz | Cttz => {
            let mut count = number(width, width.into());
            for zeros in (0..width).rev() {
                let index = if intrinsic == Cttz { zeros } else { width - 1 - zeros };
                count = format!("(ite (= {} #b1) {} {count})", bit(index), number(width, zeros.into()));
            }
            count
        }
        Bswap => concatenated((0..width / 8).map(|byte| slice(a, byte * 8 + 7, byte * 8))),
        BitReverse => concatenated((0..width).map(bit)),
        Fshl | Fshr if width > 1 => {
            let count =
                extended(&format!("(bvurem {} {})", operands[2].bits, number(width, width.into())), width, false);
            if intrinsic == Fshl {
                slice(&format!("(bvshl (concat {a} {b}) {count})"), 2 * width - 1, width)
            } else {
                slice(&format!("(bvlshr (concat {a} {b}) {count})"), width - 1, 0)
            }
        }
        UAddSat | USubSat | SAddSat | SSubSat => {
            let op = if matches!(intrinsic, UAddSat | SAddSat) { BinaryOp::Add } else { BinaryOp::Sub };
            let limit = match intrinsic {
                UAddSat => literal(&Int::all_ones(width)),
                USubSat => zero.clone(),
                _ => format!(
                    "(ite {} {} {})",
                    is_negative(first),
                    literal(&Int::signed_min(width)),
                    literal(&Int::signed_max(width))
                ),
            };
            let overflow = wraps(op, first, operands[1], matches!(intrinsic, SAddSat | SSubSat));
            format!("(ite {overflow} {limit} ({} {a} {b}))", operator(op))
        }
        SCmp | UCmp => {
            let less = if intrinsic == SCmp { "bvslt" } else { "bvult" };
            format!(
                "(ite ({less} {a} {b}) {} (ite (= {a} {b}) {} {}))",
                literal(&Int::all_ones(width)),
                number(width, 0),
                number(width, 1)
            )
        }
        _ => return None,
    });
    match intrinsic {
        Abs => {
            result.poison.push(format!("(and {} (= {a} {}))", is_true(operands[1]), literal(&Int::signed_min(width))))
        }
        Ctlz | Cttz => result.poison.push(format!("(and {} (= {a} {zero}))", is_true(operands[1]))),
        _ => {}
    }
    Some(result)
}

pub(super) fn overflow_bit(op: BinaryOp, left: &Term, right: &Term, signed: bool) -> Computed {
    plain(as_bit(&wraps(op, left, right, signed)))
}
