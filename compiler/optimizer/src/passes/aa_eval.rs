//! `aa-eval`: asks alias analysis about every pair of pointers and calls in a function, and reports as LLVM does.

use std::fmt::Write;

use flint_ir::print::Printer;

use crate::analysis::alias::{Alias, Aliases, Location, Size};
use crate::pass::ModulePass;
use crate::prelude::*;

/// The options of `aa-eval`.
pub(crate) struct Options {
    /// Which answers are listed, as bits in the order of [`Tally`].
    listed: u8,
    /// Whether loads and stores are also compared with their metadata.
    compares_metadata: bool,
}

impl Options {
    pub(crate) fn new(settings: &Settings) -> Options {
        Options { listed: settings.listed_answers, compares_metadata: settings.evaluate_metadata }
    }
}

impl Tunable for Options {}

impl ModulePass for Options {
    fn run(&self, module: &mut Module, session: &mut Session) {
        let functions: Vec<GlobalId> = module.globals.bodies().map(|(id, _)| id).collect();
        let mut tally = Tally::default();
        for &id in &functions {
            Func::open(module, session, id, |f| evaluate(f, &mut tally, self));
        }
        if !functions.is_empty() {
            session.log.extend(tally.report().bytes());
        }
    }

    fn is_required(&self) -> bool {
        true
    }
}

/// How often each answer came, in the order of [`Settings::listed_answers`](crate::Settings::listed_answers).
#[derive(Default)]
struct Tally([u64; 8]);

struct Evaluator<'a> {
    tally: &'a mut Tally,
    listed: u8,
    text: String,
}

impl Evaluator<'_> {
    fn record(&mut self, answer: usize, line: impl FnOnce() -> String) {
        self.tally.0[answer] += 1;
        if self.listed >> answer & 1 != 0 {
            self.text += &format!("  {}\n", line());
        }
    }

    fn record_alias(&mut self, answer: Alias, line: impl FnOnce(&str) -> String) {
        let (index, name) = match answer {
            Alias::No => (0, "NoAlias".into()),
            Alias::May => (1, "MayAlias".into()),
            Alias::Partial(None) => (2, "PartialAlias".into()),
            Alias::Partial(Some(offset)) => (2, format!("PartialAlias (off {offset})")),
            Alias::Must => (3, "MustAlias".into()),
        };
        self.record(index, || line(&name));
    }

    fn record_effect(&mut self, effect: ModRef, line: impl FnOnce(&str) -> String) {
        let index = usize::from(effect.bits());
        self.record(4 + index, || line(["NoModRef", "Just Ref", "Just Mod", "Both ModRef"][index]));
    }
}

fn evaluate(f: &mut Func, tally: &mut Tally, options: &Options) {
    let of_kind = |wanted: fn(&Op) -> bool| f.all_insts().filter(|&inst| wanted(&f[inst].op)).collect::<Vec<_>>();
    let (loads, stores) = (of_kind(|op| matches!(op, Op::Load(_))), of_kind(|op| matches!(op, Op::Store(_))));
    let calls = of_kind(|op| op.call().is_some());
    let pointers = distinct(
        of_kind(|op| matches!(op, Op::Load(_) | Op::Store(_))).into_iter().filter_map(|inst| f.accessed(inst)),
    );
    // The printer numbers metadata by what it finds in the module.
    *f.module.globals[f.id].body_mut().expect("it is defined") = f.body.clone();
    let mut printer = Printer::new(f.module);
    printer.enter(f);
    let described = pointers.iter().map(|&(pointer, ty)| {
        let space = f
            .ctx()
            .address_space(f.ty(pointer))
            .filter(|&space| space != 0)
            .map(|space| format!(" addrspace({space})"));
        let ty_name = printer.ty(ty).text(&space.unwrap_or_default()).take_string();
        (
            Location::new(f, pointer, f.fixed_size(ty).map_or(Size::Onward, Size::Exact)),
            ty_name,
            printer.value(pointer).take_string(),
        )
    });
    let pointers: Vec<(Location, String, String)> = described.collect();
    let texts: FxHashMap<Inst, String> =
        loads.iter().chain(&stores).chain(&calls).map(|&inst| (inst, printer.inst(inst).take_string())).collect();

    let (aliases, mut out) = (Aliases::default(), Evaluator { tally, listed: options.listed, text: String::new() });
    if out.listed != 0 {
        let name = String::from_utf8_lossy(f.module.globals[f.id].name());
        out.text = format!("Function: {name}: {} pointers, {} call sites\n", pointers.len(), calls.len());
    }
    for (index, later) in pointers.iter().enumerate() {
        for earlier in &pointers[..index] {
            let (a, b) = if earlier.2 < later.2 { (earlier, later) } else { (later, earlier) };
            out.record_alias(aliases.alias(f, &a.0, &b.0), |answer| {
                format!("{answer}:\t{}* {}, {}* {}", a.1, a.2, b.1, b.2)
            });
        }
    }
    let load_pairs = loads.iter().flat_map(|&load| stores.iter().map(move |&store| (load, store)));
    let store_pairs = stores
        .iter()
        .enumerate()
        .flat_map(|(index, &later)| stores[..index].iter().map(move |&earlier| (later, earlier)));
    for (a, b) in load_pairs.chain(store_pairs).take_while(|_| options.compares_metadata) {
        if let Some((first, second)) = Location::of(f, a).zip(Location::of(f, b)) {
            out.record_alias(aliases.alias(f, &first, &second), |answer| {
                format!("{answer}: {} <-> {}", texts[&a], texts[&b])
            });
        }
    }
    for (call, (location, ty, name)) in
        calls.iter().flat_map(|call| pointers.iter().map(move |pointer| (call, pointer)))
    {
        out.record_effect(aliases.effect_on(f, *call, location), |answer| {
            format!("{answer}:  Ptr: {ty}* {name}\t<->{}", texts[call])
        });
    }
    for (a, b) in calls.iter().flat_map(|a| calls.iter().map(move |b| (a, b))).filter(|(a, b)| a != b) {
        out.record_effect(aliases.effect_on_call(f, *a, *b), |answer| {
            format!("{answer}: {} <-> {}", texts[a], texts[b])
        });
    }
    f.session.log.extend(out.text.bytes());
}

impl Tally {
    fn report(&self) -> String {
        let [no, may, partial, must, none, reads, writes, both] = self.0;
        let mut text = String::from("===== Alias Analysis Evaluator Report =====\n");
        let aliases = [(no, "no alias"), (may, "may alias"), (partial, "partial alias"), (must, "must alias")];
        let effects = [(none, "no mod/ref"), (writes, "mod"), (reads, "ref"), (both, "mod & ref")];
        for (rows, queries, summary, nothing) in [
            (aliases, "Alias", "Pointer Alias", "Alias Analysis Evaluator Summary: No pointers!"),
            (effects, "ModRef", "Mod/Ref", "Alias Analysis Mod/Ref Evaluator Summary: no mod/ref!"),
        ] {
            let total: u64 = rows.iter().map(|row| row.0).sum();
            if total == 0 {
                text += &format!("  {nothing}\n");
                continue;
            }
            text += &format!("  {total} Total {queries} Queries Performed\n");
            for (count, name) in rows {
                let _ = writeln!(
                    text,
                    "  {count} {name} responses ({}.{}%)",
                    count * 100 / total,
                    count * 1000 / total % 10
                );
            }
            let shares = rows.map(|row| format!("{}%", row.0 * 100 / total)).join("/");
            text += &format!("  Alias Analysis Evaluator {summary} Summary: {shares}\n");
        }
        text
    }
}
