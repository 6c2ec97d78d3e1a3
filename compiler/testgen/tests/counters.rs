//! Random loops over narrow counters, which often wrap, are refined by each pass that rests on scalar evolution.

use std::fmt::Write;

use fastrand::Rng;
use flint_compiler::Tool;
use flint_testgen::switches::rounds;
use flint_testgen::tool::run;

const FUNCTIONS: usize = 12;
const PREDICATES: [&str; 12] = ["eq", "ne", "ne", "ult", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
const PIPELINES: [&str; 10] = [
    "indvars",
    "indvars<exit-values=always>,loop-deletion",
    "loop-rotate,indvars,indvars,loop-unroll",
    "loop-unroll<upperbound;partial>",
    "loop-unroll<runtime;multi-exit;epilog;count=4;threshold=1000>",
    "loop-unroll<runtime;multi-exit;no-epilog;count=3;threshold=1000>",
    "loop-rotate,loop-unroll<runtime;count=2;unroll-remainder>",
    "loop-unroll<peel-count=2>,loop-unroll<full-unroll-max=0>",
    "loop-rotate,licm,loop-idiom,simple-loop-unswitch<nontrivial>",
    "default<O2>",
];

struct Generator {
    rng: Rng,
    text: String,
    names: usize,
    /// The block that is being written.
    block: String,
    has_effects: bool,
}

impl Generator {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn emit(&mut self, operation: &str) -> String {
        let name = self.name();
        writeln!(self.text, "%{name} = {operation}").unwrap();
        format!("%{name}")
    }

    fn start_block(&mut self, name: &str) {
        writeln!(self.text, "{name}:").unwrap();
        self.block = name.into();
    }

    fn operand(&mut self, values: &[String]) -> String {
        match self.rng.u32(..5) {
            0 => self.pick(&["0", "1", "2", "3", "7", "10"]).into(),
            1 => self.pick(&["-1", "-2", "100", "126", "127", "-128", "-127"]).into(),
            _ => values[self.rng.usize(..values.len())].clone(),
        }
    }

    fn flags(&mut self) -> &'static str {
        self.pick(&["", "", "", "nsw", "nsw", "nuw", "nuw nsw"])
    }

    fn compute(&mut self, values: &[String]) -> String {
        let (a, b, flags) =
            (values[self.rng.usize(values.len() / 2..values.len())].clone(), self.operand(values), self.flags());
        let small = self.pick(&["1", "2", "3", "4", "7"]);
        let operation = match self.rng.u32(..8) {
            0..=3 => format!("{} {flags} i8 {a}, {b}", self.pick(&["add", "add", "sub", "mul"])),
            4 => format!(
                "{} i8 {a}, {small}",
                self.pick(&["udiv", "urem", "sdiv", "srem", "and", "shl", "lshr", "ashr"])
            ),
            5 => format!("call i8 @llvm.{}.i8(i8 {a}, i8 {b})", self.pick(&["umin", "umax", "smin", "smax"])),
            _ => {
                let (test, other) = (self.test(&a, values), self.operand(values));
                format!("select i1 {test}, i8 {b}, i8 {other}")
            }
        };
        self.emit(&operation)
    }

    fn test(&mut self, value: &str, bounds: &[String]) -> String {
        let (predicate, bound) = (self.pick(&PREDICATES), self.operand(bounds));
        if self.rng.u32(..6) > 0 {
            return self.emit(&format!("icmp {predicate} i8 {value}, {bound}"));
        }
        let [a, b] = [value, &bound].map(|side| self.extended(side));
        self.emit(&format!("icmp {predicate} i32 {a}, {b}"))
    }

    fn extended(&mut self, value: &str) -> String {
        let cast = self.pick(&["sext", "zext"]);
        self.emit(&format!("{cast} i8 {value} to i32"))
    }

    /// Shows a value to the outside, or writes at the place that it names.
    fn observe(&mut self, value: &str) {
        let wide = self.extended(value);
        if self.rng.bool() {
            writeln!(self.text, "store volatile i32 {wide}, ptr @seen").unwrap();
        } else {
            let place =
                self.emit(&format!("getelementptr i8, ptr getelementptr (i8, ptr @bytes, i32 128), i32 {wide}"));
            writeln!(self.text, "store i8 1, ptr {place}").unwrap();
        }
    }

    /// Writes a loop, perhaps behind a guard, and returns a value that comes out of it.
    fn counted_loop(&mut self, outer: &[String], depth: u32) -> String {
        let [header, latch, exit] = [(); 3].map(|()| self.name());
        let (entry, mut results) = (self.block.clone(), Vec::new());
        let starts: Vec<String> = (0..self.rng.u32(1..4)).map(|_| self.operand(outer)).collect();
        if self.rng.bool() {
            let guard = self.test(&starts[0], outer);
            writeln!(self.text, "br i1 {guard}, label %{header}, label %{exit}").unwrap();
            results.push(format!("[ 0, %{entry} ]"));
        } else {
            writeln!(self.text, "br label %{header}").unwrap();
        }
        self.start_block(&header);
        let nexts: Vec<String> = starts.iter().map(|_| format!("%{}", self.name())).collect();
        let phis: Vec<String> = starts
            .iter()
            .zip(&nexts)
            .map(|(start, next)| self.emit(&format!("phi i8 [ {start}, %{entry} ], [ {next}, %{latch} ]")))
            .collect();
        let mut values = [outer, &phis].concat();
        for _ in 0..self.rng.u32(..5) {
            let value = values[self.rng.usize(outer.len()..values.len())].clone();
            match self.rng.u32(..8) {
                0 | 1 => {
                    let (test, next, result) = (self.test(&value, outer), self.name(), self.operand(&values));
                    writeln!(self.text, "br i1 {test}, label %{next}, label %{exit}").unwrap();
                    results.push(format!("[ {result}, %{} ]", self.block));
                    self.start_block(&next);
                }
                2 | 3 if self.has_effects => self.observe(&value),
                4 if depth == 0 => values.push(self.counted_loop(&values.clone(), 1)),
                _ => values.push(self.compute(&values.clone())),
            }
        }
        writeln!(self.text, "br label %{latch}").unwrap();
        self.start_block(&latch);
        for (phi, next) in phis.iter().zip(&nexts) {
            let step = if self.rng.u32(..5) == 0 {
                self.operand(&values)
            } else {
                self.pick(&["1", "1", "1", "-1", "2", "3", "-3", "4"]).into()
            };
            let flags = self.flags();
            writeln!(self.text, "{next} = add {flags} i8 {phi}, {step}").unwrap();
        }
        let tested = if self.rng.u32(..4) == 0 { &phis[0] } else { &nexts[0] };
        let mut test = self.test(tested, outer);
        if self.rng.u32(..6) == 0 {
            let other = self.test(&nexts[nexts.len() - 1], outer);
            test = self.emit(&format!("select i1 {test}, i1 {other}, i1 false"));
        }
        writeln!(self.text, "br i1 {test}, label %{header}, label %{exit}").unwrap();
        values.extend(nexts);
        results.push(format!("[ {}, %{latch} ]", values[self.rng.usize(outer.len()..values.len())]));
        self.start_block(&exit);
        self.emit(&format!("phi i8 {}", results.join(", ")))
    }

    fn function(&mut self, number: usize) {
        let attribute = self.pick(&["", "mustprogress"]);
        writeln!(self.text, "define i8 @f{number}(i8 noundef %a, i8 noundef %b) {attribute} {{").unwrap();
        self.has_effects = self.rng.bool();
        self.start_block("entry");
        let mut values = vec!["%a".to_string(), "%b".to_string()];
        values.push(self.compute(&values.clone()));
        for _ in 0..self.rng.u32(1..3) {
            values.push(self.counted_loop(&values.clone(), 0));
        }
        writeln!(self.text, "ret i8 {}\n}}", values[values.len() - 1]).unwrap();
    }
}

fn program(seed: u64) -> String {
    let text =
        "target datalayout = \"p:32:32-n8:32\"\n@seen = global i32 0\n@bytes = global [384 x i8] zeroinitializer\n";
    let mut generator =
        Generator { rng: Rng::with_seed(seed), text: text.into(), names: 0, block: String::new(), has_effects: false };
    for number in 0..FUNCTIONS {
        generator.function(number);
    }
    generator.text
}

#[test]
fn loop_passes_refine_random_counted_loops() {
    for seed in 0..rounds(10) {
        let (before, original) = (program(seed), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&original, &before).unwrap();
        let passes = PIPELINES[seed as usize % PIPELINES.len()];
        println!("seed {seed}: {passes}");
        let after = run(Tool::Opt, &["-S", "-verify-each", &format!("-passes={passes}")], &before);
        let verdicts = run(Tool::Refines, &[original.path().to_str().unwrap(), "-"], &after);
        assert_eq!(verdicts.lines().filter(|line| line.starts_with('@')).count(), FUNCTIONS);
    }
}
