//! A function as a list of pieces, so that equal ones can be found by hashing.

use flint_ir::{AttrList, CallConv, Linkage, MetaValue, Symbol};

use crate::ir::calls::{function_has, is_interposable};
use crate::prelude::*;

/// A piece of a function, in a form that is equal only if it means the same.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Token {
    Header(Type, Type, CallConv, AttrList, [Option<Symbol>; 3], Option<Constant>),
    Inst(Op, Type, Flags),
    /// An instruction or a block, by its position.
    Local(usize),
    Other(Value),
    /// The function itself, as a callee.
    Itself,
    Metadata(Option<MdKind>, Metadata),
}

pub(super) fn tokens(module: &Module, session: &Session, id: GlobalId) -> Option<Vec<Token>> {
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
