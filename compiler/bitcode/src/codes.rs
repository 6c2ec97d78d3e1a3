//! The numbers that the bitcode format gives to blocks, records and flags.

use flint_ir::{BinaryOp, CastOp, Flags, FloatKind, Op};

pub(crate) const MAGIC: [u8; 4] = *b"BC\xc0\xde";
pub(crate) const WRAPPER_MAGIC: [u8; 4] = [0xde, 0xc0, 0x17, 0x0b];

macro_rules! codes {
    ($($group:ident { $($name:ident = $code:literal),* $(,)? })*) => {
        $(pub(crate) mod $group {
            $(pub const $name: u64 = $code;)*
        })*
    };
}

codes! {
    stream { END_BLOCK = 0, ENTER_BLOCK = 1, DEFINE_ABBREVIATION = 2, UNABBREVIATED = 3, FIRST_ABBREVIATION = 4 }
    block {
        INFO = 0, MODULE = 8, ATTRIBUTE_LISTS = 9, ATTRIBUTE_GROUPS = 10, CONSTANTS = 11, FUNCTION = 12,
        IDENTIFICATION = 13, NAMES = 14, METADATA = 15, ATTACHMENTS = 16, TYPES = 17, USE_ORDERS = 18,
        BUNDLE_TAGS = 21, METADATA_KINDS = 22, STRINGS = 23, SYNC_SCOPES = 26,
    }
    // Records of the blocks that have only one or two kinds.
    simple { ENTRY = 1, EPOCH = 2, BLOCK_NAME = 2, BLOCK_USE_ORDER = 2, ATTRIBUTE_LIST = 2, ATTRIBUTE_GROUP = 3 }
    module {
        VERSION = 1, TRIPLE = 2, LAYOUT = 3, ASM = 4, SECTION = 5, VARIABLE = 7, FUNCTION = 8, GC = 11, COMDAT = 12,
        NAMES_OFFSET = 13, ALIAS = 14, IFUNC = 18, SOURCE_FILENAME = 16, HASH = 17,
    }
    attribute { FLAG = 0, INT = 1, KEY = 3, KEY_VALUE = 4, TYPE = 6, RANGE = 7, RANGE_LIST = 8 }
    types {
        COUNT = 1, VOID = 2, LABEL = 5, OPAQUE = 6, INT = 7, TYPED_POINTER = 8, ARRAY = 11, VECTOR = 12, METADATA = 16,
        MMX = 17, STRUCT = 18, NAME = 19, NAMED_STRUCT = 20, FUNCTION = 21, TOKEN = 22, AMX = 24, POINTER = 25,
        TARGET = 26,
    }
    constant {
        SET_TYPE = 1, ZERO = 2, UNDEF = 3, INT = 4, WIDE_INT = 5, FLOAT = 6, AGGREGATE = 7, STRING = 8, C_STRING = 9,
        BINARY = 10, CAST = 11, OLD_GEP = 12, SELECT = 13, EXTRACT_ELEMENT = 14, INSERT_ELEMENT = 15, SHUFFLE = 16,
        COMPARE = 17, RESIZING_SHUFFLE = 19, OLD_INBOUNDS_GEP = 20, BLOCK_ADDRESS = 21, DATA = 22,
        OLD_INRANGE_GEP = 24, FNEG = 25, POISON = 26, DSO_LOCAL_EQUIVALENT = 27, NO_CFI = 29, INLINE_ASM = 30,
        INRANGE_GEP = 31, GEP = 32, OLD_PTRAUTH = 33, PTRAUTH = 34,
    }
    metadata {
        VALUE = 2, NAME = 4, DISTINCT_TUPLE = 5, KIND = 6, NAMED = 10, ATTACHMENT = 11, STRINGS = 35,
        GLOBAL_ATTACHMENT = 36, INDEX_OFFSET = 38, INDEX = 39, ARG_LIST = 46,
    }
    inst {
        BLOCK_COUNT = 1, BINARY = 2, CAST = 3, EXTRACT_ELEMENT = 6, INSERT_ELEMENT = 7, SHUFFLE = 8, RET = 10, BR = 11,
        SWITCH = 12, INVOKE = 13, UNREACHABLE = 15, PHI = 16, ALLOCA = 19, LOAD = 20, VA_ARG = 23, EXTRACT_VALUE = 26,
        INSERT_VALUE = 27, COMPARE = 28, SELECT = 29, INDIRECT_BR = 31, SAME_LOCATION = 33, CALL = 34, LOCATION = 35,
        FENCE = 36, OLD_RMW = 38, RESUME = 39, ATOMIC_LOAD = 41, GEP = 43, STORE = 44, ATOMIC_STORE = 45, CMPXCHG = 46,
        LANDING_PAD = 47, CLEANUP_RET = 48, CATCH_RET = 49, CATCH_PAD = 50, CLEANUP_PAD = 51, CATCH_SWITCH = 52,
        BUNDLE = 55, FNEG = 56, CALL_BR = 57, FREEZE = 58, RMW = 59, ADDRESS_USERS = 60, SIMPLE_VALUE_RECORD = 64,
    }
    // The positions of bits in the settings of calls and of `alloca`.
    bit {
        TAIL = 0, INVOKE_HAS_TYPE = 13, MUST_TAIL = 14, CALL_HAS_TYPE = 15, NO_TAIL = 16, FAST_MATH = 17, INALLOCA = 5,
        ALLOCA_HAS_TYPE = 6, SWIFTERROR = 7, MEMORY_VERSION = 56,
    }
}

/// The attribute index that stands for the function as a whole.
pub(crate) const FUNCTION_INDEX: u64 = u32::MAX as u64;

/// In an operand bundle, marks the next number as metadata.
pub(crate) const METADATA_INPUT: u64 = 1 << 31;

/// The type record of each floating-point format.
pub(crate) fn float_type_code(kind: FloatKind) -> u64 {
    [10, 23, 3, 4, 13, 14, 15][kind as usize]
}

/// The flag that each bit of an operation's flag field stands for.
fn flag_bits(op: Op) -> &'static [Flags] {
    use BinaryOp::*;
    match op {
        Op::Binary(Add | Sub | Mul | Shl) | Op::Cast(CastOp::Trunc) => &[Flags::NUW, Flags::NSW],
        Op::Binary(UDiv | SDiv | LShr | AShr) => &[Flags::EXACT],
        Op::Binary(Or) => &[Flags::DISJOINT],
        Op::Binary(URem | SRem | And | Xor) => &[],
        Op::Cast(CastOp::ZExt | CastOp::UiToFp) => &[Flags::NNEG],
        Op::ICmp(_) => &[Flags::SAMESIGN],
        Op::Gep(_) => &[Flags::INBOUNDS, Flags::NUSW, Flags::NUW],
        _ => &[
            Flags::FAST,
            Flags::NNAN,
            Flags::NINF,
            Flags::NSZ,
            Flags::ARCP,
            Flags::CONTRACT,
            Flags::AFN,
            Flags::REASSOC,
        ],
    }
}

pub(crate) fn encode_flags(op: Op, flags: Flags) -> u64 {
    flag_bits(op)
        .iter()
        .enumerate()
        .filter(|&(_, &flag)| flag != Flags::FAST && flags.contains(flag))
        .map(|(bit, _)| 1 << bit)
        .sum()
}

pub(crate) fn decode_flags(op: Op, bits: u64) -> Flags {
    flag_bits(op).iter().enumerate().filter(|&(bit, _)| bits >> bit & 1 == 1).map(|(_, &flag)| flag).collect()
}

/// A signed number with its sign in the lowest bit, so that small negative numbers are short.
pub(crate) fn encode_signed(value: i64) -> u64 {
    value.unsigned_abs() << 1 | u64::from(value < 0)
}

pub(crate) fn decode_signed(bits: u64) -> i64 {
    match bits {
        1 => i64::MIN,
        _ if bits & 1 == 1 => -((bits >> 1) as i64),
        _ => (bits >> 1) as i64,
    }
}
