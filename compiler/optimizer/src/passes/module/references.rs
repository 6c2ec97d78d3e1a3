//! Who refers to each global and how. Constants have no use lists, so this takes one walk of the module.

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

    pub(crate) fn is_only_read(self) -> bool {
        self.calls + self.whole_stores + self.others == 0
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

impl References {
    pub(crate) fn new(module: &Module) -> References {
        let (ctx, mut usage, mut all) = (&module.ctx, SideTable::<GlobalId, Usage>::new(), SideTable::new());
        for (id, global) in module.globals.iter() {
            let mut mentioned = Vec::new();
            global.constants().for_each(|constant| globals_in(ctx, constant, &mut mentioned));
            mentioned.iter().for_each(|&other| usage[other].others += 1);
            for (body, inst) in
                global.body().into_iter().flat_map(|body| body.all_insts().map(move |inst| (body, inst)))
            {
                for (index, constant) in
                    body.operands(inst).iter().enumerate().filter_map(|(index, value)| Some((index, value.as_const()?)))
                {
                    let first = mentioned.len();
                    globals_in(ctx, constant, &mut mentioned);
                    for &other in &mentioned[first..] {
                        let is_whole = |ty| ctx.as_global(constant).is_some() && module.globals[other].value_type == ty;
                        let is_address = ctx.as_global(constant).is_some()
                            || matches!(ctx.constant(constant), ConstantKind::Expr(expr) if matches!(expr.op, Op::Gep(_)) && ctx.as_global(expr.operands[0]) == Some(other));
                        let usage = &mut usage[other];
                        *match (body[inst].op, index) {
                            (_, 0) if direct_callee(module, body, inst) == Some(other) => &mut usage.calls,
                            (Op::Load(access), _) if access.is_plain() && is_whole(body[inst].ty) => {
                                &mut usage.whole_loads
                            }
                            (Op::Store(access), 1)
                                if access.is_plain() && is_whole(body.type_of(ctx, body.operand(inst, 0))) =>
                            {
                                &mut usage.whole_stores
                            }
                            _ if is_address && only_reads(module, body, inst, index, 4) => &mut usage.part_reads,
                            _ => &mut usage.others,
                        } += 1;
                    }
                }
            }
            all[id] = distinct(mentioned.into_iter());
        }
        References { usage, mentioned: all }
    }

    pub(crate) fn usage(&self, id: GlobalId) -> Usage {
        self.usage[id]
    }

    pub(crate) fn mentioned_by(&self, id: GlobalId) -> &[GlobalId] {
        &self.mentioned[id]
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
