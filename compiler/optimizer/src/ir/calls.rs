//! Callees, and the attributes of calls, functions and parameters.

use flint_ir::{AttrList, AttrListData, AttrSet, MemoryEffects, MemoryLocation};

use crate::prelude::*;

/// The attributes of a function, or none for another kind of global.
#[inline]
pub(crate) fn attributes_of(module: &Module, id: GlobalId) -> &AttrListData {
    module.ctx.attr_list_data(module.globals[id].function().map_or(AttrList::EMPTY, |function| function.attrs))
}

pub(crate) fn function_has(module: &Module, id: GlobalId, kind: AttrKind) -> bool {
    module.ctx.has_attr(attributes_of(module, id).function, kind)
}

/// Changes the attributes of a function.
pub(crate) fn edit_attributes(module: &mut Module, id: GlobalId, edit: impl FnOnce(&mut Context, &mut AttrListData)) {
    let mut data = attributes_of(module, id).clone();
    edit(&mut module.ctx, &mut data);
    let list = module.ctx.attr_list(data);
    if let Some(function) = module.globals[id].function_mut() {
        function.attrs = list;
    }
}

/// Whether the linker or the loader may put something quite different in place of a global.
pub(crate) fn is_interposable(module: &Module, id: GlobalId) -> bool {
    let global = &module.globals[id];
    let loader_may = || {
        let flag = module.flag("SemanticInterposition").and_then(|flag| module.ctx.md_as_int(flag));
        flag.is_some_and(|flag| !flag.is_zero())
    };
    global.linkage.is_interposable() || (!global.is_dso_local() && loader_may())
}

/// Whether the body of a function is certain to be the one that runs, so that facts may be drawn from it.
pub(crate) fn is_exact_definition(module: &Module, id: GlobalId) -> bool {
    let global = &module.globals[id];
    let replaceable = global.linkage.is_weak_for_linker() || global.linkage == flint_ir::Linkage::AvailableExternally;
    // A coroutine's body is rewritten later, and a call marked `builtin` means the library's function.
    let is_not_as_written = [AttrKind::Naked, AttrKind::PresplitCoroutine, AttrKind::NoBuiltin]
        .iter()
        .any(|&kind| function_has(module, id, kind));
    !global.is_declaration() && !replaceable && !is_not_as_written && !is_interposable(module, id)
}

/// The function that a call names, if it is called with its own type.
#[inline]
pub(crate) fn direct_callee(module: &Module, body: &Body, inst: Inst) -> Option<GlobalId> {
    let (call, id) = (body[inst].op.call()?, module.as_global(body.callee(inst)?)?);
    let global = &module.globals[id];
    (global.function().is_some() && global.value_type == call.ty).then_some(id)
}

impl Func<'_> {
    #[inline]
    pub(crate) fn direct_callee(&self, inst: Inst) -> Option<GlobalId> {
        direct_callee(self.module, self, inst)
    }

    #[inline]
    pub(crate) fn intrinsic(&self, inst: Inst) -> Option<Intrinsic> {
        self.module.as_intrinsic(self.callee(inst)?)
    }

    pub(crate) fn is_lifetime_marker(&self, inst: Inst) -> bool {
        matches!(self.intrinsic(inst), Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd))
    }

    /// Whether an `alloca` has a lifetime marker of this kind.
    pub(crate) fn has_marker(&self, alloca: Inst, kind: Intrinsic) -> bool {
        self.users(alloca).any(|user| self.intrinsic(user) == Some(kind))
    }

    #[inline]
    pub(crate) fn is_must_tail(&self, inst: Inst) -> bool {
        self[inst].op.call().is_some_and(|call| call.tail == Some(flint_ir::TailKind::MustTail))
    }

    /// The attribute lists that hold for a call: its own, then its callee's.
    pub(crate) fn call_attributes(&self, inst: Inst) -> impl Iterator<Item = &AttrListData> {
        let own = self[inst].op.call().map(|call| self.ctx().attr_list_data(call.attrs));
        own.into_iter().chain(self.direct_callee(inst).map(|id| attributes_of(self.module, id)))
    }

    fn call_attribute(&self, inst: Inst, kind: AttrKind, set: impl Fn(&AttrListData) -> AttrSet) -> Option<&Attribute> {
        let own = self.ctx().attr_list_data(self[inst].op.call()?.attrs);
        if let Some(attribute) = self.ctx().attr(set(own), kind) {
            return Some(attribute);
        }
        self.ctx().attr(set(attributes_of(self.module, self.direct_callee(inst)?)), kind)
    }

    #[inline]
    pub(crate) fn call_has(&self, inst: Inst, kind: AttrKind) -> bool {
        self[inst].op.call().is_some()
            && self.function_attributes(inst).iter().any(|&set| self.ctx().has_attr(set, kind))
    }

    /// The function attributes of a call, and those of its callee.
    fn function_attributes(&self, inst: Inst) -> [AttrSet; 2] {
        let own = self[inst].op.call().map_or(AttrSet::EMPTY, |call| self.ctx().attr_list_data(call.attrs).function);
        [own, self.direct_callee(inst).map_or(AttrSet::EMPTY, |id| attributes_of(self.module, id).function)]
    }

    /// The number in a function attribute of a call.
    pub(crate) fn call_number(&self, inst: Inst, kind: AttrKind) -> Option<u64> {
        self.call_attribute(inst, kind, |data| data.function).and_then(number)
    }

    pub(crate) fn param_attribute(&self, call: Inst, index: usize, kind: AttrKind) -> Option<&Attribute> {
        self.call_attribute(call, kind, |data| data.param(index))
    }

    pub(crate) fn param_has(&self, call: Inst, index: usize, kind: AttrKind) -> bool {
        self.param_attribute(call, index, kind).is_some()
    }

    /// The alignment that a call promises for an argument.
    pub(crate) fn param_align(&self, call: Inst, index: usize) -> Align {
        self.param_attribute(call, index, AttrKind::Align).and_then(number).and_then(Align::new).unwrap_or(Align::ONE)
    }

    /// An attribute of a parameter of this function, or of the result of a call.
    #[inline]
    pub(crate) fn value_attribute(&self, value: Value, kind: AttrKind) -> Option<&Attribute> {
        match value {
            Value::Arg(index) => self.ctx().attr(attributes_of(self.module, self.id).param(index as usize), kind),
            Value::Inst(inst) if self[inst].op.call().is_some() => self.call_attribute(inst, kind, |data| data.ret),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn value_has(&self, value: Value, kind: AttrKind) -> bool {
        self.value_attribute(value, kind).is_some()
    }

    /// The number in an attribute of a value, or in the matching metadata of a load.
    pub(crate) fn value_number(&self, value: Value, kind: AttrKind, metadata: MdKind) -> Option<u64> {
        let from_metadata = || {
            let node = self.attachment(value.as_inst()?, metadata)?;
            self.ctx().md_as_int(self.ctx().md_operand(node, 0)?)?.to_u64()
        };
        self.value_attribute(value, kind).and_then(number).or_else(from_metadata)
    }

    /// Whether this function has an attribute.
    pub(crate) fn is_marked(&self, kind: AttrKind) -> bool {
        function_has(self.module, self.id, kind)
    }

    /// Whether an object can lie at the null address of this pointer's address space.
    pub(crate) fn null_is_valid(&self, pointer: Value) -> bool {
        self.ctx().address_space(self.ty(pointer)) != Some(0) || self.is_marked(AttrKind::NullPointerIsValid)
    }

    /// The argument that a call is known to return.
    pub(crate) fn returned_argument(&self, call: Inst) -> Option<Value> {
        let args = self.call_args(call);
        let is_returned = |&set: &AttrSet| self.ctx().has_attr(set, AttrKind::Returned);
        let index =
            self.call_attributes(call).find_map(|data| data.params.iter().take(args.len()).position(is_returned))?;
        (self.ty(args[index]) == self[call].ty).then_some(args[index])
    }

    /// Whether this function calls something like `setjmp`, so that any later call may come back to that place.
    pub(crate) fn has_second_return(&self) -> bool {
        *self.has_second_return.get_or_init(|| self.all_insts().any(|inst| self.call_has(inst, AttrKind::ReturnsTwice)))
    }

    /// What a call may do to memory.
    pub(crate) fn call_effects(&self, inst: Inst) -> MemoryEffects {
        let declared = self.declared_effects(inst);
        // The copy of a `byval` argument is made by the call, whatever the callee says of itself.
        let reads_arguments = declared.at(MemoryLocation::Arguments).contains(ModRef::READ);
        if !reads_arguments && (0..self.call_args(inst).len()).any(|at| self.param_has(inst, at, AttrKind::ByVal)) {
            return declared.union(MemoryEffects::only(MemoryLocation::Arguments, ModRef::READ));
        }
        declared
    }

    fn declared_effects(&self, inst: Inst) -> MemoryEffects {
        let Some(call) = self[inst].op.call() else { return MemoryEffects::NONE };
        let sets = self.function_attributes(inst);
        if sets.iter().any(|&set| self.ctx().has_attr(set, AttrKind::ReturnsTwice)) {
            // Before its second return, the rest of the function has run.
            return MemoryEffects::ANY;
        }
        let [own, mut effects] = sets.map(|set| self.ctx().attr_memory(set));
        if call.bundles != flint_ir::Bundles::NONE && self.intrinsic(inst) != Some(Intrinsic::Assume) {
            for &(tag, _) in self.ctx().bundle_tags(call.bundles) {
                effects = effects.union(MemoryEffects::everywhere(match self.ctx().text(tag) {
                    b"ptrauth" | b"kcfi" | b"convergencectrl" => ModRef::empty(),
                    b"deopt" | b"funclet" => ModRef::READ,
                    _ => ModRef::all(),
                }));
            }
        }
        own.intersect(effects)
    }

    /// What a call may do through one pointer argument, as far as the attributes of that argument say.
    pub(crate) fn param_effects(&self, call: Inst, index: usize) -> ModRef {
        let has = |kind| self.param_has(call, index, kind);
        if has(AttrKind::ByVal) || has(AttrKind::ReadOnly) {
            ModRef::READ
        } else if has(AttrKind::ReadNone) {
            ModRef::empty()
        } else if has(AttrKind::WriteOnly) {
            ModRef::WRITE
        } else {
            ModRef::all()
        }
    }

    /// Whether a callee may keep a pointer argument, in a way that lets it be used after the call.
    pub(crate) fn may_capture(&self, call: Inst, index: usize) -> bool {
        let provenance = u64::from(flint_ir::Captures::PROVENANCE.bits());
        let captures = self.param_attribute(call, index, AttrKind::Captures).and_then(number);
        !self.param_has(call, index, AttrKind::ByVal)
            && captures.is_none_or(|bits| (bits | bits >> 4) & provenance != 0)
    }

    /// Whether an operand of a call is in its `"deopt"` bundle, which the call may read through and does not keep.
    pub(crate) fn is_deopt_state(&self, used: flint_ir::Use) -> bool {
        let mut start = 1 + self.call_args(used.user).len();
        for (tag, inputs) in self.bundles(self.ctx(), used.user) {
            if (start..start + inputs.len()).contains(&used.index) {
                return tag == b"deopt";
            }
            start += inputs.len();
        }
        false
    }

    /// Changes the attributes at a call site.
    pub(crate) fn edit_call_attributes(&mut self, inst: Inst, edit: impl FnOnce(&mut Context, &mut AttrListData)) {
        let Some(call) = self.body[inst].op.call_mut() else { return };
        let mut data = self.module.ctx.attr_list_data(call.attrs).clone();
        edit(&mut self.module.ctx, &mut data);
        call.attrs = self.module.ctx.attr_list(data);
    }

    pub(crate) fn mark_nounwind(&mut self, call: Inst) {
        self.edit_call_attributes(call, |ctx, data| {
            data.function = ctx.with_attr(data.function, Attribute::Flag(AttrKind::NoUnwind));
        });
    }

    pub(crate) fn set_param_align(&mut self, call: Inst, index: usize, align: Align) {
        self.edit_call_attributes(call, |ctx, data| {
            *data.param_mut(index) = ctx.with_attr(data.param(index), Attribute::Int(AttrKind::Align, align.bytes()));
        });
    }

    /// The parts of a call to `memcpy`, `memmove` or `memset`.
    pub(crate) fn as_block_write(&self, inst: Inst) -> Option<BlockWrite> {
        use Intrinsic::{Memcpy, MemcpyInline, Memmove, Memset, MemsetInline};
        let copies = match self.intrinsic(inst)? {
            Memcpy | MemcpyInline | Memmove => true,
            Memset | MemsetInline => false,
            _ => return None,
        };
        let &[target, source, length, volatile] = self.call_args(inst) else { return None };
        let size = self.int(length).and_then(|length| length.to_u64());
        Some(BlockWrite { target, source, copies, length, size, volatile: !self.is_zero(volatile) })
    }
}

/// A call that copies or fills a block of memory.
#[derive(Clone, Copy)]
pub(crate) struct BlockWrite {
    pub(crate) target: Value,
    /// The pointer to copy from, or the byte to fill with.
    pub(crate) source: Value,
    pub(crate) copies: bool,
    pub(crate) length: Value,
    /// The length, if it is constant.
    pub(crate) size: Option<u64>,
    pub(crate) volatile: bool,
}

fn number(attribute: &Attribute) -> Option<u64> {
    if let Attribute::Int(_, number) = *attribute { Some(number) } else { None }
}
