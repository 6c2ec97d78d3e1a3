//! The two modules, and which global of one is which of the other.

use flint_ir::print::Printer;
use flint_ir::{Global, GlobalId, GlobalKind, Module, Value};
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
        Pair { modules: Both { source, target }, globals, numbers }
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
                let sizes = Both {
                    source: self.modules.source.ctx.size_of(source.value_type),
                    target: self.modules.target.ctx.size_of(target.value_type),
                };
                before.constant != after.constant
                    || sizes.source != sizes.target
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
