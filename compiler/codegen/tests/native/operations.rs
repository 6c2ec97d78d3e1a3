//! Compares native code with the interpreter on each operation at many types, with operands at the edges of each.
//!
//! An operation is a few lines of IR that make `%r` of `%a`, `%b` and `%c`. In them, `T` is the type of the operands,
//! `{i1}` is another element type in the same shape, and `[7]` is a constant of type `T`.

use std::fmt::Write;

use flint_compiler::Tool;
use flint_testgen::tool::run;

use crate::platform::{AARCH64, ARMV6, ARMV7, I386, Platform, Random, X86_64, X86_64_V3, seeds};

/// How many sets of operands each operation gets.
const ROWS: usize = 6;

#[derive(Clone, Copy)]
struct Type {
    element: &'static str,
    /// 0 for a scalar.
    lanes: usize,
}

impl Type {
    fn with(self, element: &str) -> String {
        if self.lanes == 0 { element.to_owned() } else { format!("<{} x {element}>", self.lanes) }
    }

    fn int_bits(self) -> Option<u32> {
        self.element.strip_prefix('i')?.parse().ok()
    }

    fn constant(self, mut lane: impl FnMut() -> String) -> String {
        if self.lanes == 0 {
            return lane();
        }
        let lanes: Vec<_> = (0..self.lanes).map(|_| format!("{} {}", self.element, lane())).collect();
        format!("<{}>", lanes.join(", "))
    }
}

/// The type of the result, and the IR that makes it.
type Operation = (String, String);

fn call(result: &str, name: &str, operands: &str) -> Operation {
    (result.to_owned(), format!("%r = call {result} @llvm.{name}({operands})"))
}

fn cast(op: &str, from: &str, to: &str) -> Operation {
    (format!("{{{to}}}"), format!("%r = {op} {from} to {{{to}}}"))
}

fn same_type(ir: impl Into<String>) -> Operation {
    ("T".to_owned(), ir.into())
}

fn integer_operations(ty: Type, bits: u32, random: &mut Random) -> Vec<Operation> {
    let mut all = Vec::new();
    for op in ["add", "sub", "mul", "and", "or", "xor"] {
        all.push(same_type(format!("%r = {op} T %a, %b")));
    }
    for op in ["shl", "lshr", "ashr"] {
        all.push(same_type(format!("%n = urem T %b, [{bits}]\n%r = {op} T %a, %n")));
        all.push(same_type(format!("%r = {op} T %a, [{}]", random.below(bits as usize))));
    }
    for op in ["udiv", "urem", "sdiv", "srem"] {
        all.push(same_type(format!("%h = lshr T %b, [1]\n%n = or T %h, [1]\n%r = {op} T %a, %n")));
        all.push(same_type(format!("%r = {op} T %a, [{}]", 2 + random.below(13))));
    }
    for predicate in ["eq", "ne", "ugt", "ule", "slt", "sge"] {
        all.push(same_type(format!("%t = icmp {predicate} T %a, %b\n%r = select {{i1}} %t, T %a, T %c")));
    }
    all.push(same_type("%s = icmp ult T %a, %b\n%t = icmp sgt T %a, %c\n%u = xor {i1} %s, %t\n%r = sext {i1} %u to T"));
    for name in "smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat".split(' ') {
        all.push(call("T", name, "T %a, T %b"));
    }
    for name in ["sshl.sat", "ushl.sat"] {
        all.push(call("T", name, "T %a, T [3]"));
    }
    for name in ["smul.fix", "umul.fix.sat", "smul.fix.sat"] {
        all.push(call("T", name, "T %a, T %b, i32 2"));
    }
    for name in "sadd uadd ssub usub smul umul".split(' ') {
        let (pair, ir) = call("{ T, {i1} }", &format!("{name}.with.overflow"), "T %a, T %b");
        let parts = format!("%v = extractvalue {pair} %p, 0\n%o = extractvalue {pair} %p, 1");
        all.push(same_type(format!("{}\n{parts}\n%r = select {{i1}} %o, T %c, T %v", ir.replace("%r", "%p"))));
    }
    all.extend(["abs", "ctlz", "cttz"].map(|name| call("T", name, "T %a, i1 false")));
    all.extend(["ctpop", "bitreverse"].map(|name| call("T", name, "T %a")));
    all.extend(["fshl", "fshr"].map(|name| call("T", name, "T %a, T %b, T %c")));
    all.extend(["scmp", "ucmp"].map(|name| call("{i8}", name, "T %a, T %b")));
    for other in [8, 16, 32, 64] {
        if other < bits {
            all.push(cast("trunc", "T %a", &format!("i{other}")));
        } else if other > bits {
            all.extend(["zext", "sext"].map(|op| cast(op, "T %a", &format!("i{other}"))));
        }
    }
    for float in ["float", "double", "bfloat"] {
        all.extend(["sitofp", "uitofp"].map(|op| cast(op, "T %a", float)));
    }
    if ty.lanes > 0 {
        for name in "add mul and or xor smax smin umax umin".split(' ') {
            all.push(call(ty.element, &format!("vector.reduce.{name}"), "T %a"));
        }
    }
    all
}

fn float_operations(ty: Type) -> Vec<Operation> {
    let mut all = Vec::new();
    for op in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
        all.push(same_type(format!("%r = {op} T %a, %b")));
    }
    all.push(same_type("%r = fneg T %a"));
    for predicate in "oeq one olt oge ord ueq ugt ule uno".split(' ') {
        all.push(same_type(format!("%t = fcmp {predicate} T %a, %b\n%r = select {{i1}} %t, T %a, T %b")));
    }
    for name in "fabs floor ceil trunc rint round roundeven canonicalize".split(' ') {
        all.push(call("T", name, "T %a"));
    }
    for name in "copysign minimum maximum minimumnum maximumnum".split(' ') {
        all.push(call("T", name, "T %a, T %b"));
    }
    // The interpreter takes roots in `double`.
    if !matches!(ty.element, "x86_fp80" | "fp128") {
        all.push(call("T", "sqrt", "T %a"));
    }
    all.push(call("T", "fma", "T %a, T %b, T %c"));
    all.extend([3, 96, 144, 264, 516, 60].map(|classes| call("{i1}", "is.fpclass", &format!("T %a, i32 {classes}"))));
    for int in ["{i8}", "{i32}", "{i64}", "{i200}"] {
        all.extend(["fptosi.sat", "fptoui.sat"].map(|name| call(int, name, "T %a")));
    }
    match ty.element {
        "half" | "bfloat" | "float" => all.push(cast("fpext", "T %a", "double")),
        _ => all.extend(["float", "half", "bfloat"].map(|narrower| cast("fptrunc", "T %a", narrower))),
    }
    if ty.lanes > 0 {
        all.extend(["fmaximum", "fminimum"].map(|name| call(ty.element, &format!("vector.reduce.{name}"), "T %a")));
        all.push(call(ty.element, "vector.reduce.fadd", &format!("{} zeroinitializer, T %a", ty.element)));
    }
    all
}

fn lane_operations(ty: Type, random: &mut Random) -> Vec<Operation> {
    let (Type { element, lanes }, mut all) = (ty, vec![call("T", "vector.reverse", "T %a")]);
    for index in [random.below(lanes).to_string(), "%lane".to_owned()] {
        let take = format!("%lane = urem i32 %row, {lanes}\n%e = extractelement T %b, i32 {index}");
        all.push(same_type(format!("{take}\n%r = insertelement T %a, {element} %e, i32 {index}")));
    }
    let (step, first) = (random.below(lanes), random.below(2 * lanes));
    let scattered: Vec<usize> = (0..lanes).map(|_| random.below(2 * lanes)).collect();
    let masks: [&dyn Fn(usize) -> usize; 6] = [
        &|_| first,
        &|lane| lane + step,
        &|lane| lane / 2 + lane % 2 * lanes,
        &|lane| lane + scattered[lane] / lanes * lanes,
        &|lane| scattered[lane] % lanes,
        &|lane| scattered[lane],
    ];
    for mask in masks {
        let picks: Vec<_> = (0..lanes).map(|lane| format!("i32 {}", mask(lane))).collect();
        all.push(same_type(format!("%r = shufflevector T %a, T %b, {{i32}} <{}>", picks.join(", "))));
    }
    all
}

fn operand(ty: Type, random: &mut Random) -> String {
    let mut bits = || (0..4).fold(0u128, |bits, _| (bits << 32) ^ (random.below(1 << 31) as u128 * 3));
    let (noise, choice) = (bits(), bits() as usize >> 8);
    if let Some(width) = ty.int_bits() {
        let top = 1u128 << (width.min(128) - 1);
        let edges = [0, 1, top, top - 1, top | (top - 1), noise % 64, noise, noise >> (choice % 128)];
        return (edges[choice / 128 % edges.len()] & (top | (top - 1))).to_string();
    }
    // A float is made of a sign, an exponent and a fraction, of which x87's has its leading bit spelled out.
    let (exponent_bits, fraction_bits) = match ty.element {
        "half" => (5, 10),
        "bfloat" => (8, 7),
        "float" => (8, 23),
        "double" => (11, 52),
        "x86_fp80" => (15, 63),
        _ => (15, 112),
    };
    let (bias, most) = ((1u128 << (exponent_bits - 1)) - 1, (1u128 << exponent_bits) - 1);
    let exponent = [0, most, bias, bias + 1, bias + noise % 14, bias - noise % 9, noise % most][choice % 7];
    let mut fraction = [0, noise >> 8, noise >> 8, 1 << (fraction_bits - 1)][choice / 7 % 4] % (1 << fraction_bits);
    if exponent == most && fraction != 0 {
        fraction |= 1 << (fraction_bits - 1);
    }
    let mut raw = (noise >> 127) << exponent_bits | exponent;
    if ty.element == "x86_fp80" {
        raw = raw << 1 | u128::from(exponent != 0);
    }
    let raw = raw << fraction_bits | fraction;
    match ty.element {
        "half" => format!("0xH{raw:04X}"),
        "bfloat" => format!("0xR{raw:04X}"),
        "float" => format!("0x{:016X}", f64::from(f32::from_bits(raw as u32)).to_bits()),
        "double" => format!("0x{raw:016X}"),
        "x86_fp80" => format!("0xK{raw:020X}"),
        _ => format!("0xL{:016X}{:016X}", raw as u64, raw >> 64),
    }
}

/// Spells out the `T`, `{type}` and `[constant]` of an operation.
fn expand(text: &str, ty: Type) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(['T', '{', '[']) {
        expanded += &rest[..start];
        let (mark, after) = rest[start..].split_at(1);
        let (inside, beyond) = after.split_once(['}', ']']).unwrap_or_default();
        let (spelled, next) = match mark {
            "T" => (ty.with(ty.element), after),
            "[" => (ty.constant(|| inside.to_owned()), beyond),
            _ if after.starts_with(' ') => (mark.to_owned(), after),
            _ => (ty.with(inside), beyond),
        };
        expanded += &spelled;
        rest = next;
    }
    expanded + rest
}

/// Prints the number of an operation, and each word of `@result`, which it then clears.
const SHOW: &str = r#"
@result = global [256 x i8] zeroinitializer, align 64
@number = constant [7 x i8] c"\0A%d.%d\00"
@word = constant [4 x i8] c" %x\00"
declare i32 @printf(ptr, ...)
define void @show(i32 %operation, i32 %row, ptr %end) {
entry:
  call i32 (ptr, ...) @printf(ptr @number, i32 %operation, i32 %row)
  br label %next
next:
  %at = phi ptr [ @result, %entry ], [ %after, %next ]
  %bits = load i32, ptr %at
  store i32 0, ptr %at
  call i32 (ptr, ...) @printf(ptr @word, i32 %bits)
  %after = getelementptr i32, ptr %at, i32 1
  %more = icmp ult ptr %after, %end
  br i1 %more, label %next, label %done
done:
  ret void
}
"#;

/// Stores `%r` so that equal results have equal bytes: with no NaN, and with no spare bits.
fn store_result(result: &str) -> (String, String) {
    let element = result.trim_end_matches('>').rsplit(' ').next().unwrap();
    let shaped = |other: &str| result.replace(element, other);
    match element.strip_prefix('i').map(|bits| bits.parse::<u32>().unwrap()) {
        Some(bits) if bits.is_multiple_of(8) => (result.to_owned(), format!("store {result} %r, ptr @result")),
        Some(bits) => {
            let wide = shaped(&format!("i{}", bits.next_multiple_of(8)));
            (wide.clone(), format!("%wide = zext {result} %r to {wide}\nstore {wide} %wide, ptr @result"))
        }
        None => {
            let test = format!("%nan = fcmp uno {result} %r, %r");
            let replace = format!("%plain = select {} %nan, {result} zeroinitializer, {result} %r", shaped("i1"));
            (result.to_owned(), format!("{test}\n{replace}\nstore {result} %plain, ptr @result"))
        }
    }
}

/// A program that tries one in `stride` of the operations, and the IR of each that it tries.
fn program(types: &[Type], stride: usize, random: &mut Random) -> (String, Vec<String>) {
    let (mut ir, mut calls, mut tried) = (SHOW.to_owned(), String::new(), Vec::new());
    for (index, &ty) in types.iter().enumerate() {
        let name = ty.with(ty.element);
        let values: Vec<_> = (0..3 * ROWS).map(|_| format!("{name} {}", ty.constant(|| operand(ty, random)))).collect();
        writeln!(ir, "@values{index} = global [{} x {name}] [{}]", 3 * ROWS, values.join(", ")).unwrap();
        let mut operations = match ty.int_bits() {
            Some(bits) => integer_operations(ty, bits, random),
            None => float_operations(ty),
        };
        if ty.lanes > 0 {
            operations.extend(lane_operations(ty, random));
        }
        for (result, body) in operations.into_iter().skip(random.below(stride)).step_by(stride) {
            let (number, body, (stored, store)) = (tried.len(), expand(&body, ty), store_result(&expand(&result, ty)));
            writeln!(ir, "define void @try{number}(i32 %row) {{").unwrap();
            for (column, operand) in ["a", "b", "c"].into_iter().enumerate() {
                writeln!(ir, "%{operand}.at = getelementptr [3 x {name}], ptr @values{index}, i32 %row, i32 {column}")
                    .unwrap();
                writeln!(ir, "%{operand} = load {name}, ptr %{operand}.at").unwrap();
            }
            writeln!(ir, "{body}\n{store}\n%end = getelementptr {stored}, ptr @result, i32 1").unwrap();
            writeln!(ir, "call void @show(i32 {number}, i32 %row, ptr %end)\nret void\n}}").unwrap();
            writeln!(calls, "call void @try{number}(i32 %row)").unwrap();
            tried.push(body);
        }
    }
    writeln!(
        ir,
        "define i32 @main() {{\nentry:\nbr label %loop\nloop:\n%row = phi i32 [ 0, %entry ], [ %next, %loop ]"
    )
    .unwrap();
    writeln!(ir, "{calls}%next = add i32 %row, 1\n%more = icmp ult i32 %next, {ROWS}").unwrap();
    writeln!(ir, "br i1 %more, label %loop, label %done\ndone:\nret i32 0\n}}").unwrap();
    (ir, tried)
}

/// `types` are element types, each perhaps after a number of lanes and an `x`.
fn check(platform: Platform, types: &'static str, stride: usize) {
    if !platform.is_available() {
        return;
    }
    let parse = |word: &'static str| match word.split_once('x') {
        Some((lanes, element)) if !lanes.is_empty() => Type { element, lanes: lanes.parse().unwrap() },
        _ => Type { element: word, lanes: 0 },
    };
    let types: Vec<Type> = types.split(' ').map(parse).collect();
    for seed in seeds(1) {
        let (ir, tried) = program(&types, stride, &mut Random(seed));
        let ir = format!("target datalayout = \"{}\"\n{ir}", platform.target(false).data_layout());
        let expected = run(Tool::Lli, &["-"], &ir);
        for printed in platform.run(&ir, None) {
            assert_eq!(printed.lines().count(), 1 + ROWS * tried.len());
            let mut wrong = String::new();
            for (ours, theirs) in printed.lines().zip(expected.lines()).filter(|(ours, theirs)| ours != theirs) {
                let number: usize = ours.split('.').next().unwrap().parse().unwrap();
                writeln!(wrong, "{}\n  native:      {ours}\n  interpreted: {theirs}", tried[number]).unwrap();
            }
            assert!(wrong.is_empty(), "seed {seed} on {}:\n{wrong}", platform.triple);
        }
    }
}

#[test]
fn x86_64_scalars() {
    check(X86_64, "i5 i16 i32 i64 i65 i128 half bfloat float double x86_fp80 fp128", 1);
}

#[test]
fn x86_64_vectors() {
    check(X86_64, "16xi8 3xi8 8xi16 4xi32 5xi32 2xi64 2xi7 4xfloat 3xfloat 2xdouble 2xhalf", 1);
}

#[test]
fn x86_64_v3_scalars_and_vectors() {
    check(X86_64_V3, "i32 i64 float double 16xi8 32xi8 16xi16 4xi32 8xi32 4xi64 8xfloat 2xdouble 8xdouble", 1);
}

#[test]
fn armv7_scalars_and_vectors() {
    check(ARMV7, "i8 i32 i33 i64 i96 half bfloat float double 3xi16 2xfloat", 2);
}

#[test]
fn armv6_scalars() {
    check(ARMV6, "i16 i32 i64 float", 2);
}

#[test]
fn i386_scalars_and_vectors() {
    check(I386, "i8 i32 i64 i65 half float double x86_fp80 16xi8 4xi32 2xi64 2xdouble", 2);
}

#[test]
fn aarch64_scalars() {
    check(AARCH64, "i5 i16 i32 i64 i128 half bfloat float double fp128", 2);
}

#[test]
fn aarch64_vectors() {
    check(AARCH64, "16xi8 8xi8 8xi16 4xi32 2xi32 2xi64 4xfloat 2xfloat 2xdouble", 2);
}
