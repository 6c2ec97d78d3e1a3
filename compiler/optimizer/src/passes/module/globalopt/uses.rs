//! What is done with the address of each global, wherever that address flows.

use flint_ir::{Ordering, Use};

use crate::passes::module::references::{constants_with_globals, globals_in};
use crate::prelude::*;

/// How many uses of addresses that are derived from one mention of a global are followed.
const MAX_DERIVED_USES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Load,
    Store,
    /// The source of a `memcpy` or `memmove`.
    CopyFrom,
    /// The target of one of those or of a `memset`.
    Overwrite,
    Call,
}

/// An instruction that reads, writes or calls through the address.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) function: GlobalId,
    pub(super) inst: Inst,
    pub(super) purpose: Purpose,
    /// The position of the address among its operands.
    pub(super) index: usize,
    /// How far into the global that points, if it is constant.
    pub(super) offset: Option<i64>,
    /// Whether the address came through a phi or a select, and so may be that of something else.
    pub(super) is_merged: bool,
}

#[derive(Clone, Default)]
pub(super) struct Uses {
    /// Whether anything else is done with it. The rest is then incomplete.
    pub(super) escapes: bool,
    pub(super) is_compared: bool,
    /// Whether an access is atomic, so that other threads may rely on it.
    pub(super) is_shared: bool,
    pub(super) sites: Vec<Site>,
}

impl Uses {
    pub(super) fn of_all(module: &Module) -> SideTable<GlobalId, Uses> {
        let mut all = SideTable::filled(module.globals.count(), Uses::default());
        let (names_global, mut mentioned) = (constants_with_globals(&module.ctx), Vec::new());
        for (id, global) in module.globals.iter() {
            for constant in global.constants().filter(|constant| names_global[constant.index()]) {
                globals_in(&module.ctx, constant, &mut mentioned);
            }
            let Some(body) = global.body() else { continue };
            for user in body.all_insts() {
                for (index, operand) in body.operands(user).iter().enumerate() {
                    let Some(constant) = operand.as_const().filter(|found| names_global[found.index()]) else {
                        continue;
                    };
                    match address_in(&module.ctx, constant) {
                        Some((global, offset)) => all[global].follow(module, id, Use { user, index }, offset),
                        None => globals_in(&module.ctx, constant, &mut mentioned),
                    }
                }
            }
        }
        for id in mentioned {
            all[id].escapes = true;
        }
        all
    }

    /// Whether no site has been erased since, for the sake of another global.
    pub(super) fn is_current(&self, module: &Module) -> bool {
        self.sites.iter().all(|site| site.body(module).block_of(site.inst).is_some())
    }

    pub(super) fn having(&self, purpose: Purpose) -> impl Iterator<Item = &Site> {
        self.sites.iter().filter(move |site| site.purpose == purpose)
    }

    fn follow(&mut self, module: &Module, function: GlobalId, first: Use, offset: Option<i64>) {
        let body = module.globals[function].body().expect("a use is in a body");
        let (mut pending, mut merges): (List<_>, _) = (smallvec![(first, offset, false)], FxHashSet::default());
        for _ in 0..MAX_DERIVED_USES {
            let Some((Use { user: inst, index }, offset, is_merged)) = pending.pop().filter(|_| !self.escapes) else {
                return;
            };
            let (op, intrinsic) = (body[inst].op, body.callee(inst).and_then(|callee| module.as_intrinsic(callee)));
            let is_plain_block = || body.operand(inst, 4) == Constant::FALSE.into();
            let mut derive = |offset, is_merged| pending.extend(body.uses(inst).map(|used| (used, offset, is_merged)));
            let purpose = match (op, index, intrinsic) {
                (Op::Load(access), ..) if !access.volatile => Purpose::Load,
                (Op::Store(access), 1, _) if !access.volatile => Purpose::Store,
                (_, 1, Some(Intrinsic::Memcpy | Intrinsic::Memmove | Intrinsic::Memset)) if is_plain_block() => {
                    Purpose::Overwrite
                }
                (_, 2, Some(Intrinsic::Memcpy | Intrinsic::Memmove)) if is_plain_block() => Purpose::CopyFrom,
                (Op::Call(_) | Op::Invoke(_), 0, _) => Purpose::Call,
                (Op::Cast(BitCast | AddrSpaceCast), ..) | (_, 1, Some(Intrinsic::ThreadLocalAddress)) => {
                    derive(offset, is_merged);
                    continue;
                }
                (Op::Gep(source), 0, _) => {
                    let indices = body.operands(inst)[1..].iter().map(|index| index.as_const());
                    derive(offset.and_then(|offset| moved(&module.ctx, offset, source, indices)), is_merged);
                    continue;
                }
                (Op::Phi | Op::Select, ..) => {
                    if merges.insert(inst) {
                        derive(None, true);
                    }
                    continue;
                }
                (Op::ICmp(_), ..) => {
                    self.is_compared = true;
                    continue;
                }
                _ => break,
            };
            self.is_shared |= op.access().is_some_and(|access| access.ordering != Ordering::NotAtomic);
            self.sites.push(Site { function, inst, purpose, index, offset, is_merged });
        }
        self.escapes = true;
    }
}

impl Site {
    pub(super) fn body<'a>(&self, module: &'a Module) -> &'a Body {
        module.globals[self.function].body().expect("a site is in a body")
    }

    /// The value that a store writes, or a load's own.
    pub(super) fn value(&self, module: &Module) -> Value {
        if self.purpose == Purpose::Store { self.body(module).operand(self.inst, 0) } else { self.inst.into() }
    }

    pub(super) fn ty(&self, module: &Module) -> Type {
        self.body(module).type_of(&module.ctx, self.value(module))
    }

    pub(super) fn writes(&self) -> bool {
        matches!(self.purpose, Purpose::Store | Purpose::Overwrite)
    }

    /// Whether it loads or stores all of a variable of this type, and nothing else.
    pub(super) fn is_whole(&self, module: &Module, ty: Type) -> bool {
        matches!(self.purpose, Purpose::Load | Purpose::Store) && self.offset == Some(0) && self.ty(module) == ty
    }
}

fn moved(ctx: &Context, offset: i64, source: Type, indices: impl Iterator<Item = Option<Constant>>) -> Option<i64> {
    let indices: List<i64> = indices.map(|index| ctx.as_int(index?)?.to_i64()).collect::<Option<_>>()?;
    offset.checked_add(ctx.offset_of(source, &indices)?)
}

/// The global that a constant is an address in, if it names no other, and the offset if that is plain.
pub(super) fn address_in(ctx: &Context, constant: Constant) -> Option<(GlobalId, Option<i64>)> {
    match ctx.constant(constant) {
        &ConstantKind::Global(id) => Some((id, Some(0))),
        ConstantKind::Expr(expr) if expr.op == Op::Cast(AddrSpaceCast) => address_in(ctx, expr.operands[0]),
        ConstantKind::Expr(expr) if expr.operands[1..].iter().all(|&index| ctx.as_int(index).is_some()) => {
            let Op::Gep(source) = expr.op else { return None };
            let (id, offset) = address_in(ctx, expr.operands[0])?;
            Some((
                id,
                offset.and_then(|offset| moved(ctx, offset, source, expr.operands[1..].iter().copied().map(Some))),
            ))
        }
        _ => None,
    }
}
