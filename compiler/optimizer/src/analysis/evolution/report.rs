//! `print<scalar-evolution>`: the expression of each value and the counts of each loop, in the words of LLVM.

use flint_ir::print::Printer;

use super::{Effort, Evolution, Expr, Kind, Wrap};
use crate::prelude::*;

/// The options of `print<scalar-evolution>`.
pub(crate) struct Options {
    lists_values: bool,
    effort: Effort,
}

impl Default for Options {
    fn default() -> Options {
        Options { lists_values: true, effort: Effort { is_lenient: true, ..Effort::default() } }
    }
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "classify-expressions" => self.lists_values = parameter.switch()?,
            "max-iterations" => self.effort.simulated_rounds = parameter.value()?,
            "max-arith-depth" => self.effort.arithmetic_depth = parameter.value()?,
            "max-cast-depth" => self.effort.cast_depth = parameter.value()?,
            "addops-inline-threshold" => self.effort.spliced_terms = parameter.value()?,
            "mulops-inline-threshold" => self.effort.spliced_factors = parameter.value()?,
            _ => return None,
        }
        Some(())
    }
}

impl FunctionPass for Options {
    fn run(&self, f: &mut Func) {
        let (dominators, loops) = (f.dominators(), f.loops());
        let mut evolution = Evolution::new(f, &dominators, &loops);
        evolution.effort = self.effort;
        let text = Report::new(&evolution).write(self.lists_values);
        f.session.log.extend(text);
    }

    fn is_report(&self) -> bool {
        true
    }
}

struct Report<'a, 'f, 'm> {
    e: &'a Evolution<'f, 'm>,
    out: Printer<'a>,
    /// The loops directly inside each, and last those inside none.
    children: Vec<Vec<usize>>,
}

impl<'a, 'f, 'm> Report<'a, 'f, 'm> {
    fn new(e: &'a Evolution<'f, 'm>) -> Self {
        let mut out = Printer::new(e.f.module);
        out.enter(&e.f.body);
        Report { e, out, children: e.loops.children(&e.f.cfg()) }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.out.text(text);
        self
    }

    fn write(mut self, lists_values: bool) -> Vec<u8> {
        let f = &*self.e.f;
        let (name, function) =
            (String::from_utf8_lossy(f.module.globals[f.id].name()), f.module.globals[f.id].address.into());
        self.text(&format!("Printing analysis 'Scalar Evolution Analysis' for function '{name}':\n"));
        if lists_values {
            self.out.text("Classifying expressions for: ").value(function).text("\n");
            for inst in f.all_insts() {
                if self.e.is_analysable(inst.into()) && !matches!(f[inst].op, Op::ICmp(_) | Op::FCmp(_)) {
                    self.value(inst);
                }
            }
        }
        self.out.text("Determining loop execution counts for: ").value(function).text("\n");
        for id in self.children[self.e.loops.all.len()].clone().into_iter().rev() {
            self.counts(id);
        }
        self.out.take()
    }

    fn value(&mut self, inst: Inst) {
        let e = self.e;
        e.refuel();
        self.out.inst(inst).text("\n");
        let (expr, home) = (e.of(inst), e.loops.innermost(e.f.parent(inst)));
        self.with_ranges(expr);
        let at_use = e.seen_from(expr, home);
        if at_use != expr {
            self.with_ranges(at_use);
        }
        if let Some(id) = home {
            let last = e.seen_from(expr, e.loops.parent(id));
            self.text("\t\tExits: ");
            if e.is_invariant(last, id) {
                self.expr(last)
            } else {
                self.text("<<Unknown>>")
            };
            let mut nest: Vec<usize> = e.loops.around(e.header(id)).collect();
            self.descendants(id, &mut nest);
            for (index, &id) in nest.iter().enumerate() {
                self.text(if index == 0 { "\t\tLoopDispositions: { " } else { ", " }).out.value(e.header(id).into());
                self.text(match e.is_invariant(expr, id) {
                    true => ": Invariant",
                    false if e.is_computable(expr, id) => ": Computable",
                    false => ": Variant",
                });
            }
            self.text(" }");
        }
        self.text("\n");
    }

    fn descendants(&self, id: usize, found: &mut Vec<usize>) {
        for &child in &self.children[id] {
            found.push(child);
            self.descendants(child, found);
        }
    }

    fn with_ranges(&mut self, expr: Expr) {
        self.text("  -->  ").expr(expr);
        for (label, signed) in [(" U: ", false), (" S: ", true)] {
            let range = self.e.range(expr, signed);
            self.text(label).text(&match range.low == range.high {
                true if range.is_full() => "full-set".into(),
                true => "empty-set".into(),
                false => format!("[{},{})", range.low.signed(), range.high.signed()),
            });
        }
    }

    fn counts(&mut self, id: usize) {
        for child in self.children[id].clone() {
            self.counts(child);
        }
        let e = self.e;
        e.refuel();
        let exiting = e.loops.exiting_blocks(e.f, id);
        let listed = if exiting.len() > 1 { &exiting[..] } else { &[] };
        self.label(id).text(if exiting.len() == 1 { "" } else { "<multiple exits> " });
        let exact = e.exact_count(id);
        match exact {
            Some(count) => self.text("backedge-taken count is ").count(Some(count)).text("\n"),
            None => self.text("Unpredictable backedge-taken count.\n"),
        };
        for &block in listed {
            self.exit("", block, e.exit_limit(id, block).exact);
        }
        self.maximum(id, "constant", e.constant_max_count(id).map(|max| e.constant(max)));
        self.maximum(id, "symbolic", e.symbolic_max_count(id));
        for &block in listed {
            self.exit("symbolic max ", block, e.exit_limit(id, block).symbolic_max);
        }
        if exact.is_some() {
            let multiples = exiting.iter().map(|&block| Int::new(32, e.trip_multiple(id, block).into()));
            let multiple = multiples.reduce(super::ranges::gcd).map_or(1, |multiple| multiple.low_u64());
            self.label(id).text(&format!("Trip multiple is {multiple}\n"));
        }
    }

    fn label(&mut self, id: usize) -> &mut Self {
        self.out.text("Loop ").value(self.e.header(id).into()).text(": ");
        self
    }

    fn exit(&mut self, kind: &str, block: Block, count: Option<Expr>) {
        let name = String::from_utf8_lossy(self.e.f.name(block));
        self.text(&format!("  {kind}exit count for {name}: ")).count(count).text("\n");
    }

    fn maximum(&mut self, id: usize, kind: &str, count: Option<Expr>) {
        self.label(id);
        if count.is_none() {
            self.text(&format!("Unpredictable {kind} max backedge-taken count. \n"));
            return;
        }
        let remark = if self.e.is_max_or_zero(id) { ", actual taken count either this or zero.\n" } else { "\n" };
        self.text(&format!("{kind} max backedge-taken count is ")).count(count).text(remark);
    }

    fn count(&mut self, count: Option<Expr>) -> &mut Self {
        match count {
            Some(count) if self.e.is_constant(count) => self.ty(count).text(" ").expr(count),
            Some(count) => self.expr(count),
            None => self.text("***COULDNOTCOMPUTE***"),
        }
    }

    fn ty(&mut self, expr: Expr) -> &mut Self {
        match self.e.pointer_type(expr) {
            Some(ty) => self.out.ty(ty),
            None => self.out.text(&format!("i{}", self.e.width(expr))),
        };
        self
    }

    fn expr(&mut self, expr: Expr) -> &mut Self {
        match self.e.kind(expr) {
            Kind::Constant => match self.e.int(expr).expect("it is a constant") {
                int if int.width() == 1 => self.text(if int.is_one() { "true" } else { "false" }),
                int => self.text(&int.signed().to_string()),
            },
            Kind::VScale => self.text("vscale"),
            Kind::Truncate => self.cast("(trunc ", expr),
            Kind::ZeroExtend => self.cast("(zext ", expr),
            Kind::SignExtend => self.cast("(sext ", expr),
            Kind::Address => self.cast("(ptrtoint ", expr),
            Kind::Sum => self.list(expr, ["(", " + ", ")"]),
            Kind::Product => self.list(expr, ["(", " * ", ")"]),
            Kind::Quotient => self.list(expr, ["(", " /u ", ")"]),
            Kind::Extreme(extreme) => self.list(expr, ["(", &format!(" {} ", extreme.name()), ")"]),
            Kind::LazyMin => self.list(expr, ["(", " umin_seq ", ")"]),
            Kind::Recurrence(id) => {
                let header = self.e.header(id).into();
                self.list(expr, ["{", ",+,", "}"]).out.text("<").value(header).text(">");
                self
            }
            Kind::Unknown(value) => {
                self.out.value(value);
                self
            }
        }
    }

    fn cast(&mut self, opening: &str, expr: Expr) -> &mut Self {
        let source = self.e.operand(expr, 0);
        self.text(opening).ty(source).text(" ").expr(source).text(" to ").ty(expr).text(")")
    }

    fn list(&mut self, expr: Expr, [opening, separator, closing]: [&str; 3]) -> &mut Self {
        for (index, operand) in self.e.operands(expr).into_iter().enumerate() {
            self.text(if index == 0 { opening } else { separator }).expr(operand);
        }
        let wrap = self.e.wrap(expr);
        self.text(closing)
            .text(if wrap.contains(Wrap::NUW) { "<nuw>" } else { "" })
            .text(if wrap.contains(Wrap::NSW) { "<nsw>" } else { "" })
            .text(if wrap == Wrap::NO_LAP { "<nw>" } else { "" })
    }
}
