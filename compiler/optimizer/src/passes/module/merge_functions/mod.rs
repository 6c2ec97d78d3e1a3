//! `mergefunc`: keeps one body for functions that are the same. The others go, or become a call or an alias of it.

mod tokens;

use flint_ir::{AttrListData, CallConv, GlobalKind, Linkage, TailKind, UnnamedAddr};

use self::tokens::tokens;
use super::references::{References, pinned_globals};
use crate::ir::calls::{attributes_of, direct_callee, is_interposable};
use crate::pass::ModulePass;
use crate::prelude::*;

const MERGED: Stat = Stat("mergefunc", "Number of functions merged");
/// A merge can make equal the callers of the merged functions.
const MAX_ROUNDS: usize = 4;
/// A body this short is no larger than a call of another.
const THUNK_SIZE: usize = 2;

/// The options of `mergefunc`.
#[derive(Default)]
pub(crate) struct Options {
    /// Whether a function whose address need not differ becomes an alias.
    uses_aliases: bool,
}

impl Tunable for Options {
    fn set(&mut self, parameter: Parameter) -> Option<()> {
        match parameter.name {
            "use-aliases" => self.uses_aliases = parameter.switch()?,
            _ => return None,
        }
        Some(())
    }
}

impl ModulePass for Options {
    fn run(&self, module: &mut Module, session: &mut Session) {
        let mut round = Round {
            options: self,
            pinned: pinned_globals(module),
            references: References::new(module),
            stand_ins: FxHashSet::default(),
            addresses: FxHashMap::default(),
            callees: FxHashMap::default(),
        };
        for _ in 0..MAX_ROUNDS {
            for members in round.classes(module, session) {
                round.merge(module, session, members);
            }
            if !round.redirect(module) {
                return;
            }
            round.references = References::new(module);
        }
    }
}

struct Round<'a> {
    options: &'a Options,
    pinned: FxHashSet<GlobalId>,
    references: References,
    /// The thunks that were made, which are as small as they can be.
    stand_ins: FxHashSet<GlobalId>,
    /// The addresses of the functions that are gone, each with what takes its place.
    addresses: FxHashMap<Constant, Constant>,
    /// The functions that stay, but whose callers go straight to another.
    callees: FxHashMap<GlobalId, GlobalId>,
}

impl Round<'_> {
    fn classes(&self, module: &Module, session: &Session) -> Vec<Vec<GlobalId>> {
        let (mut classes, mut class_of) = (Vec::<Vec<GlobalId>>::new(), FxHashMap::default());
        for id in module.globals.ids().filter(|id| !self.stand_ins.contains(id)) {
            let Some(tokens) = tokens(module, session, id) else { continue };
            let class = *class_of.entry(tokens).or_insert(classes.len());
            if class == classes.len() {
                classes.push(Vec::new());
            }
            classes[class].push(id);
        }
        classes.retain(|members| members.len() > 1);
        classes
    }

    fn merge(&mut self, module: &mut Module, session: &mut Session, mut members: Vec<GlobalId>) {
        let can_be_thunk = is_worth_a_thunk(module, members[0]);
        let is_final = |&id: &GlobalId| {
            let global = &module.globals[id];
            !global.linkage.is_weak_for_linker() && global.comdat.is_none() && !is_interposable(module, id)
        };
        // Choosing by name makes two modules agree, so that linking them cannot give a circle of thunks.
        let rank = |&id: &GlobalId| (module.globals[id].linkage.is_local(), module.globals[id].name());
        let kept = match members.iter().copied().filter(is_final).min_by_key(rank) {
            Some(kept) => kept,
            None if can_be_thunk || members.iter().all(|&id| self.can_be_alias(module, id)) => {
                if rank(&members[0]) < rank(&members[1]) {
                    members.swap(0, 1);
                }
                private_copy(module, session, members[1])
            }
            None => return,
        };
        for id in members.into_iter().filter(|&id| id != kept) {
            if self.can_vanish(module, id) {
                self.addresses.insert(module.globals[id].address, module.globals[kept].address);
                module.globals[kept].align = module.globals[kept].align.max(module.globals[id].align);
                module.globals.remove(id);
                session.count(MERGED);
                continue;
            }
            if !is_interposable(module, id) {
                self.callees.insert(id, kept);
            }
            if self.can_be_alias(module, id) {
                make_alias(module, id, kept);
            } else if can_be_thunk {
                make_thunk(module, session, id, kept);
            } else {
                continue;
            }
            self.stand_ins.insert(id);
            module.globals.move_to_end(id);
            session.count(MERGED);
        }
    }

    fn can_vanish(&self, module: &Module, id: GlobalId) -> bool {
        let global = &module.globals[id];
        let is_anonymous =
            global.unnamed_addr == Some(UnnamedAddr::Global) || self.references.usage(id).is_only_called();
        // Other members of a comdat would stay, and the linker might take them without this one.
        global.linkage.is_discardable()
            && is_anonymous
            && global.comdat.is_none()
            && !is_interposable(module, id)
            && !self.pinned.contains(&id)
    }

    fn can_be_alias(&self, module: &Module, id: GlobalId) -> bool {
        let global = &module.globals[id];
        self.options.uses_aliases && global.unnamed_addr == Some(UnnamedAddr::Global) && global.comdat.is_none()
    }

    /// Makes the uses follow what was merged, and says whether any changed.
    fn redirect(&mut self, module: &mut Module) -> bool {
        let mut calls = Vec::new();
        for (id, body) in module.globals.bodies().filter(|_| !self.callees.is_empty()) {
            for call in body.all_insts() {
                let target = direct_callee(module, body, call).and_then(|callee| self.callees.get(&callee));
                calls.extend(target.map(|&target| (id, call, module.globals[target].address)));
            }
        }
        for &(id, call, target) in &calls {
            module.globals[id].body_mut().expect("a call is in a body").set_operand(call, 0, target.into());
        }
        self.callees.clear();
        let addresses = std::mem::take(&mut self.addresses);
        module.replace_constants(&addresses);
        !calls.is_empty() || !addresses.is_empty()
    }
}

fn is_worth_a_thunk(module: &Module, id: GlobalId) -> bool {
    let is_tied =
        |&set| [AttrKind::InAlloca, AttrKind::Preallocated].iter().any(|&kind| module.ctx.has_attr(set, kind));
    let global = &module.globals[id];
    !module.ctx.signature(global.value_type).2
        && !attributes_of(module, id).params.iter().any(is_tied)
        && global
            .function()
            .is_some_and(|function| [CallConv::C, CallConv::FAST, CallConv::COLD].contains(&function.conv))
        && global.body().is_some_and(|body| body.all_insts().nth(THUNK_SIZE).is_some())
}

/// A home for the body of functions that the linker may each replace.
fn private_copy(module: &mut Module, session: &mut Session, id: GlobalId) -> GlobalId {
    let model = module.globals[id].clone();
    let space = module.ctx.address_space(module.ctx.constant_type(model.address)).expect("an address is a pointer");
    let new = module.add_global(b"", model.value_type, space, model.kind.clone());
    module.globals.swap_places(id, new);
    let global = &mut module.globals[new];
    (global.linkage, global.section, global.align) = (Linkage::Private, model.section, model.align);
    (global.unnamed_addr, global.attachments) = (model.unnamed_addr, model.attachments);
    // Its calls to itself are to stay in it, and not to go through a member that may vanish or be replaced.
    if !is_interposable(module, id) {
        Func::open(module, session, new, |f| {
            for call in f.all_insts().filter(|&inst| f.callee(inst) == Some(model.address.into())).collect::<Vec<_>>() {
                f.body.set_operand(call, 0, f.module.globals[new].address.into());
            }
        });
    }
    new
}

fn make_alias(module: &mut Module, id: GlobalId, target: GlobalId) {
    module.globals[target].align = module.globals[target].align.max(module.globals[id].align);
    let address = module.globals[target].address;
    let global = &mut module.globals[id];
    (global.kind, global.align, global.section) = (GlobalKind::Alias(address), None, None);
    global.attachments.clear();
}

fn make_thunk(module: &mut Module, session: &mut Session, id: GlobalId, target: GlobalId) {
    let ty = module.globals[id].value_type;
    let (result, params, _) = module.ctx.signature(ty);
    let mut body = Body::new(params);
    let entry = body.append_block();
    let attrs = AttrListData { function: flint_ir::AttrSet::EMPTY, ..attributes_of(module, id).clone() };
    let attrs = module.ctx.attr_list(attrs);
    let global = &mut module.globals[id];
    global.attachments.retain(|attachment| attachment.0 != MdKind::DBG);
    let function = global.function_mut().expect("only functions are merged");
    let call = flint_ir::Call { attrs, conv: function.conv, tail: Some(TailKind::Tail), ..flint_ir::Call::new(ty) };
    (function.body, function.personality) = (Some(Box::new(body)), None);
    Func::open(module, session, id, |f| {
        let operands: Vec<Value> = [f.module.globals[target].address.into()].into_iter().chain(f.args()).collect();
        let call = Value::Inst(f.at_end(entry).emit(Op::Call(call), result, &operands));
        f.emit(Op::Ret, Type::VOID, if result == Type::VOID { &[] } else { std::slice::from_ref(&call) });
    });
}
