//! The two modules, and which global of one is which of the other.

use flint_ir::print::Printer;
use flint_ir::{Global, GlobalId, GlobalKind, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::value::ObjectId;

/// One of the two versions of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    /// Before the transformation.
    Source,
    /// After it.
    Target,
}

/// A thing for each side.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Both<T> {
    pub source: T,
    pub target: T,
}

impl<T> Both<T> {
    pub fn on(&self, side: Side) -> &T {
        match side {
            Side::Source => &self.source,
            Side::Target => &self.target,
        }
    }
}

pub(crate) struct Pair<'a> {
    pub modules: Both<&'a Module>,
    /// Every global of either module. A position here is what [`ObjectId::Global`] holds.
    pub globals: Vec<Both<Option<GlobalId>>>,
    numbers: Both<Vec<u32>>,
    /// How each side's code and data mention each of its globals, by its index.
    mentions: Both<Vec<Mentions>>,
}

#[derive(Clone, Copy, Default)]
struct Mentions {
    is_stored_to: bool,
    /// Whether what it holds can reach anything.
    is_observed: bool,
}

impl<'a> Pair<'a> {
    pub fn new(source: &'a Module, target: &'a Module) -> Pair<'a> {
        let mut globals: Vec<Both<Option<GlobalId>>> = Vec::new();
        let mut numbers = Both { source: vec![0; source.globals.count()], target: vec![0; target.globals.count()] };
        let mut by_name = FxHashMap::default();
        for (id, name) in names(source) {
            by_name.insert(name, globals.len());
            numbers.source[id.index()] = globals.len() as u32;
            globals.push(Both { source: Some(id), target: None });
        }
        for (id, name) in names(target) {
            let number = by_name.get(&name).copied().unwrap_or(globals.len());
            if number == globals.len() {
                globals.push(Both::default());
            }
            globals[number].target = Some(id);
            numbers.target[id.index()] = number as u32;
        }
        let mentions = Both { source: mentions(source), target: mentions(target) };
        Pair { modules: Both { source, target }, globals, numbers, mentions }
    }

    pub fn object(&self, side: Side, id: GlobalId) -> ObjectId {
        ObjectId::Global(self.numbers.on(side)[id.index()])
    }

    pub fn global(&self, side: Side, number: u32) -> Option<&'a Global> {
        let id = (*self.globals[number as usize].on(side))?;
        Some(&self.modules.on(side).globals[id])
    }

    /// The global as `side` has it, or else as the other side does.
    pub fn nearest(&self, side: Side, number: u32) -> (&'a Module, &'a Global) {
        for side in [side, Side::Source, Side::Target] {
            if let Some(global) = self.global(side, number) {
                return (self.modules.on(side), global);
            }
        }
        unreachable!("every number belongs to a global of one side");
    }

    /// The name as it is printed, with its `@`.
    pub fn name(&self, number: u32) -> String {
        let (module, global) = self.nearest(Side::Source, number);
        Printer::new(module).value(Value::Const(global.address)).take_string()
    }

    /// Whether a pass that saw all uses of this global could have changed what it holds or where it is.
    pub fn may_have_been_rewritten(&self, number: u32) -> bool {
        let (Some(source), Some(target)) = (self.global(Side::Source, number), self.global(Side::Target, number))
        else {
            let (_, global) = self.nearest(Side::Source, number);
            return global.variable().is_some_and(|variable| !variable.constant);
        };
        match (&source.kind, &target.kind) {
            (GlobalKind::Variable(before), GlobalKind::Variable(after)) => {
                let shape = |side, global: &Global| {
                    let ctx = &self.modules.on(side).ctx;
                    (ctx.size_of(global.value_type), ctx.int_width(global.value_type))
                };
                let mentions =
                    |side| self.globals[number as usize].on(side).map(|id| self.mentions.on(side)[id.index()]);
                let has_lost_idle_stores = source.linkage.is_local()
                    && mentions(Side::Source).is_some_and(|before| before.is_stored_to && !before.is_observed)
                    && mentions(Side::Target).is_some_and(|after| !after.is_stored_to);
                before.constant != after.constant
                    || has_lost_idle_stores
                    || shape(Side::Source, source) != shape(Side::Target, target)
                    || source.linkage != target.linkage
                    || source.is_declaration() != target.is_declaration()
            }
            (before, after) => {
                std::mem::discriminant(before) != std::mem::discriminant(after)
                    || source.is_declaration() != target.is_declaration()
            }
        }
    }

    /// Whether only one side has this global, so that another may stand for it on the other side.
    pub fn is_one_sided(&self, number: u32) -> bool {
        let both = self.globals[number as usize];
        both.source.is_none() || both.target.is_none()
    }
}

fn mentions(module: &Module) -> Vec<Mentions> {
    let mut all = vec![Mentions::default(); module.globals.count()];
    if !module.globals.variables().any(|(_, global)| global.linkage.is_local()) {
        return all;
    }
    let mut note = |constant, is_stored_to: bool, is_observed: bool| {
        module.ctx.walk_constant(constant, |part| {
            if let Some(id) = module.ctx.constant(part).global() {
                all[id.index()].is_stored_to |= is_stored_to;
                all[id.index()].is_observed |= is_observed;
            }
            true
        });
    };
    for (_, global) in module.globals.iter() {
        for constant in global.constants() {
            note(constant, false, true);
        }
        let Some(body) = global.body() else { continue };
        for inst in body.all_insts() {
            for (index, operand) in body.operands(inst).iter().enumerate() {
                let Some(constant) = operand.as_const() else { continue };
                match body[inst].op {
                    Op::Store(access) if index == 1 => note(constant, true, access.volatile),
                    Op::ICmp(_) => {}
                    Op::Load(access) => note(constant, false, access.volatile || !body.is_unused(inst)),
                    Op::Gep(_) | Op::Cast(_) => {
                        note(constant, false, body.users(inst).any(|user| !matches!(body[user].op, Op::ICmp(_))));
                    }
                    _ => note(constant, false, true),
                }
            }
        }
    }
    all
}

/// Each global with its name and, if it has none, its position among those that have none.
fn names(module: &Module) -> Vec<(GlobalId, (&[u8], usize))> {
    let mut unnamed = 0;
    let mut names = Vec::new();
    let variables_first =
        module.globals.variables().chain(module.globals.iter().filter(|(_, it)| it.variable().is_none()));
    for (id, global) in variables_first {
        if global.name().is_empty() {
            unnamed += 1;
            names.push((id, (global.name(), unnamed)));
        } else {
            names.push((id, (global.name(), 0)));
        }
    }
    names
}
