//! Random loops over arrays that may overlap compute the same after `loop-vectorize`.

use std::fmt::Write;

use fastrand::Rng;
use flint_compiler::Tool;
use flint_testgen::switches::rounds;
use flint_testgen::tool::run;

/// Calls `@kernel` with many counts and distances between its arrays, and prints a hash of all that it did.
const DRIVER: &str = r#"
target triple = "x86_64-unknown-linux-gnu"
@memory = global [1024 x i8] zeroinitializer
@format = constant [6 x i8] c"%llx\0A\00"
declare i32 @printf(ptr, ...)

define i32 @main() {
entry:
  br label %fill
fill:
  %at = phi i64 [ 0, %entry ], [ %at.next, %fill ]
  %noise = phi i64 [ 1, %entry ], [ %noise.next, %fill ]
  %noise.next = mul i64 %noise, 6364136223846793005
  %word = getelementptr i64, ptr @memory, i64 %at
  store i64 %noise.next, ptr %word, align 1
  %at.next = add i64 %at, 1
  %is.full = icmp eq i64 %at.next, 128
  br i1 %is.full, label %calls, label %fill
calls:
  %round = phi i64 [ 0, %fill ], [ %round.next, %calls ]
  %hash = phi i64 [ 0, %fill ], [ %hash.next, %calls ]
  %distance = mul i64 %round, 5
  %a = getelementptr i8, ptr @memory, i64 100
  %b = getelementptr i8, ptr @memory, i64 %distance
  %spread = mul i64 %round, 29
  %rest = urem i64 %spread, 70
  %count = add i64 %rest, 1
  %result = call i64 @kernel(ptr %a, ptr %b, i64 %count, i64 %hash)
  %scaled = mul i64 %hash, 31
  %hash.next = add i64 %scaled, %result
  %round.next = add i64 %round, 1
  %is.last = icmp eq i64 %round.next, 60
  br i1 %is.last, label %read, label %calls
read:
  %place = phi i64 [ 0, %calls ], [ %place.next, %read ]
  %total = phi i64 [ %hash.next, %calls ], [ %total.next, %read ]
  %address = getelementptr i64, ptr @memory, i64 %place
  %held = load i64, ptr %address, align 1
  %mixed = mul i64 %total, 33
  %total.next = xor i64 %mixed, %held
  %place.next = add i64 %place, 1
  %is.read = icmp eq i64 %place.next, 128
  br i1 %is.read, label %end, label %read
end:
  call i32 (ptr, ...) @printf(ptr @format, i64 %total.next)
  ret i32 0
}
"#;

struct Kernel {
    rng: Rng,
    /// The width in which the loop computes.
    width: u32,
    body: String,
    values: Vec<String>,
}

impl Kernel {
    fn emit(&mut self, text: &str) -> String {
        let name = format!("%v{}", self.body.len());
        writeln!(self.body, "  {name} = {text}").unwrap();
        name
    }

    fn operand(&mut self) -> String {
        self.rng.choice(&self.values).unwrap().clone()
    }

    fn resize(&mut self, value: &str, from: u32, to: u32) -> String {
        let cast = if to < from { "trunc" } else { self.rng.choice(["zext", "sext"]).unwrap() };
        if from == to { value.into() } else { self.emit(&format!("{cast} i{from} {value} to i{to}")) }
    }

    fn address(&mut self, width: u32) -> String {
        let (array, offset) = (self.rng.choice(["%a", "%b"]).unwrap(), self.rng.choice([0, 0, 0, 1, 3, 20]).unwrap());
        let index = self.emit(&format!("add i64 %i, {offset}"));
        self.emit(&format!("getelementptr i{width}, ptr {array}, i64 {index}"))
    }

    fn access(&mut self, writes: bool) {
        let width = if self.rng.u32(..4) == 0 { 8 << self.rng.u32(..4) } else { self.width };
        let address = self.address(width);
        if writes {
            let value = self.operand();
            let value = self.resize(&value, self.width, width);
            writeln!(self.body, "  store i{width} {value}, ptr {address}, align 1").unwrap();
        } else {
            let loaded = self.emit(&format!("load i{width}, ptr {address}, align 1"));
            let value = self.resize(&loaded, width, self.width);
            self.values.push(value);
        }
    }

    fn combine(&mut self, a: &str, b: &str) -> String {
        let ty = format!("i{}", self.width);
        match self.rng.choice(["add", "sub", "and", "or", "xor", "mul", "smax", "umin", "select"]).unwrap() {
            name @ ("smax" | "umin") => self.emit(&format!("call {ty} @llvm.{name}({ty} {a}, {ty} {b})")),
            "select" => {
                let condition = self.emit(&format!("icmp slt {ty} {a}, {b}"));
                self.emit(&format!("select i1 {condition}, {ty} {b}, {ty} 7"))
            }
            op => self.emit(&format!("{op} {ty} {a}, {b}")),
        }
    }
}

fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let (width, step) = (8 << rng.u32(..4), rng.i32(-3..4) | 1);
    let mut kernel = Kernel { rng, width, body: String::new(), values: vec!["%k".into(), "%j".into()] };
    kernel.access(false);
    for _ in 0..kernel.rng.u32(1..6) {
        match kernel.rng.u32(..4) {
            0 => kernel.access(false),
            1 => kernel.access(true),
            _ => {
                let (a, b) = (kernel.operand(), kernel.operand());
                let value = kernel.combine(&a, &b);
                kernel.values.push(value);
            }
        }
    }
    let (term, ty) = (kernel.operand(), format!("i{width}"));
    let sum = kernel.combine("%sum", &term);
    let [narrow, wide] = if width == 64 { ["bitcast"; 2] } else { ["trunc", "zext"] };
    format!(
        "{DRIVER}define i64 @kernel(ptr %a, ptr %b, i64 %n, i64 %seed) {{\nentry:\n  %k = {narrow} i64 %seed to {ty}\n  \
         br label %loop\nloop:\n  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]\n  \
         %j = phi {ty} [ %k, %entry ], [ %j.next, %loop ]\n  %sum = phi {ty} [ %k, %entry ], [ {sum}, %loop ]\n{}  \
         %j.next = add {ty} %j, {step}\n  %i.next = add i64 %i, 1\n  %more = icmp ult i64 %i.next, %n\n  \
         br i1 %more, label %loop, label %end\nend:\n  %both = xor {ty} {sum}, %j\n  \
         %result = {wide} {ty} %both to i64\n  ret i64 %result\n}}\n",
        kernel.body
    )
}

#[test]
fn vector_loops_compute_what_scalar_loops_do() {
    let (count, mut vectorized) = (rounds(40), 0);
    for seed in 0..count {
        let before = program(seed);
        let after = run(Tool::Opt, &["-S", "-passes=loop-vectorize"], &before);
        if after.split("@kernel(ptr %a, ptr %b, i64 %n").nth(1).unwrap().contains("vector.body") {
            assert_eq!(run(Tool::Lli, &["-"], &after), run(Tool::Lli, &["-"], &before), "seed {seed}:\n{after}");
            vectorized += 1;
        }
    }
    assert!(vectorized > count / 4, "only {vectorized} of {count} loops were vectorised");
}
