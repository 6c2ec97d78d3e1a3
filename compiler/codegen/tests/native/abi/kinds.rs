//! The C types that are passed, each spelled in IR as a C front end would.

#[derive(Clone, Copy, PartialEq)]
pub enum Passing {
    Direct,
    /// On x86-64: in this many integer and float registers, or as it is on the stack.
    Scalar(u32, u32),
    /// On x86-64: in this many integer and float registers if all are free, and otherwise as `Memory`.
    Registers(u32, u32),
    /// `byval` or `sret`. On AArch64 such an argument is a plain pointer to a copy.
    Memory,
    /// On x86-64: an argument as `Memory`, but a result on the x87 stack.
    X87,
    /// On ARM: an argument as it is, but a result through `sret`.
    Coerced,
}

#[derive(Clone, Copy)]
pub struct Kind {
    pub c: &'static str,
    pub ir: &'static str,
    pub passing: Passing,
    /// The attribute of such a parameter.
    pub attribute: &'static str,
    /// Whether `va_arg` can take it.
    pub may_be_variable: bool,
    /// How many bytes are not padding, if some are.
    pub significant: Option<usize>,
}

const fn kind(c: &'static str, ir: &'static str, passing: Passing) -> Kind {
    Kind { c, ir, passing, attribute: "", may_be_variable: true, significant: None }
}

impl Kind {
    const fn named_only(self) -> Kind {
        Kind { may_be_variable: false, ..self }
    }

    /// `va_arg` has no attributes, so this can be only a named parameter.
    const fn with(self, attribute: &'static str) -> Kind {
        Kind { attribute, ..self.named_only() }
    }

    const fn padded_after(self, bytes: usize) -> Kind {
        Kind { significant: Some(bytes), ..self }
    }
}

const INT: Passing = Passing::Scalar(1, 0);
const FLOAT: Passing = Passing::Scalar(0, 1);

/// The names that the kinds use.
pub const C_TYPES: &str = "#define VECTOR(bytes) __attribute__((vector_size(bytes)))\n";

pub const COMMON: &[Kind] = &[
    kind("signed char", "i8", INT).with("signext"),
    kind("unsigned short", "i16", INT).with("zeroext"),
    kind("int", "i32", INT),
    kind("long long", "i64", INT),
    kind("void *", "ptr", INT),
    kind("_Float16", "half", FLOAT).named_only(),
    kind("float", "float", FLOAT).named_only(),
    kind("double", "double", FLOAT),
    kind("float VECTOR(16)", "<4 x float>", FLOAT),
    kind("double VECTOR(16)", "<2 x double>", FLOAT),
    kind("char VECTOR(16)", "<16 x i8>", FLOAT),
    kind("short VECTOR(16)", "<8 x i16>", FLOAT),
    kind("long long VECTOR(16)", "<2 x i64>", FLOAT),
    kind("_Float16 VECTOR(16)", "<8 x half>", FLOAT),
    kind("struct { int a[19]; }", "[19 x i32]", Passing::Memory),
    kind("struct { long long a[40]; }", "[40 x i64]", Passing::Memory),
];

/// i386 ignores such alignments, and AArch64 passes a pointer whatever they are.
pub const OVERALIGNED: &[Kind] = &[
    kind("struct { _Alignas(16) int a[20]; }", "[20 x i32]", Passing::Memory).with("align 16"),
    kind("struct { _Alignas(64) int a[32]; }", "[32 x i32]", Passing::Memory).with("align 64"),
];

pub const X86_ONLY: &[Kind] = &[
    kind("_Float16", "half", FLOAT),
    kind("long double", "x86_fp80", Passing::Scalar(0, 0)).padded_after(10),
    kind("__int128", "i128", Passing::Scalar(2, 0)),
    kind("__float128", "fp128", FLOAT),
    kind("short VECTOR(8)", "double", FLOAT),
    kind("struct { long a, b; }", "{ i64, i64 }", Passing::Registers(2, 0)),
    kind("struct { double a; long b; }", "{ double, i64 }", Passing::Registers(1, 1)),
    kind("struct { long a; float b; }", "{ i64, float }", Passing::Registers(1, 1)).padded_after(12),
    kind("struct { float a, b; double c; }", "{ <2 x float>, double }", Passing::Registers(0, 2)),
    kind("_Complex float", "{ <2 x float> }", Passing::Registers(0, 1)),
    kind("_Complex double", "{ double, double }", Passing::Registers(0, 2)),
    kind("struct { _Float16 a, b; }", "{ <2 x half> }", Passing::Registers(0, 1)),
    kind("struct { _Float16 a[4]; double b; }", "{ <4 x half>, double }", Passing::Registers(0, 2)),
    kind("struct { int VECTOR(16) a; }", "{ <4 x i32> }", Passing::Registers(0, 1)),
    kind("struct { long double a; }", "{ x86_fp80 }", Passing::X87).padded_after(10),
    kind("struct { char a[21]; }", "[21 x i8]", Passing::Memory),
    kind("struct { float VECTOR(32) a; }", "{ <8 x float> }", Passing::Memory),
    kind("struct { _Alignas(64) int a[16]; }", "{ <16 x i32> }", Passing::Memory),
];

pub const AVX_ONLY: &[Kind] = &[
    kind("float VECTOR(32)", "<8 x float>", FLOAT).named_only(),
    kind("short VECTOR(32)", "<16 x i16>", FLOAT).named_only(),
];

pub const ARM_ONLY: &[Kind] = &[
    kind("char VECTOR(8)", "<8 x i8>", Passing::Direct),
    kind("float VECTOR(8)", "<2 x float>", Passing::Direct),
    kind("_Float16 VECTOR(8)", "<4 x half>", Passing::Direct),
    kind("long long VECTOR(8)", "<1 x i64>", Passing::Direct),
    kind("struct { int a[3]; }", "[3 x i32]", Passing::Coerced),
    kind("struct { long long a[2]; }", "[2 x i64]", Passing::Coerced),
    kind("struct { _Alignas(16) int a[4]; }", "[2 x i64]", Passing::Coerced),
    kind("struct { float a, b, c; }", "{ float, float, float }", Passing::Direct),
    kind("struct { double a[4]; }", "{ [4 x double] }", Passing::Direct),
    kind("struct { _Alignas(8) float a[2]; }", "{ [2 x float] }", Passing::Direct).with("alignstack(8)"),
    kind("struct { _Alignas(16) double a[2]; }", "{ [2 x double] }", Passing::Direct).with("alignstack(8)"),
    kind("struct { short VECTOR(8) a[3]; }", "{ [3 x <4 x i16>] }", Passing::Direct),
    kind("struct { float VECTOR(16) a[2]; }", "{ [2 x <4 x float>] }", Passing::Direct),
    kind("struct { int VECTOR(16) a[4]; }", "{ [4 x <4 x i32>] }", Passing::Direct),
    kind("struct { short a[35]; }", "[35 x i16]", Passing::Memory),
];

pub const I386_ONLY: &[Kind] = &[
    kind("long double", "x86_fp80", Passing::Direct).padded_after(10),
    kind("__float128", "fp128", Passing::Direct),
    kind("_Complex float", "i64", Passing::Direct),
    kind("struct { char a[21]; }", "[21 x i8]", Passing::Memory).with("align 4"),
    kind("struct { int a; }", "{ i32 }", Passing::Memory),
    kind("struct { double a; int b; }", "{ double, i32 }", Passing::Memory),
    kind("struct { int VECTOR(16) a[2]; }", "[2 x <4 x i32>]", Passing::Memory).with("align 16"),
];

pub const AARCH64_ONLY: &[Kind] = &[
    kind("__int128", "i128", Passing::Direct),
    kind("long double", "fp128", Passing::Direct),
    kind("char VECTOR(8)", "<8 x i8>", Passing::Direct),
    kind("float VECTOR(8)", "<2 x float>", Passing::Direct),
    kind("long long VECTOR(8)", "<1 x i64>", Passing::Direct),
    kind("struct { int a[2]; }", "i64", Passing::Direct),
    kind("struct { long a; double b; }", "[2 x i64]", Passing::Direct),
    kind("struct { __int128 a; }", "i128", Passing::Direct),
    kind("struct { _Float16 a[3]; }", "[3 x half]", Passing::Direct).with("alignstack(8)"),
    kind("struct { float a, b, c; }", "[3 x float]", Passing::Direct).with("alignstack(8)"),
    kind("struct { double a[4]; }", "[4 x double]", Passing::Direct),
    kind("struct { long double a[2]; }", "[2 x fp128]", Passing::Direct),
    kind("struct { short VECTOR(8) a[3]; }", "[3 x <4 x i16>]", Passing::Direct),
    kind("struct { int VECTOR(16) a[4]; }", "[4 x <4 x i32>]", Passing::Direct),
    kind("struct { char a[21]; }", "[21 x i8]", Passing::Memory),
];
