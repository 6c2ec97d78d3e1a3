//! `mergefunc`: keeps one body for functions that are the same. The others go, or become a call of it.

use flint_ir::{AttrList, AttrListData, CallConv, GlobalKind, Linkage, MetaValue, Symbol, TailKind, UnnamedAddr};

use super::references::{References, pinned_globals};
use crate::ir::calls::{attributes_of, function_has, is_interposable};
use crate::prelude::*;

const MERGED: Stat = Stat("mergefunc", "Number of functions merged");
/// A merge can make equal the callers of the merged functions.
const MAX_ROUNDS: usize = 4;
/// A body this short is no larger than a call of another.
const THUNK_SIZE: usize = 2;

/// A piece of a function, in a form that is equal only if it means the same.
#[derive(PartialEq, Eq, Hash)]
enum Token {
    Header(Type, Type, CallConv, AttrList, [Option<Symbol>; 3], Option<Constant>),
    Inst(Op, Type, Flags),
    /// An instruction or a block, by its position.
    Local(usize),
    Other(Value),
    /// The function itself, as a callee.
    Itself,
    Metadata(Option<MdKind>, Metadata),
}

fn tokens(module: &Module, session: &Session, id: GlobalId) -> Option<Vec<Token>> {
    let (global, ctx) = (&module.globals[id], &module.ctx);
    let (function, body) = (global.function()?, global.body()?);
    let is_special = global.linkage == Linkage::AvailableExternally
        || (global.linkage.is_local() && global.comdat.is_some())
        || function.prefix.or(function.prologue).is_some()
        || [AttrKind::Naked, AttrKind::PresplitCoroutine].iter().any(|&kind| function_has(module, id, kind))
        || body.blocks().any(|block| session.addressed_blocks.contains(&(id, block)));
    if is_special {
        return None;
    }
    let places = [global.section, global.partition, function.gc];
    let pointer = ctx.constant_type(global.address);
    let mut tokens =
        vec![Token::Header(global.value_type, pointer, function.conv, function.attrs, places, function.personality)];
    let locals = body.blocks().map(Value::from).chain(body.all_insts().map(Value::from));
    let positions: FxHashMap<Value, usize> = locals.zip(0..).collect();
    push_metadata(ctx, &mut tokens, &global.attachments);
    for inst in body.all_insts() {
        if module.as_intrinsic(body.operands(inst).first().copied().unwrap_or(inst.into()))
            == Some(Intrinsic::LocalEscape)
        {
            return None;
        }
        tokens.push(Token::Inst(body[inst].op, body[inst].ty, body[inst].flags));
        for (index, &operand) in body.operands(inst).iter().enumerate() {
            let is_callee = index == 0 && body[inst].op.call().is_some();
            tokens.push(match operand {
                Value::Inst(_) | Value::Block(_) => Token::Local(positions[&operand]),
                Value::Meta(meta) => match *body.meta(meta) {
                    MetaValue::Metadata(node) => Token::Metadata(None, node),
                    _ => return None,
                },
                _ if is_callee && operand == global.address.into() && !is_interposable(module, id) => Token::Itself,
                _ => Token::Other(operand),
            });
        }
        push_metadata(ctx, &mut tokens, body.attachments(inst));
    }
    Some(tokens)
}

fn push_metadata(ctx: &Context, tokens: &mut Vec<Token>, attachments: &[(MdKind, Metadata)]) {
    for &(kind, node) in attachments {
        match kind {
            MdKind::DBG | MdKind::DI_ASSIGN_ID => {}
            // Each loop has a node of its own, and only the properties in it matter.
            MdKind::LOOP => {
                for property in ctx.md_fields(node).iter().skip(1).filter_map(|field| field.md()) {
                    if ctx.md_node_kind(property) != Some(flint_ir::debug_info::NodeKind::Location) {
                        tokens.push(Token::Metadata(Some(kind), property));
                    }
                }
            }
            _ => tokens.push(Token::Metadata(Some(kind), node)),
        }
    }
}

pub(crate) fn run(module: &mut Module, session: &mut Session) {
    let pinned = pinned_globals(module);
    for _ in 0..MAX_ROUNDS {
        let (mut classes, mut class_of) = (Vec::<Vec<GlobalId>>::new(), FxHashMap::default());
        for id in module.globals.ids() {
            let Some(tokens) = tokens(module, session, id) else { continue };
            let class = *class_of.entry(tokens).or_insert(classes.len());
            if class == classes.len() {
                classes.push(Vec::new());
            }
            classes[class].push(id);
        }
        let (references, mut replacements) = (References::new(module), FxHashMap::default());
        for members in classes.into_iter().filter(|members| members.len() > 1) {
            let can_vanish = |module: &Module, id: GlobalId| {
                let global = &module.globals[id];
                let is_anonymous =
                    global.unnamed_addr == Some(UnnamedAddr::Global) || references.usage(id).is_only_called();
                // Other members of a comdat would stay, and the linker might take them without this one.
                let is_alone = global.comdat.is_none();
                global.linkage.is_discardable()
                    && is_anonymous
                    && is_alone
                    && !is_interposable(module, id)
                    && !pinned.contains(&id)
            };
            let can_be_thunk = is_worth_a_thunk(module, members[0]);
            let Some(kept) = keeper(module, session, &members, can_be_thunk) else { continue };
            for id in members.into_iter().filter(|&id| id != kept) {
                if can_vanish(module, id) {
                    replacements.insert(module.globals[id].address, module.globals[kept].address);
                    module.globals[kept].align = module.globals[kept].align.max(module.globals[id].align);
                    module.globals.remove(id);
                } else if can_be_thunk {
                    make_thunk(module, session, id, kept);
                } else {
                    continue;
                }
                session.count(MERGED);
            }
        }
        if replacements.is_empty() {
            return;
        }
        module.replace_constants(&replacements);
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

/// The function whose body stays. If the linker may replace each member, that is a new one.
fn keeper(module: &mut Module, session: &mut Session, members: &[GlobalId], can_be_thunk: bool) -> Option<GlobalId> {
    let is_final = |&id: &GlobalId| {
        let global = &module.globals[id];
        !global.linkage.is_weak_for_linker() && global.comdat.is_none() && !is_interposable(module, id)
    };
    let best = members.iter().copied().filter(is_final).min_by_key(|&id| module.globals[id].linkage.is_local());
    if best.is_some() || !can_be_thunk {
        return best;
    }
    let model = module.globals[members[0]].clone();
    let space = module.ctx.address_space(module.ctx.constant_type(model.address))?;
    let name = [model.name(), b".merged"].concat();
    let new = module.add_global(&name, model.value_type, space, GlobalKind::Function(model.function()?.clone()));
    let global = &mut module.globals[new];
    (global.linkage, global.section, global.align) = (Linkage::Private, model.section, model.align);
    global.attachments.clone_from(&model.attachments);
    // Its calls to itself are to stay in it, and not to go through a member that may vanish or be replaced.
    if !is_interposable(module, members[0]) {
        Func::open(module, session, new, |f| {
            for call in f.all_insts().filter(|&inst| f.callee(inst) == Some(model.address.into())).collect::<Vec<_>>() {
                f.body.set_operand(call, 0, f.module.globals[new].address.into());
            }
        });
    }
    Some(new)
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
