//! How facts pass from one function to another.

use super::lattice::Fact;
use crate::ir::calls::{attributes_of, function_has, is_exact_definition};
use crate::passes::module::references::References;
use crate::prelude::*;

/// How many times the range in a channel may grow.
const PATIENCE: u8 = 10;
/// A struct with more fields is not followed.
const MAX_FIELDS: usize = 16;

/// A field of a struct, or `None` for the whole of any other value.
pub(super) type Part = Option<u32>;

/// The parts of a value of this type that have facts of their own.
pub(super) fn parts_of(ctx: &Context, ty: Type) -> impl Iterator<Item = Part> + use<> {
    let fields = ctx.fields(ty).map(<[Type]>::len).filter(|count| (1..=MAX_FIELDS).contains(count));
    (0..fields.unwrap_or(1) as u32).map(move |index| fields.map(|_| index))
}

pub(super) fn type_of_part(ctx: &Context, ty: Type, part: Part) -> Type {
    part.and_then(|index| ctx.element_type(ty, index.into())).unwrap_or(ty)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Channel {
    Parameter(GlobalId, u32, Part),
    Result(GlobalId, Part),
    Variable(GlobalId),
}

/// The facts of the channels that are tracked. All others can hold anything.
#[derive(Default)]
pub(super) struct Channels {
    pub(super) facts: FxHashMap<Channel, Fact>,
    /// The functions whose every call can be seen, each with whether one has been reached.
    pub(super) private: FxHashMap<GlobalId, bool>,
    readers: FxHashMap<Channel, FxHashSet<(GlobalId, Inst)>>,
    /// Functions to go on with, and from where.
    pub(super) awakened: Vec<(GlobalId, Cause)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Called,
    Parameter(u32),
    /// What this instruction reads has changed.
    Reader(Inst),
}

impl Channels {
    /// The channels whose every writer can be seen.
    pub(super) fn open(module: &Module) -> Channels {
        let (references, mut channels) = (References::new(module), Channels::default());
        for (id, global) in module.globals.iter() {
            let usage = references.usage(id);
            if let Some(variable) = global.variable() {
                let is_simple =
                    global.linkage.is_local() && usage.is_only_accessed_whole() && !variable.externally_initialized;
                if let Some(initial) =
                    variable.initializer.filter(|_| is_simple && !module.ctx.is_aggregate(global.value_type))
                {
                    channels.facts.insert(Channel::Variable(id), Fact::Constant(initial));
                }
            } else if global.body().is_some()
                && is_exact_definition(module, id)
                && !function_has(module, id, AttrKind::OptNone)
            {
                channels.open_function(module, id, global.linkage.is_local() && usage.is_only_called());
            }
        }
        channels
    }

    fn open_function(&mut self, module: &Module, id: GlobalId, is_private: bool) {
        let (result, parameters, _) = module.ctx.signature(module.globals[id].value_type);
        if result != Type::VOID {
            self.facts.extend(parts_of(&module.ctx, result).map(|part| (Channel::Result(id, part), Fact::Unreached)));
        }
        if !is_private {
            return;
        }
        self.private.insert(id, false);
        for (index, &ty) in (0..).zip(parameters) {
            let attributes = attributes_of(module, id).param(index as usize);
            let copies = [AttrKind::ByVal, AttrKind::InAlloca, AttrKind::Preallocated];
            if !copies.iter().any(|&kind| module.ctx.has_attr(attributes, kind)) {
                self.facts.extend(
                    parts_of(&module.ctx, ty).map(|part| (Channel::Parameter(id, index, part), Fact::Unreached)),
                );
            }
        }
    }

    pub(super) fn read(&mut self, channel: Channel, reader: (GlobalId, Inst)) -> Option<Fact> {
        let fact = *self.facts.get(&channel)?;
        self.readers.entry(channel).or_default().insert(reader);
        Some(fact.as_used())
    }

    pub(super) fn write(&mut self, channel: Channel, fact: Fact, f: &Func) {
        if !self.facts.get_mut(&channel).is_some_and(|known| known.absorb(fact, PATIENCE, f)) {
            return;
        }
        if let Channel::Parameter(function, index, _) = channel {
            self.awakened.push((function, Cause::Parameter(index)));
        } else if let Some(readers) = self.readers.get(&channel) {
            self.awakened.extend(readers.iter().map(|&(function, inst)| (function, Cause::Reader(inst))));
        }
    }

    /// Notes a call, and says whether the callee's parameters are tracked.
    pub(super) fn call(&mut self, callee: GlobalId) -> bool {
        let Some(is_called) = self.private.get_mut(&callee) else { return false };
        if !std::mem::replace(is_called, true) {
            self.awakened.push((callee, Cause::Called));
        }
        true
    }
}
