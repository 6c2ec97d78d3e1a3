//! Seeded random programs that have no undefined behaviour, end quickly, and print a checksum of all their state.
//!
//! They name no target and do not depend on the size of a pointer, so one program prints the same everywhere that
//! is little-endian. Variables live in memory, as in unoptimised C; `mem2reg` makes a program with phis of it.

mod idioms;
mod numbers;
mod promises;
mod unwinding;

use fastrand::Rng;

const WIDTHS: [u32; 4] = [8, 16, 32, 64];
const FUNCTIONS: usize = 4;
const LOCALS: usize = 6;
/// The bytes of each array: the one in `helpers.ll`, and the one in each frame.
const ARRAY_SIZE: u32 = 32;

/// The text of a module whose `main` prints one line with `printf` and returns 0.
pub fn program(seed: u64) -> String {
    generate(seed, false)
}

/// The same with C++ exceptions and `setjmp`. It needs a 64-bit C++ run-time library, so `lli` cannot run it.
pub fn unwinding_program(seed: u64) -> String {
    generate(seed, true)
}

fn generate(seed: u64, unwinds: bool) -> String {
    let (rng, text) = (Rng::with_seed(seed), [include_str!("helpers.ll"), include_str!("idioms.ll")].concat());
    let mut generator =
        Generator { rng, text, trailer: String::new(), names: 0, scopes: 0, function: 0, loops: 0, unwinds };
    if unwinds {
        generator.text += include_str!("unwinding.ll");
    }
    for index in 0..FUNCTIONS {
        generator.function(index);
    }
    generator.main();
    let helpers = generator.pick(&["noinline", "inlinehint"]);
    format!("{}\nattributes #0 = {{ {helpers} }}\n{}", generator.text, generator.trailer)
}

struct Generator {
    rng: Rng,
    text: String,
    /// Metadata, which follows the functions.
    trailer: String,
    names: u32,
    scopes: u32,
    /// The function being written, which may call only earlier ones.
    function: usize,
    /// How many loops are open.
    loops: u32,
    /// Whether exceptions and `setjmp` may be used.
    unwinds: bool,
}

impl Generator {
    fn line(&mut self, line: &str) {
        self.text += &format!("  {line}\n");
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Writes an instruction and returns the name of its result.
    fn value(&mut self, instruction: &str) -> String {
        let name = self.name("%v");
        self.line(&format!("{name} = {instruction}"));
        name
    }

    fn label(&mut self, name: &str) {
        self.text += &format!("{name}:\n");
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn function(&mut self, index: usize) {
        self.function = index;
        let linkage = self.pick(&["", "internal "]);
        let (progress, personality) = (self.pick(&["", " mustprogress"]), self.personality());
        self.text +=
            &format!("\ndefine {linkage}i32 @f{index}(i32 %x, ptr %shared){progress}{personality} {{\nentry:\n");
        self.line(&format!("%frame = alloca [{ARRAY_SIZE} x i8], align 8"));
        self.line("%first_temporary = alloca [16 x i8], align 8\n  %second_temporary = alloca [16 x i8], align 8");
        for depth in 0..3 {
            self.line(&format!("%counter{depth} = alloca i32"));
        }
        for local in 0..LOCALS {
            self.line(&format!("%local{local} = alloca i{}", local_width(local)));
        }
        if self.unwinds {
            self.prepare_unwinding();
        }
        self.line(&format!("call void @llvm.memset.p0.i32(ptr %frame, i8 3, i32 {ARRAY_SIZE}, i1 false)"));
        for local in 0..LOCALS {
            let initial = self.resize("%x".into(), 32, local_width(local));
            self.line(&format!("store i{} {initial}, ptr %local{local}", local_width(local)));
        }
        self.statements(3);
        for local in 0..LOCALS {
            self.observe(&format!("%local{local}"), local_width(local));
        }
        let result = self.expression(32, 2);
        self.line(&format!("ret i32 {result}"));
        self.text += "}\n";
    }

    fn personality(&self) -> &'static str {
        if self.unwinds { unwinding::PERSONALITY } else { "" }
    }

    fn main(&mut self) {
        self.text += &format!("\ndefine i32 @main(){} {{\n", self.personality());
        for index in (0..FUNCTIONS).chain([FUNCTIONS - 1]) {
            let argument = self.constant(32);
            let call = format!("i32 @f{index}(i32 {argument}, ptr @array)");
            if self.unwinds {
                self.invoke(&call, Some("catch ptr null"));
            } else {
                let result = self.value(&format!("call {call}"));
                self.mix(result, 32);
            }
        }
        self.observe("@private", 32);
        self.observe("@typed", 64);
        for offset in (0..ARRAY_SIZE).step_by(8) {
            self.observe(&format!("getelementptr (i8, ptr @array, i32 {offset})"), 64);
        }
        let sum = self.value("load i64, ptr @sum");
        self.line(&format!("call i32 (ptr, ...) @printf(ptr @format, i64 {sum})"));
        self.text += "  ret i32 0\n}\n";
    }

    fn observe(&mut self, pointer: &str, width: u32) {
        let value = self.value(&format!("load i{width}, ptr {pointer}"));
        self.mix(value, width);
    }

    /// Folds a value into the checksum.
    fn mix(&mut self, value: String, width: u32) {
        let (value, sum) = (self.resize(value, width, 64), self.value("load i64, ptr @sum"));
        let scaled = self.value(&format!("mul i64 {sum}, 1099511628211"));
        let mixed = self.value(&format!("xor i64 {scaled}, {value}"));
        self.line(&format!("store i64 {mixed}, ptr @sum"));
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..self.rng.u32(1..=2 + depth) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: u32) {
        if self.rng.u32(..6) == 0 {
            return self.idiom();
        }
        match self.rng.u32(..if self.unwinds { 20 } else { 17 }) {
            12 | 13 => self.call_helper(),
            14 => self.restricted_copy(),
            15 => self.reuse_cell(),
            16 => self.vector_statement(),
            17 | 18 => self.maybe_throw(),
            19 => self.set_jump(),
            0 | 1 if depth > 0 => self.branch(depth - 1),
            2 | 3 if depth > 0 => self.repeat(depth - 1),
            4 if depth > 0 => self.switch(depth - 1),
            5 if self.function > 0 && self.loops < 2 => {
                let (callee, argument, array) = (self.rng.usize(..self.function), self.expression(32, 1), self.array());
                let call = format!("i32 @f{callee}(i32 {argument}, ptr {array})");
                if self.unwinds && self.rng.bool() {
                    return self.invoke(&call, None);
                }
                let result = self.value(&format!("call {call}"));
                self.line(&format!("store i32 {result}, ptr %local2"));
            }
            6 => {
                let (other, size) = (self.pick(&["%shared", "@array"]), self.rng.u32(..=ARRAY_SIZE));
                let (target, source) = self.pick(&[("%frame", other), (other, "%frame")]);
                self.line(&format!(
                    "call void @llvm.memcpy.p0.p0.i32(ptr {target}, ptr {source}, i32 {size}, i1 false)"
                ));
            }
            _ => {
                let (pointer, width) = self.place(1);
                let value = self.expression(width, 3);
                self.line(&format!("store i{width} {value}, ptr {pointer}"));
            }
        }
    }

    fn arm(&mut self, name: &str, join: &str, depth: u32) {
        self.label(name);
        if self.rng.u32(..4) > 0 {
            self.statements(depth);
        }
        self.line(&format!("br label %{join}"));
    }

    fn branch(&mut self, depth: u32) {
        let (condition, [then, otherwise, join]) =
            (self.condition(2), ["then", "else", "join"].map(|stem| self.name(stem)));
        self.line(&format!("br i1 {condition}, label %{then}, label %{otherwise}"));
        self.arm(&then, &join, depth);
        self.arm(&otherwise, &join, depth);
        self.label(&join);
    }

    fn switch(&mut self, depth: u32) {
        let (value, [first, second, join]) =
            (self.expression(32, 1), ["case", "case", "join"].map(|stem| self.name(stem)));
        let selector = self.value(&format!("and i32 {value}, 7"));
        let cases: String = (0..self.rng.u32(1..9))
            .map(|case| format!(" i32 {case}, label %{}", self.pick(&[&first, &second, &join])))
            .collect();
        self.line(&format!("switch i32 {selector}, label %{second} [{cases} ]"));
        self.arm(&first, &second, depth);
        self.arm(&second, &join, depth);
        self.label(&join);
    }

    /// A counted loop, which may also be left early.
    fn repeat(&mut self, depth: u32) {
        let ([test, body, next, exit], counter) =
            (["test", "body", "next", "exit"].map(|stem| self.name(stem)), format!("%counter{}", self.loops));
        let limit = if self.rng.bool() { self.rng.u32(..6).to_string() } else { self.masked(32, 3) };
        self.line(&format!("store i32 0, ptr {counter}\n  br label %{test}"));
        self.label(&test);
        let (count, predicate) =
            (self.value(&format!("load i32, ptr {counter}")), self.pick(&["slt", "ult", "ne", "sle"]));
        let goes_on = self.value(&format!("icmp {predicate} i32 {count}, {limit}"));
        self.line(&format!("br i1 {goes_on}, label %{body}, label %{exit}"));
        self.label(&body);
        self.loops += 1;
        self.statements(depth);
        let leaves = if self.rng.u32(..3) == 0 { self.condition(1) } else { "false".into() };
        self.loops -= 1;
        self.line(&format!("br i1 {leaves}, label %{exit}, label %{next}"));
        self.label(&next);
        let stepped = self.value(&format!("add nsw i32 {count}, 1"));
        self.line(&format!("store i32 {stepped}, ptr {counter}\n  br label %{test}"));
        self.label(&exit);
    }

    fn array(&mut self) -> &'static str {
        self.pick(&["%frame", "%frame", "%shared", "@array"])
    }

    /// An aligned address that may be read and written, with any metadata for that, and the width of what is there.
    fn place(&mut self, depth: u32) -> (String, u32) {
        if self.rng.bool() {
            let local = self.rng.usize(..LOCALS);
            return (format!("%local{local}"), local_width(local));
        }
        match self.rng.u32(..6) {
            0 => return (self.pick(&["@private", "@flag"]).to_owned(), 32),
            1 => return (format!("{}, {}", self.typed_cell(), promises::INT_TAG), 32),
            _ => {}
        }
        let (array, width) = (self.array(), self.pick(&WIDTHS));
        let last = ARRAY_SIZE * 8 / width - 1;
        let index = if depth > 0 && self.rng.u32(..4) == 0 {
            self.masked(32, last)
        } else {
            self.rng.u32(..=last.min(3)).to_string()
        };
        (self.value(&format!("getelementptr inbounds i{width}, ptr {array}, i32 {index}")), width)
    }

    fn masked(&mut self, width: u32, mask: u32) -> String {
        let value = self.expression(width, 0);
        self.value(&format!("and i{width} {value}, {mask}"))
    }

    fn resize(&mut self, value: String, from: u32, to: u32) -> String {
        let op = if from > to { "trunc" } else { self.pick(&["zext", "sext"]) };
        if from == to { value } else { self.value(&format!("{op} i{from} {value} to i{to}")) }
    }

    fn constant(&mut self, width: u32) -> String {
        let (any, power) = (self.rng.i64(..), 1_i64 << self.rng.u32(..width));
        let value = self.pick(&[0, 1, -1, 2, 7, any, any % 100, power, power.wrapping_sub(1)]);
        (value << (64 - width) >> (64 - width)).to_string()
    }

    fn condition(&mut self, depth: u32) -> String {
        if depth > 0 && self.rng.u32(..4) == 0 {
            let (op, a, b) = (self.pick(&["and", "or", "xor"]), self.condition(depth - 1), self.condition(depth - 1));
            return self.value(&format!("{op} i1 {a}, {b}"));
        }
        let predicate = self.pick(&["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]);
        let width = self.pick(&WIDTHS);
        let (a, b) = (self.expression(width, depth), self.expression(width, 0));
        self.value(&format!("icmp {predicate} i{width} {a}, {b}"))
    }

    fn leaf(&mut self, width: u32) -> String {
        let (pointer, own) = match self.rng.u32(..8) {
            0..3 => return self.constant(width),
            3 if self.loops > 0 => (format!("%counter{}", self.rng.u32(..self.loops)), 32),
            _ => self.place(0),
        };
        let loaded = self.value(&format!("load i{own}, ptr {pointer}"));
        self.resize(loaded, own, width)
    }

    fn expression(&mut self, width: u32, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.rng.u32(..6) > 0) else { return self.leaf(width) };
        let a = self.expression(width, depth);
        let (op, b) = match self.rng.u32(..12) {
            0 => {
                let (condition, b) = (self.condition(depth), self.expression(width, depth));
                return self.value(&format!("select i1 {condition}, i{width} {a}, i{width} {b}"));
            }
            1 => {
                let other = self.pick(&[1, 8, 16, 24, 32, 64]);
                let converted = self.resize(a, width, other);
                return self.resize(converted, other, width);
            }
            2 => ("add", self.through_floats(width, depth)),
            3 => (self.pick(&["shl", "lshr", "ashr"]), self.masked(width, width - 1)),
            4 | 5 => (self.pick(&["shl", "lshr", "ashr"]), self.rng.u32(..width).to_string()),
            6 => {
                let small = self.masked(width, 62);
                (self.pick(&["udiv", "sdiv", "urem", "srem"]), self.value(&format!("add nuw nsw i{width} {small}, 1")))
            }
            _ => (self.pick(&["add", "add", "sub", "mul", "and", "or", "xor"]), self.expression(width, depth)),
        };
        self.value(&format!("{op} i{width} {a}, {b}"))
    }
}

fn local_width(local: usize) -> u32 {
    [8, 16, 32, 32, 32, 64][local]
}
