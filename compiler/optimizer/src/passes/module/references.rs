//! Who refers to each global and how. Constants have no use lists, so this takes one walk of the module.

use flint_ir::Use;

use crate::ir::calls::direct_callee;
use crate::prelude::*;

/// How often a global is mentioned, by kind of mention.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) calls: u32,
    /// Plain loads and stores of the whole variable.
    pub(crate) whole_loads: u32,
    pub(crate) whole_stores: u32,
    /// Reads of a part, through an address that goes nowhere else.
    pub(crate) part_reads: u32,
    pub(crate) others: u32,
}

impl Usage {
    pub(crate) fn is_only_called(self) -> bool {
        self.whole_loads + self.whole_stores + self.part_reads + self.others == 0
    }

    pub(crate) fn is_only_accessed_whole(self) -> bool {
        self.calls + self.part_reads + self.others == 0
    }
}

pub(crate) struct References {
    usage: SideTable<GlobalId, Usage>,
    /// The globals that each one mentions.
    mentioned: SideTable<GlobalId, Vec<GlobalId>>,
}

/// The globals in a constant.
pub(crate) fn globals_in(ctx: &Context, constant: Constant, found: &mut Vec<GlobalId>) {
    if ctx.constant(constant).operands().is_empty() {
        return found.extend(ctx.constant(constant).global());
    }
    let mut seen = FxHashSet::default();
    ctx.walk_constant(constant, |part| {
        found.extend(ctx.constant(part).global());
        seen.insert(part)
    });
}

/// For each constant, whether any global is in it.
pub(crate) fn constants_with_globals(ctx: &Context) -> Vec<bool> {
    // Operands come before the constants that use them.
    let mut names_global = Vec::with_capacity(ctx.constant_count());
    for kind in (0..ctx.constant_count()).map(|index| ctx.constant(Constant::new(index))) {
        names_global.push(kind.global().is_some() || kind.operands().iter().any(|part| names_global[part.index()]));
    }
    names_global
}

/// The globals that `llvm.used` and `llvm.compiler.used` list, which something out of sight refers to.
pub(crate) fn pinned_globals(module: &Module) -> FxHashSet<GlobalId> {
    let mut found = Vec::new();
    for list in ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| module.globals.find(name)) {
        for constant in module.globals[list].constants() {
            globals_in(&module.ctx, constant, &mut found);
        }
    }
    found.into_iter().collect()
}

/// Whether an operand is an address that is only read through, perhaps after more offsets.
fn only_reads(module: &Module, body: &Body, inst: Inst, index: usize, depth: u32) -> bool {
    match body[inst].op {
        Op::Load(access) => access.is_plain(),
        Op::Gep(_) => {
            index == 0
                && depth > 0
                && body.uses(inst).all(|used| only_reads(module, body, used.user, used.index, depth - 1))
        }
        Op::Call(_) => {
            index == 2
                && matches!(module.as_intrinsic(body.operand(inst, 0)), Some(Intrinsic::Memcpy | Intrinsic::Memmove))
        }
        _ => false,
    }
}

/// The count that a mention of a global in an operand belongs to.
fn counter_for<'a>(module: &Module, body: &Body, used: Use, global: GlobalId, usage: &'a mut Usage) -> &'a mut u32 {
    let (ctx, inst, address) = (&module.ctx, used.user, module.globals[global].address);
    let constant = body.operand(inst, used.index).as_const().expect("only a constant names a global");
    let is_whole = |ty| constant == address && module.globals[global].value_type == ty;
    let is_part = || match ctx.constant(constant) {
        ConstantKind::Expr(expr) => matches!(expr.op, Op::Gep(_)) && expr.operands[0] == address,
        _ => constant == address,
    };
    match (body[inst].op, used.index) {
        (_, 0) if direct_callee(module, body, inst) == Some(global) => &mut usage.calls,
        (Op::Load(access), _) if access.is_plain() && is_whole(body[inst].ty) => &mut usage.whole_loads,
        (Op::Store(access), 1) if access.is_plain() && is_whole(body.type_of(ctx, body.operand(inst, 0))) => {
            &mut usage.whole_stores
        }
        _ if is_part() && only_reads(module, body, inst, used.index, 4) => &mut usage.part_reads,
        _ => &mut usage.others,
    }
}

impl References {
    pub(crate) fn new(module: &Module) -> References {
        let (ctx, count) = (&module.ctx, module.globals.count());
        let (mut usage, mut all) = (SideTable::filled(count, Usage::default()), SideTable::filled(count, Vec::new()));
        let names_global = constants_with_globals(ctx);
        let mut last_mentioned_by = SideTable::filled(count, None);
        for (id, global) in module.globals.iter() {
            let mut mentioned = Vec::new();
            for constant in global.constants().filter(|constant| names_global[constant.index()]) {
                globals_in(ctx, constant, &mut mentioned);
            }
            for &other in &mentioned {
                usage[other].others += 1;
            }
            if let Some(body) = global.body() {
                for inst in body.all_insts() {
                    for (index, operand) in body.operands(inst).iter().enumerate() {
                        let Some(constant) = operand.as_const().filter(|found| names_global[found.index()]) else {
                            continue;
                        };
                        let first = mentioned.len();
                        globals_in(ctx, constant, &mut mentioned);
                        for &other in &mentioned[first..] {
                            *counter_for(module, body, Use { user: inst, index }, other, &mut usage[other]) += 1;
                        }
                    }
                }
            }
            mentioned.retain(|&other| last_mentioned_by[other].replace(id) != Some(id));
            all[id] = mentioned;
        }
        References { usage, mentioned: all }
    }

    pub(crate) fn usage(&self, id: GlobalId) -> Usage {
        self.usage[id]
    }

    pub(crate) fn mentioned_by(&self, id: GlobalId) -> &[GlobalId] {
        &self.mentioned[id]
    }

    /// The groups of [`Self::bottom_up`] in waves. No group mentions another of its own wave or of a later one.
    pub(crate) fn waves(&self, module: &Module) -> Vec<Vec<Vec<GlobalId>>> {
        /// A module with fewer instructions is not worth threads, and is taken in the order that LLVM takes it.
        const LARGE: usize = 10_000;
        let groups = self.bottom_up(module);
        if module.globals.bodies().map(|(_, body)| body.inst_count()).sum::<usize>() < LARGE {
            return groups.into_iter().map(|group| vec![group]).collect();
        }
        let mut waves: Vec<Vec<Vec<GlobalId>>> = Vec::new();
        // The first wave that may mention each function.
        let mut ready = SideTable::<GlobalId, usize>::new();
        for group in groups {
            let wave = group.iter().flat_map(|&id| &self.mentioned[id]).map(|&other| ready[other]).max().unwrap_or(0);
            for &id in &group {
                ready[id] = wave + 1;
            }
            waves.resize_with(waves.len().max(wave + 1), Vec::new);
            waves[wave].push(group);
        }
        waves
    }

    /// The defined functions in groups that mention each other, each group after those that it mentions.
    pub(crate) fn bottom_up(&self, module: &Module) -> Vec<Vec<GlobalId>> {
        // Tarjan's algorithm. A finished function has the greatest number, so it lowers no other's.
        let (mut groups, mut open, mut counter) = (Vec::new(), Vec::new(), 0);
        let mut lowest = SideTable::<GlobalId, u32>::new();
        for (root, _) in module.globals.bodies() {
            let mut path: Vec<(GlobalId, usize, u32)> = Vec::new();
            let mut entering = Some(root).filter(|&root| lowest[root] == 0);
            loop {
                if let Some(id) = entering.take() {
                    counter += 1;
                    lowest[id] = counter;
                    open.push(id);
                    path.push((id, 0, counter));
                }
                let Some((id, next, number)) = path.last_mut() else { break };
                match self.mentioned[*id].get(*next) {
                    Some(&other) if module.globals[other].body().is_none() => *next += 1,
                    Some(&other) if lowest[other] == 0 => entering = Some(other),
                    Some(&other) => (lowest[*id], *next) = (lowest[*id].min(lowest[other]), *next + 1),
                    None => {
                        if lowest[*id] == *number {
                            let group = open.split_off(open.iter().rposition(|member| member == id).unwrap_or(0));
                            group.iter().for_each(|&member| lowest[member] = u32::MAX);
                            groups.push(group);
                        }
                        path.pop();
                    }
                }
            }
        }
        groups
    }
}
