//! Splits a private aggregate whose parts are only loaded and stored into a variable for each part.

use std::collections::BTreeMap;

use flint_ir::{GlobalKind, Variable};

use super::uses::{Purpose, Uses};
use crate::prelude::*;
use crate::simplify::read_constant;

const SPLIT: Stat = Stat("globalopt", "Number of aggregate globals broken into scalars");
const MAX_PIECES: usize = 16;

/// The type of each part by its offset, unless an access is of another kind or two overlap.
fn parts(module: &Module, id: GlobalId, uses: &Uses) -> Option<BTreeMap<u64, Type>> {
    let (ctx, mut parts) = (&module.ctx, BTreeMap::new());
    for site in &uses.sites {
        if !matches!(site.purpose, Purpose::Load | Purpose::Store) || ctx.is_scalable(site.ty(module)) {
            return None;
        }
        let (offset, ty) = (u64::try_from(site.offset?).ok()?, site.ty(module));
        if *parts.entry(offset).or_insert(ty) != ty || parts.len() > MAX_PIECES {
            return None;
        }
    }
    let mut end = 0;
    for (&offset, &ty) in &parts {
        if offset < end || ty == module.globals[id].value_type {
            return None;
        }
        end = offset.checked_add(ctx.size_of(ty))?;
    }
    if end <= ctx.size_of(module.globals[id].value_type) { Some(parts) } else { None }
}

pub(super) fn split(module: &mut Module, session: &mut Session, id: GlobalId, uses: &Uses) -> bool {
    let whole = module.globals[id].clone();
    // Debug information describes the variable as a whole, and a thread's variable is reached by a call.
    let is_plain = whole.attachments.is_empty() && whole.thread_local.is_none() && !uses.is_compared;
    let (Some(variable), true) = (whole.variable(), is_plain && module.ctx.is_aggregate(whole.value_type)) else {
        return false;
    };
    let (Some(initial), Some(parts)) = (variable.initializer, parts(module, id, uses)) else { return false };
    let read_all = |f: &mut Func| parts.iter().map(|(&offset, &ty)| read_constant(f, initial, offset, ty)).collect();
    let values: Option<Option<Vec<Constant>>> = Func::open(module, session, uses.sites[0].function, read_all);
    let Some(values) = values.flatten() else { return false };

    let space = module.ctx.address_space(module.ctx.constant_type(whole.address)).expect("an address is a pointer");
    let whole_align = whole.align.unwrap_or(module.ctx.align_of(whole.value_type));
    let mut pieces = FxHashMap::default();
    for (number, ((&offset, &ty), value)) in parts.iter().zip(values).enumerate() {
        let name = [whole.name(), format!(".{number}").as_bytes()].concat();
        let kind = GlobalKind::Variable(Variable { initializer: Some(value), ..variable.clone() });
        let (piece, natural) = (module.add_global(&name, ty, space, kind), module.ctx.align_of(ty));
        let (piece, align) = (&mut module.globals[piece], whole_align.at_offset(offset));
        (piece.linkage, piece.unnamed_addr) = (whole.linkage, whole.unnamed_addr);
        piece.align = Some(align).filter(|&align| align > natural || (align == natural && whole.align.is_some()));
        pieces.insert(offset as i64, (piece.address, align.max(natural)));
    }
    for site in &uses.sites {
        let (address, align) = pieces[&site.offset.expect("every access has a part")];
        Func::open(module, session, site.function, |f| {
            let old = f.operand(site.inst, site.index);
            let address = f.cast(AddrSpaceCast, address.into(), f.ty(old));
            f.body.set_operand(site.inst, site.index, address);
            if let Op::Load(access) | Op::Store(access) = &mut f.body[site.inst].op {
                access.align = align;
            }
            f.erase_if_dead([old]);
        });
    }
    session.count(SPLIT);
    true
}
