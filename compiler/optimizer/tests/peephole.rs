//! Checks the peephole rules on every input at three bits: what comes out must refine what went in.

use flint_ir::eval::{self, Fault, Scalar};
use flint_ir::{BinaryOp, Body, Flags, Inst, Int, IntPredicate, Module, Op, SideTable, Value};
use flint_optimizer::{Instruments, Pipeline, Settings};

/// A number, poison, or undefined behaviour.
type Outcome = Result<Int, Fault>;

fn step(module: &Module, body: &Body, inst: Inst, operands: &[Outcome]) -> Outcome {
    let (ctx, flags) = (&module.ctx, body[inst].flags);
    let as_int = |scalar| if let Scalar::Int(int) = scalar { int } else { panic!("not an integer") };
    match (body[inst].op, operands) {
        (Op::Select, [condition, a, b]) => if condition.clone()?.is_one() { a } else { b }.clone(),
        (Op::Freeze, [value]) => Ok(value.clone().unwrap_or(Int::zero(ctx.int_width(body[inst].ty).unwrap()))),
        (Op::Binary(op), [_, divisor]) if op.is_division() && !divisor.as_ref().is_ok_and(|int| !int.is_zero()) => {
            Err(Fault::DivisionByZero)
        }
        // A poison dividend might be the least number.
        (Op::Binary(BinaryOp::SDiv | BinaryOp::SRem), [Err(_), Ok(divisor)]) if divisor.is_all_ones() => {
            Err(Fault::DivisionOverflow)
        }
        (Op::Binary(op), [a, b]) => eval::int_binary(op, flags, &a.clone()?, &b.clone()?),
        (Op::ICmp(predicate), [a, b]) => match (a.clone()?, b.clone()?) {
            (a, b) if flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative() => Err(Fault::Poison),
            (a, b) => Ok(Int::from_bool(eval::int_compare(predicate, &a, &b))),
        },
        (Op::Cast(op), [a]) => {
            eval::cast(op, flags, &Scalar::Int(a.clone()?), ctx.type_kind(body[inst].ty)).unwrap().map(as_int)
        }
        (Op::Call(_), [_, args @ ..]) => {
            let args: Vec<Scalar> = args.iter().map(|arg| arg.clone().map(Scalar::Int)).collect::<Result<_, _>>()?;
            let intrinsic = module.as_intrinsic(body.operand(inst, 0)).unwrap();
            eval::intrinsic(intrinsic, &args, ctx.type_kind(body[inst].ty)).unwrap().map(as_int)
        }
        (Op::Ret, [value]) => value.clone(),
        (op, _) => panic!("unexpected {op:?}"),
    }
}

/// The result of the module's one function for each pair of arguments.
fn results(module: &Module) -> Vec<Outcome> {
    let (_, body) = module.globals.bodies().next().unwrap();
    let run = |args: u64| {
        let (mut values, mut last) = (SideTable::<Inst, Option<Outcome>>::new(), Err(Fault::Poison));
        for inst in body.all_insts() {
            let operand = |&value: &Value| match value {
                Value::Inst(inst) => values[inst].clone().unwrap(),
                Value::Arg(index) => Ok(Int::new(3, args >> (3 * index) & 7)),
                _ => module.ctx.as_int(value.as_const().unwrap()).cloned().ok_or(Fault::Poison),
            };
            last = step(module, body, inst, &body.operands(inst).iter().map(operand).collect::<Vec<_>>());
            if matches!(last, Err(Fault::DivisionByZero | Fault::DivisionOverflow)) {
                break;
            }
            values[inst] = Some(last.clone());
        }
        last
    };
    (0..64).map(run).collect()
}

const OPERATORS: &[&str] = &[
    "add",
    "add",
    "add nsw",
    "add nuw",
    "sub",
    "sub",
    "sub nsw",
    "sub nuw",
    "mul",
    "mul nsw",
    "mul nuw",
    "udiv",
    "sdiv",
    "udiv exact",
    "sdiv exact",
    "urem",
    "srem",
    "shl",
    "shl nsw",
    "shl nuw",
    "lshr",
    "lshr exact",
    "ashr",
    "ashr exact",
    "and",
    "and",
    "and",
    "or",
    "or",
    "or disjoint",
    "xor",
    "xor",
    "xor",
];

/// Builds an expression of a width, reusing earlier values as the rules expect.
struct Builder {
    rng: fastrand::Rng,
    lines: Vec<String>,
    values: Vec<(u32, String)>,
}

impl Builder {
    fn operand(&mut self, width: u32, depth: u32) -> String {
        let known: Vec<&String> = self.values.iter().filter(|value| value.0 == width).map(|value| &value.1).collect();
        match self.rng.u32(..6) {
            0 | 1 if !known.is_empty() => known[self.rng.usize(..known.len())].clone(),
            2.. if depth > 0 => self.instruction(width, depth - 1),
            4.. if width == 3 => self.rng.choice(["%x", "%y"]).unwrap().into(),
            _ if width == 1 => self.rng.choice(["true", "false"]).unwrap().into(),
            _ => self.rng.i32(-(1 << (width - 1))..1 << (width - 1)).to_string(),
        }
    }

    fn instruction(&mut self, width: u32, depth: u32) -> String {
        let other = self.rng.choice([1, 2, 3, 3, 3, 3, 5]).unwrap();
        let text = match self.rng.u32(..10) {
            0..5 if width == 1 => {
                let predicate = self.rng.choice(IntPredicate::ALL).unwrap().name();
                format!("icmp {predicate} i{other} {}, {}", self.operand(other, depth), self.operand(other, depth / 2))
            }
            5 => format!(
                "select i1 {}, i{width} {}, i{width} {}",
                self.operand(1, depth + 1),
                self.operand(width, depth),
                self.operand(width, depth)
            ),
            6 | 7 if other != width => {
                let op = if other > width { "trunc" } else { self.rng.choice(["zext", "sext"]).unwrap() };
                format!("{op} i{other} {} to i{width}", self.operand(other, depth))
            }
            8 if width == 3 && self.rng.bool() => {
                let name = self.rng.choice(["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat"]).unwrap();
                format!("call i3 @llvm.{name}.i3(i3 {}, i3 {})", self.operand(3, depth), self.operand(3, depth))
            }
            _ => format!(
                "{} i{width} {}, {}",
                self.rng.choice(OPERATORS).unwrap(),
                self.operand(width, depth),
                self.operand(width, depth / 2)
            ),
        };
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("{name} = {text}\n"));
        self.values.push((width, name.clone()));
        name
    }
}

#[test]
fn rewrites_refine_their_input_for_all_arguments() {
    let rounds = std::env::var("FLINT_TEST_ROUNDS").map_or(6000, |rounds| rounds.parse().unwrap());
    let mut failures = Vec::new();
    for seed in 0..rounds {
        let mut builder = Builder {
            rng: fastrand::Rng::with_seed(seed),
            lines: Vec::new(),
            values: vec![(3, "%x".into()), (3, "%y".into())],
        };
        let width = builder.rng.choice([1, 1, 3, 3, 5]).unwrap();
        let result = builder.instruction(width, 1 + seed as u32 % 3);
        let text =
            format!("define i{width} @f(i3 %x, i3 %y) {{\n{}ret i{width} {result}\n}}\n", builder.lines.concat());
        let mut module = flint_reader::read(text.as_bytes(), "peephole", &Default::default()).unwrap().module;
        let (before, mut pipeline) = (results(&module), Pipeline::default());
        let passes =
            ["instcombine", "instcombine", "instcombine", "instsimplify", "sccp,reassociate"][seed as usize % 5];
        pipeline.append(passes, Settings::default()).unwrap();
        pipeline.run(&mut module, Instruments::default(), &|_| Ok(()), &mut std::io::sink()).unwrap();
        let refines = |(before, after): (&Outcome, Outcome)| match before {
            Ok(_) => *before == after,
            Err(Fault::Poison) => matches!(after, Ok(_) | Err(Fault::Poison)),
            Err(_) => true,
        };
        if !before.iter().zip(results(&module)).all(refines) {
            failures.push(format!(
                "{passes} turns\n{text}into{}",
                String::from_utf8_lossy(&flint_ir::print::module(&module))
            ));
        }
    }
    failures.sort_by_key(String::len);
    assert!(failures.is_empty(), "{} wrong, such as:\n{}", failures.len(), failures[..failures.len().min(8)].concat());
}
