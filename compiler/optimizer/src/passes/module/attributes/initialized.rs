//! The bytes that a function writes through a parameter before it reads them, on every path: `initializes`.

use crate::prelude::*;

/// How many instructions are looked at for one parameter, over all paths.
const SCAN_BUDGET: u32 = 120;

/// Half-open runs of offsets, in order, that do not touch.
type Runs = List<(i64, i64)>;

/// What one instruction does through the pointer.
enum Touch {
    Reads(i64, i64),
    /// With `is_last`, it may also do anything else to the rest.
    Writes {
        runs: Runs,
        is_last: bool,
    },
    Unknown,
}

pub(super) fn infer(f: &Func, arg: Value) -> Option<Attribute> {
    let mut walk = Walk { f, arg, budget: SCAN_BUDGET };
    let mut runs = walk.from(f.first_inst(f.entry())?);
    if runs.is_empty() {
        return None;
    }
    if let Some(declared) = f.value_attribute(arg, AttrKind::Initializes) {
        runs = union(runs, runs_of(declared, 0)?);
    }
    let bound = |offset: i64| Int::from_i64(64, offset);
    Some(Attribute::Ranges(AttrKind::Initializes, runs.iter().map(|run| (bound(run.0), bound(run.1))).collect()))
}

struct Walk<'a> {
    f: &'a Func<'a>,
    arg: Value,
    budget: u32,
}

impl Walk<'_> {
    /// What is written before it is read, from an instruction on. A loop runs out of budget, which proves nothing.
    fn from(&mut self, mut inst: Inst) -> Runs {
        let f = self.f;
        let mut touches = Vec::new();
        let mut runs = loop {
            if self.budget == 0 {
                break Runs::new();
            }
            self.budget -= 1;
            match self.touch(inst) {
                Some(Touch::Unknown) => break Runs::new(),
                Some(Touch::Writes { runs, is_last: true }) => break runs,
                other => touches.extend(other),
            }
            match f.next_inst(inst) {
                Some(next) => inst = next,
                None => break self.on_all_successors(inst),
            }
        };
        for touch in touches.into_iter().rev() {
            runs = match touch {
                Touch::Reads(start, end) => intersection(&runs, &[(i64::MIN, start), (end, i64::MAX)]),
                Touch::Writes { runs: written, .. } => union(runs, written),
                Touch::Unknown => unreachable!("the scan stops there"),
            };
        }
        runs
    }

    fn on_all_successors(&mut self, end: Inst) -> Runs {
        let (f, mut common) = (self.f, None::<Runs>);
        for block in f.targets(end) {
            let runs = self.from(f.first_inst(block).expect("a block ends"));
            let runs = common.map_or(runs.clone(), |common| intersection(&common, &runs));
            if runs.is_empty() {
                return runs;
            }
            common = Some(runs);
        }
        common.unwrap_or_default()
    }

    fn touch(&self, inst: Inst) -> Option<Touch> {
        let f = self.f;
        let is_derived = |value: Value| f.is_pointer(value) && f.underlying_object(value) == self.arg;
        let mut derived = (0..f.operands(inst).len()).filter(|&index| is_derived(f.operand(inst, index)));
        let index = derived.next()?;
        if is_derived(inst.into()) && matches!(f[inst].op, Op::Gep(_)) {
            return None;
        } else if derived.next().is_some() {
            return Some(Touch::Unknown);
        }
        let (base, start, _) = f.strip_offsets(f.operand(inst, index));
        let start = Some(start).filter(|_| base == self.arg);
        let run = |size: Option<u64>| start.zip(start?.checked_add(i64::try_from(size?).ok().filter(|&n| n > 0)?));
        let written = |size| Touch::Writes { runs: run(size).into_iter().collect(), is_last: false };
        let read = |size| run(size).map_or(Touch::Unknown, |(start, end)| Touch::Reads(start, end));
        let size = f.accessed(inst).and_then(|(_, ty)| f.fixed_size(ty));
        Some(match (f[inst].op, f.as_block_write(inst), index) {
            (Op::Store(access), _, 1) if access.is_plain() => written(size),
            (Op::Load(access), ..) if access.is_plain() => read(size),
            (_, Some(write), 1) if !write.volatile => written(write.size),
            (_, Some(write), 2) if !write.volatile => read(write.size),
            (Op::Call(_), None, 1..) if index <= f.call_args(inst).len() => self.by_callee(inst, index - 1, start),
            _ => Touch::Unknown,
        })
    }

    fn by_callee(&self, call: Inst, index: usize, start: Option<i64>) -> Touch {
        let f = self.f;
        let promised = f.param_attribute(call, index, AttrKind::Initializes);
        match promised.zip(start).and_then(|(promised, start)| runs_of(promised, start)) {
            Some(runs) if !f.param_has(call, index, AttrKind::ByVal) => Touch::Writes {
                runs,
                is_last: f.param_effects(call, index) != ModRef::WRITE || f.may_capture(call, index),
            },
            _ => Touch::Unknown,
        }
    }
}

fn runs_of(attribute: &Attribute, shift: i64) -> Option<Runs> {
    let Attribute::Ranges(_, ranges) = attribute else { return None };
    ranges.iter().map(|(start, end)| start.low_i64().checked_add(shift).zip(end.low_i64().checked_add(shift))).collect()
}

fn union(mut all: Runs, more: Runs) -> Runs {
    all.extend(more);
    all.sort_unstable();
    let mut joined = Runs::new();
    for (start, end) in all {
        match joined.last_mut() {
            Some(last) if start <= last.1 => last.1 = last.1.max(end),
            _ => joined.push((start, end)),
        }
    }
    joined
}

fn intersection(first: &[(i64, i64)], second: &[(i64, i64)]) -> Runs {
    let mut common = Runs::new();
    for a in first {
        common.extend(second.iter().map(|b| (a.0.max(b.0), a.1.min(b.1))).filter(|(start, end)| start < end));
    }
    common
}
