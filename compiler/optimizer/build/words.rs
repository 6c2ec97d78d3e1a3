//! What the words of the notation mean, as the names of variants in `src/rules/term.rs`.

const BINARY: &str = "Add Sub Mul UDiv SDiv URem SRem Shl LShr AShr And Or Xor FAdd FSub FMul FDiv FRem";
const CASTS: &str = "Trunc ZExt SExt BitCast SiToFp UiToFp FpToSi FpToUi FpExt FpTrunc";
const INTRINSICS: &str = "Abs SMin SMax UMin UMax SCmp UCmp Ctpop Ctlz Cttz Bswap BitReverse Fshl Fshr UAddSat SAddSat \
    USubSat SSubSat Fabs CopySign Sqrt Fma FMulAdd MinNum MaxNum Minimum Maximum Floor Ceil Round Rint Cos Sin Tan Pow Exp Exp2 UShlSat SShlSat";
const OTHERS: &str = "ICmp FCmp Select FNeg Freeze";
const INT_PREDICATES: &str = "Eq Ne Ult Ule Ugt Uge Slt Sle Sgt Sge";
const FLOAT_PREDICATES: &str = "Oeq Ogt Oge Olt Ole One Ord Uno Ueq Ugt Uge Ult Ule Une";
const FLAGS: &str = "NUW NSW EXACT DISJOINT NNEG SAMESIGN REASSOC NNAN NINF NSZ ARCP CONTRACT AFN FAST";
const FUNCTIONS: &str = "Width Sext Log2 Ctz Clz Popcount LowBits HighBits SwapBytes ReverseBits";
const TESTS: &str = "Pow2 Pow2OrZero Mask NonZero NonNegative Negative Defined Steady Disjoint Distinct Bool Variable Once Invertible \
    NeverNan Finite Opposite Odd Comparison";

/// Infix operators, from the loosest to the tightest.
pub const LEVELS: [&[(&str, &str)]; 9] = [
    &[("||", "Test(Test::Either)")],
    &[("&&", "Test(Test::Both)")],
    &[
        ("==", "Test(Test::Compare(Eq))"),
        ("!=", "Test(Test::Compare(Ne))"),
        ("<u", "Test(Test::Compare(Ult))"),
        ("<=u", "Test(Test::Compare(Ule))"),
        (">u", "Test(Test::Compare(Ugt))"),
        (">=u", "Test(Test::Compare(Uge))"),
        ("<s", "Test(Test::Compare(Slt))"),
        ("<=s", "Test(Test::Compare(Sle))"),
        (">s", "Test(Test::Compare(Sgt))"),
        (">=s", "Test(Test::Compare(Sge))"),
    ],
    &[("|", "Calculate(Or)")],
    &[("^", "Calculate(Xor)")],
    &[("&", "Calculate(And)")],
    &[("<<", "Calculate(Shl)"), (">>", "Calculate(LShr)"), (">>s", "Calculate(AShr)")],
    &[("+", "Calculate(Add)"), ("-", "Calculate(Sub)")],
    &[("*", "Calculate(Mul)")],
];

/// The variant that a word spells, but for case, dots and underscores.
fn variant(variants: &'static str, word: &str) -> Option<&'static str> {
    let plain = word.replace(['.', '_'], "");
    variants.split_whitespace().find(|variant| variant.to_lowercase() == plain)
}

pub fn class(word: &str) -> Option<String> {
    for (variants, kind, prefix) in
        [(BINARY, "Binary", ""), (CASTS, "Cast", ""), (INTRINSICS, "Intrinsic", "Intrinsic::")]
    {
        if let Some(name) = variant(variants, word) {
            return Some(format!("Class::{kind}({prefix}{name})"));
        }
    }
    variant(OTHERS, word).map(|name| format!("Class::{name}"))
}

/// A predicate of `icmp` or `fcmp`, or a letter that stands for any of a kind.
pub fn predicate(operation: &str, word: &str) -> Option<String> {
    let kind = match word {
        "P" => "Any",
        "E" => "Equality",
        "U" => "Unsigned",
        "S" => "Signed",
        _ if operation == "icmp" => return variant(INT_PREDICATES, word).map(|name| format!("Int({name})")),
        _ => return variant(FLOAT_PREDICATES, word).map(|name| format!("Float(FloatPredicate::{name})")),
    };
    Some(format!("Bound(Predicates::{kind})"))
}

pub fn flags(word: &str) -> Option<String> {
    match word {
        "wrap" => Some("Flags::NUW.union(Flags::NSW)".into()),
        _ => variant(FLAGS, word).map(|name| format!("Flags::{name}")),
    }
}

/// The head of `word(...)`.
pub fn function(word: &str) -> Option<String> {
    if let Some(name) = variant(FUNCTIONS, word) {
        return Some(format!("Function(Function::{name})"));
    } else if let Some(name) = variant(TESTS, word) {
        return Some(format!("Test(Test::{name})"));
    } else if let Some(name) = variant(BINARY, word) {
        return Some(format!("Calculate({name})"));
    } else if let Some(flags) = word.strip_prefix("has_").and_then(flags) {
        return Some(format!("Test(Test::Has({flags}))"));
    }
    let (op, flag) = word.split_once('_')?;
    Some(format!("Test(Test::Holds({}, {}))", variant(BINARY, op)?, flags(flag)?))
}

/// The head of a word that is a constant.
pub fn literal(word: &str) -> Option<String> {
    Some(match word {
        "true" | "false" => format!("Truth({word})"),
        "W" => "Function(Function::OwnWidth)".into(),
        "MIN" => "Function(Function::Min)".into(),
        "MAX" => "Function(Function::Max)".into(),
        "inf" => "Real(f32::INFINITY)".into(),
        "zero" => "EitherZero".into(),
        _ if word.parse::<i32>().is_ok() => format!("Number({word})"),
        _ if word.starts_with(|c: char| c.is_ascii_digit()) => format!("Real({:?})", word.parse::<f32>().ok()?),
        _ => return None,
    })
}
