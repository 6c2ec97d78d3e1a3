//! Decides what a call is: an intrinsic, a library function, a definition to run, a quiet call or an event.

use flint_ir::{
    AttrKind, AttrListData, AttrSet, Body, ConstantKind, Context, Flags, GlobalId, Inst, MdKind, MemoryEffects, ModRef,
    Type, Value,
};

use super::access::Use;
use super::operations::Typed;
use super::promises::allowed_through;
use super::{Frame, Machine};
use crate::memory::{Fill, Life, Storage};
use crate::stop::{Doubt, Step, Stop};
use crate::trace::Action;
use crate::value::{Lane, Lanes, ObjectId, Pointer};
use crate::world::hash;

/// A call with its arguments evaluated.
pub(super) struct CallSite<'a> {
    ctx: &'a Context,
    pub body: &'a Body,
    pub inst: Inst,
    pub arguments: Vec<Typed>,
    /// The inputs of its operand bundles, by tag.
    pub bundles: Vec<(&'a [u8], Vec<Typed>)>,
    pub ty: Type,
    pub flags: Flags,
    /// The attributes at the call, and those of the callee if it is known.
    attrs: [&'a AttrListData; 2],
}

impl CallSite<'_> {
    pub fn lane(&self, position: usize) -> &Lane {
        &self.arguments[position].0[0]
    }

    pub fn has(&self, kind: AttrKind) -> bool {
        self.attrs.iter().any(|attrs| self.ctx.has_attr(attrs.function, kind))
    }

    pub fn function_int(&self, kind: AttrKind) -> Option<u64> {
        self.attrs.iter().find_map(|attrs| self.ctx.attr_int(attrs.function, kind))
    }

    pub fn result_has(&self, kind: AttrKind) -> bool {
        self.attrs.iter().any(|attrs| self.ctx.has_attr(attrs.ret, kind))
    }

    pub fn param_sets(&self, position: usize) -> [AttrSet; 2] {
        self.attrs.map(|attrs| attrs.param(position))
    }

    pub fn param_has(&self, position: usize, kind: AttrKind) -> bool {
        self.param_sets(position).iter().any(|&set| self.ctx.has_attr(set, kind))
    }

    pub fn param_with(&self, kind: AttrKind) -> Option<usize> {
        (0..self.arguments.len()).find(|&position| self.param_has(position, kind))
    }

    pub fn param_align(&self, position: usize) -> u64 {
        self.ctx.attr_int(self.attrs[0].param(position), AttrKind::Align).unwrap_or(1)
    }

    pub fn by_value_type(&self, position: usize) -> Option<Type> {
        self.param_sets(position).iter().find_map(|&set| self.ctx.attr_type(set, AttrKind::ByVal))
    }

    /// Whether the callee might keep the pointer, or anything about it.
    pub fn may_capture(&self, position: usize) -> bool {
        self.param_sets(position).iter().all(|&set| self.ctx.attr_int(set, AttrKind::Captures).is_none())
    }

    pub fn allowed_through(&self, position: usize) -> ModRef {
        let [at_call, declared] = self.param_sets(position).map(|set| allowed_through(self.ctx, set));
        at_call & declared
    }

    pub fn effects(&self) -> MemoryEffects {
        let [at_call, declared] = self.attrs.map(|attrs| self.ctx.attr_memory(attrs.function));
        at_call.intersect(declared)
    }

    pub fn is_asm_with_side_effects(&self) -> bool {
        let callee = self.body.callee(self.inst).and_then(Value::as_const);
        callee
            .is_some_and(|callee| matches!(self.ctx.constant(callee), ConstantKind::InlineAsm(asm) if asm.side_effects))
    }

    /// Whether metadata keeps the call away from some memory. A callee that touches none is sure to obey it.
    pub fn is_fenced_off(&self) -> bool {
        [MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS]
            .iter()
            .any(|&kind| self.body.attachment(self.inst, kind).is_some())
    }

    /// The text of a `metadata` argument.
    pub fn metadata_text(&self, position: usize) -> Option<&[u8]> {
        self.ctx.md_as_string(self.body.as_metadata(*self.body.call_args(self.inst).get(position)?)?)
    }
}

impl<'a> Machine<'a, '_> {
    pub(super) fn call(&mut self, frame: &mut Frame<'a>, inst: Inst) -> Step<Lanes> {
        let (body, ctx) = (frame.body, self.ctx);
        let call = body[inst].op.call().expect("it is a call");
        let callee = body.callee(inst).expect("it is a call");
        let (action, function) = self.callee(frame, callee)?;
        let declared = function.map(|id| &self.module.globals[id]);
        let is_as_declared = declared.is_some_and(|global| global.value_type == call.ty);
        let declared_attrs = match declared.and_then(|global| global.function()) {
            Some(function) if is_as_declared => function.attrs,
            _ => flint_ir::AttrList::EMPTY,
        };
        let attrs = [ctx.attr_list_data(call.attrs), ctx.attr_list_data(declared_attrs)];
        let (ty, flags) = (body[inst].ty, body[inst].flags);
        let mut site = CallSite { ctx, body, inst, arguments: Vec::new(), bundles: Vec::new(), ty, flags, attrs };
        let is_intrinsic = declared.is_some_and(|global| global.intrinsic().is_some());
        for (position, &value) in body.call_args(inst).iter().enumerate() {
            let (mut lanes, ty) = (self.operand(frame, value)?, body.type_of(ctx, value));
            for set in site.param_sets(position) {
                self.keep_promises(&mut lanes, ty, set)?;
            }
            site.arguments.push((lanes, ty));
        }
        for (tag, inputs) in body.bundles(ctx, inst) {
            let mut values = if tag == b"deopt" { self.callers_state.clone() } else { Vec::new() };
            self.spend(values.len() / 4)?;
            for &value in inputs {
                values.push((self.operand(frame, value)?, body.type_of(ctx, value)));
            }
            site.bundles.push((tag, values));
        }
        if declared.is_some() && !is_as_declared {
            self.doubt(Doubt::Other("a call of a function as another type"));
        }
        if let Some(global) = declared
            && !is_intrinsic
            && global.function().is_some_and(|function| function.conv != call.conv)
        {
            if !global.is_declaration() {
                return Err(Stop::Undefined("a call with the wrong calling convention"));
            }
            self.doubt(Doubt::Other("a call with another calling convention"));
        }
        let outcome = self.dispatch(frame, &site, action, function.filter(|_| is_as_declared));
        if !matches!(outcome, Err(Stop::Differs(_) | Stop::Undefined(_))) {
            self.site.function = frame.function;
            self.site.inst = inst;
        }
        let mut result = match outcome {
            Ok(_) if site.has(AttrKind::NoReturn) => return Err(Stop::Undefined("a return from a noreturn call")),
            Err(Stop::Unwinding) if site.has(AttrKind::NoUnwind) => {
                return Err(Stop::Undefined("unwinding under nounwind"));
            }
            Err(Stop::Halted) if site.has(AttrKind::WillReturn) => {
                return Err(Stop::Undefined("no return under willreturn"));
            }
            outcome => outcome?,
        };
        if !is_intrinsic {
            self.apply_fast_math(&mut result, ty, flags)?;
        }
        self.keep_metadata_promises(body, inst, &mut result)?;
        for attrs in site.attrs {
            self.keep_promises(&mut result, ty, attrs.ret)?;
        }
        Ok(result)
    }

    /// What is called, and which function of the module that is.
    fn callee(&mut self, frame: &Frame<'a>, callee: Value) -> Step<(Action, Option<GlobalId>)> {
        if let Some(ConstantKind::InlineAsm(asm)) = callee.as_const().map(|constant| self.ctx.constant(constant)) {
            return Ok((Action::Named(hash((&asm.template, &asm.constraints))), None));
        }
        if let Some(id) = self.module.as_global(callee)
            && self.module.globals[id].has_reserved_name()
        {
            let global = &self.module.globals[id];
            let name = global.intrinsic().map_or(global.name(), |intrinsic| intrinsic.name().as_bytes());
            return Ok((Action::Named(hash(name)), Some(id)));
        }
        let address = self.operand(frame, callee)?.swap_remove(0);
        let pointer = self.resolve(&address, frame.body.type_of(self.ctx, callee), false)?;
        let function = match pointer.object {
            ObjectId::Global(number) if pointer.offset == 0 => *self.pair.globals[number as usize].on(self.side),
            _ => None,
        };
        let address = Lane::Pointer(Pointer { origin: crate::value::Origin::Other, ..pointer });
        Ok((Action::Call(address), function.filter(|&id| self.module.globals[id].function().is_some())))
    }

    fn dispatch(
        &mut self,
        frame: &mut Frame<'a>,
        site: &CallSite<'a>,
        action: Action,
        function: Option<GlobalId>,
    ) -> Step<Lanes> {
        let Some(id) = function else { return self.unknown_call(site, action) };
        let global = &self.module.globals[id];
        if let Some(intrinsic) = global.intrinsic()
            && let Some(result) = self.intrinsic(frame, site, intrinsic)?
        {
            return Ok(result);
        }
        let name = String::from_utf8_lossy(global.name());
        let is_builtin = !global.linkage.is_local() && (!site.has(AttrKind::NoBuiltin) || site.has(AttrKind::Builtin));
        if global.has_reserved_name() || is_builtin && super::library::is_library_function(&name) {
            if global.is_declaration()
                && let Some(result) = self.library_call(site, &name)?
            {
                return Ok(result);
            }
            self.doubt(Doubt::KnownCallee(name.into()));
        }
        if !self.is_source() && !global.has_reserved_name() && global.is_declaration() && self.is_new_global(id) {
            self.doubt(Doubt::KnownCallee(String::from_utf8_lossy(global.name()).into()));
        }
        // The linker may put another function in the place of one that is interposable, unless it must be inlined.
        if global.is_declaration() || global.linkage.is_interposable() && !site.has(AttrKind::AlwaysInline) {
            return self.unknown_call(site, action);
        }
        self.call_definition(site, id)
    }

    /// Whether the pass declared this function itself, and so knows what it does.
    fn is_new_global(&self, id: GlobalId) -> bool {
        matches!(self.pair.object(self.side, id), ObjectId::Global(number) if self.pair.is_one_sided(number))
    }

    fn call_definition(&mut self, site: &CallSite<'a>, id: GlobalId) -> Step<Lanes> {
        let mut arguments: Vec<Lanes> = site.arguments.iter().map(|(lanes, _)| lanes.clone()).collect();
        let mut copies = Vec::new();
        for (position, (lanes, pointer_type)) in site.arguments.iter().enumerate() {
            if let Some(ty) = site.by_value_type(position) {
                let size = self.shapes.size(ty);
                let reading = Use::plain(size, site.param_align(position), ModRef::READ);
                let original = self.locate(&lanes[0], *pointer_type, reading)?;
                let bytes = self.read(original, size)?;
                let align = site.param_sets(position).map(|set| self.ctx.attr_int(set, AttrKind::Align).unwrap_or(1));
                let align = align[0].max(align[1]).max(self.ctx.preferred_align_of(ty).bytes());
                let copy =
                    Pointer::to(self.allocate(Storage::Stack, b"", size, align, Fill::Undef), original.width.into());
                self.write(copy, &bytes)?;
                copies.push(copy.object);
                arguments[position][0] = Lane::Pointer(copy);
            } else if site.param_has(position, AttrKind::NoAlias) && self.may_break_noalias(site, position) {
                self.doubt(Doubt::Other("noalias on the parameter of a callee"));
            }
        }
        if [MdKind::ALIAS_SCOPE, MdKind::NOALIAS].iter().any(|&kind| site.body.attachment(site.inst, kind).is_some()) {
            self.doubt(Doubt::Other("alias scopes on a call of a defined function"));
        }
        // What the call promises of the callee's use of memory binds it as much as its own attributes do.
        self.enter_limits(site.attrs[0], &arguments);
        let state = site.bundles.iter().find(|(tag, _)| *tag == b"deopt").map(|(_, state)| state.clone());
        if state.is_none() && !self.callers_state.is_empty() {
            self.doubt(Doubt::Other("a call without deopt state inside one with it"));
        }
        let outer_state = std::mem::replace(&mut self.callers_state, state.unwrap_or_default());
        let outcome = self.run_function(id, arguments);
        self.callers_state = outer_state;
        self.limits.pop();
        for copy in copies {
            self.object(copy).life = Life::Freed;
        }
        outcome
    }

    /// Whether the callee might reach what a `noalias` argument points to in some other way.
    fn may_break_noalias(&mut self, site: &CallSite<'a>, position: usize) -> bool {
        let &Lane::Pointer(pointer) = site.lane(position) else { return false };
        let is_same_object = |lane: &Lane| matches!(lane, Lane::Pointer(other) if other.object == pointer.object);
        let mentions = site.arguments.iter().flat_map(|(lanes, _)| lanes).filter(|lane| is_same_object(lane)).count();
        mentions > 1 || matches!(pointer.object, ObjectId::Global(_) | ObjectId::Public(0))
    }
}
