//! What becomes of the calls of each outdated intrinsic.

use flint_ir::{
    Access, Align, AttrKind, Attribute, Body, CastOp, Constant, Context, Inst, Intrinsic, Module, Op, Ordering,
    Position, RecordKind, RmwOp, Type, Value,
};

use super::debug_info;
use crate::dialect::Era;

#[derive(Clone, Copy)]
pub(super) enum Rewrite {
    /// Only the name changed.
    Rename(Intrinsic),
    /// Parameters were added at the end.
    Extend(Intrinsic),
    /// The alignment, at this position, became an attribute.
    MoveAlignment(Intrinsic, usize),
    /// The size went, and only an `alloca` may be marked.
    Lifetime(Intrinsic),
    /// The result was an identified struct.
    LiteralResult(Intrinsic),
    /// `llvm.init.trampoline` also did the work of `llvm.adjust.trampoline`.
    Trampoline,
    Atomic(RmwOp),
    CompareAndSwap,
    Barrier,
    Record(RecordKind),
    Remove,
}

/// Prefixes of names, after `llvm.`, that changed.
const RENAMED: [(&str, &str); 10] = [
    ("aarch64.thread.pointer", "thread.pointer"),
    ("arm.thread.pointer", "thread.pointer"),
    ("experimental.vector.reduce.v2.", "vector.reduce."),
    ("experimental.vector.", "vector."),
    ("experimental.stepvector", "stepvector"),
    ("flt.rounds", "get.rounding"),
    ("invariant.group.barrier", "launder.invariant.group"),
    ("bitset.test", "type.test"),
    ("eh.typeid.for.i32", "eh.typeid.for"),
    ("framerecover", "localrecover"),
];

impl Rewrite {
    /// How to upgrade the function of this name and type, if it is an outdated intrinsic.
    pub fn of(ctx: &Context, symbol: &[u8], ty: Type, era: Era) -> Option<Rewrite> {
        use Intrinsic::*;
        let name = std::str::from_utf8(symbol).ok()?.strip_prefix("llvm.")?;
        let (ret, params, _) = ctx.signature(ty);
        if let Some(kind) = debug_info::record_kind(symbol) {
            return Some(Rewrite::Record(kind));
        }
        let is_access = params.len() >= 2 && ctx.is_ptr(params[0]) && params[1..].iter().all(|&param| param == ret);
        let Some(intrinsic) = Intrinsic::from_symbol(symbol) else {
            let mut words = name.split('.');
            return match [words.next()?, words.next().unwrap_or(""), words.next().unwrap_or("")] {
                ["atomic", "cmp", "swap"] if is_access && params.len() == 3 => Some(Rewrite::CompareAndSwap),
                ["atomic", "swap", _] if is_access && params.len() == 2 => Some(Rewrite::Atomic(RmwOp::Xchg)),
                ["atomic", "load", op] if is_access && params.len() == 2 => RmwOp::from_name(op).map(Rewrite::Atomic),
                ["memory", "barrier", ""] if ret == Type::VOID => Some(Rewrite::Barrier),
                ["stackprotectorcheck", ..] if ret == Type::VOID => Some(Rewrite::Remove),
                _ => {
                    let renamed =
                        RENAMED.iter().find_map(|(old, new)| Some(format!("llvm.{new}{}", name.strip_prefix(old)?)))?;
                    Intrinsic::from_symbol(renamed.as_bytes())
                        .filter(|new| new.overloads(ctx, ty).is_ok())
                        .map(Rewrite::Rename)
                }
            };
        };
        match (intrinsic, params.len()) {
            (Memcpy | Memmove | Memset, 5) => Some(Rewrite::MoveAlignment(intrinsic, 3)),
            (Memcpy | Memmove | Memset, 4) if params[3] == Type::I32 && era == Era::Classic => {
                Some(Rewrite::MoveAlignment(intrinsic, 3))
            }
            (MaskedLoad | MaskedGather, 4) => Some(Rewrite::MoveAlignment(intrinsic, 1)),
            (MaskedStore | MaskedScatter, 4) => Some(Rewrite::MoveAlignment(intrinsic, 2)),
            (LifetimeStart | LifetimeEnd, 2) if ret == Type::VOID => Some(Rewrite::Lifetime(intrinsic)),
            (Ctlz | Cttz, 1) | (ObjectSize, 2 | 3) | (VarAnnotation | PtrAnnotation, 4) | (CoroEnd, 2) => {
                Some(Rewrite::Extend(intrinsic))
            }
            (Prefetch, 3) => Some(Rewrite::Extend(intrinsic)),
            (InitTrampoline, 3) if ret == Type::PTR => Some(Rewrite::Trampoline),
            _ if intrinsic.overflow_op().is_some() && ctx.struct_name(ret).is_some() && ctx.fields(ret).is_some() => {
                Some(Rewrite::LiteralResult(intrinsic))
            }
            _ => None,
        }
    }

    /// The constants that fill the parameters added to an intrinsic that had `count`.
    fn added_arguments(ctx: &mut Context, intrinsic: Intrinsic, count: usize) -> Vec<Constant> {
        let filler = match intrinsic {
            // The cache to prefetch into: the data cache.
            Intrinsic::Prefetch => ctx.int_of(Type::I32, 1),
            Intrinsic::VarAnnotation | Intrinsic::PtrAnnotation => Constant::NULL,
            Intrinsic::CoroEnd => ctx.zero(Type::TOKEN),
            _ => Constant::FALSE,
        };
        vec![filler; intrinsic.parameter_count().saturating_sub(count)]
    }

    /// Declares the intrinsic that takes over from one of type `old`, if one does. Returns its address and type.
    pub fn declare(self, module: &mut Module, old: Type) -> Option<(Value, Type)> {
        let ctx = &mut module.ctx;
        let (mut ret, params, variadic) = ctx.signature(old);
        let mut params = params.to_vec();
        let intrinsic = match self {
            Rewrite::Rename(intrinsic) | Rewrite::Extend(intrinsic) => intrinsic,
            Rewrite::MoveAlignment(intrinsic, at) => (intrinsic, params.remove(at)).0,
            Rewrite::Lifetime(intrinsic) => (intrinsic, params.remove(0)).0,
            Rewrite::LiteralResult(intrinsic) => {
                let fields = ctx.fields(ret)?.to_vec();
                ret = ctx.struct_type(&fields, false);
                intrinsic
            }
            Rewrite::Trampoline => {
                ret = Type::VOID;
                Intrinsic::InitTrampoline
            }
            _ => return None,
        };
        let added = Rewrite::added_arguments(ctx, intrinsic, params.len());
        params.extend(added.into_iter().map(|added| ctx.constant_type(added)));
        let ty = ctx.function_type(ret, &params, variadic);
        let id = module.declare_intrinsic(intrinsic, ty);
        Some((module.globals[id].address.into(), ty))
    }

    /// Upgrades one call of a function of type `old`. False if it is left as it is.
    pub fn apply(self, module: &mut Module, body: &mut Body, call: Inst, old: Type) -> bool {
        let plain_call = matches!(body[call].op, Op::Call(_));
        let fits = matches!(self, Rewrite::Record(_)) || body[call].op.call().is_some_and(|call| call.ty == old);
        if !fits || !plain_call && !matches!(self, Rewrite::Rename(_)) {
            return false;
        }
        let (args, ty) = (body.call_args(call).to_vec(), body[call].ty);
        let align = Align::covering(module.ctx.store_size_of(ty));
        // The old atomics promised no order, but code relied on the strongest, which x86 gave them.
        let access = Access { ordering: Ordering::SeqCst, ..Access::plain(align) };
        match self {
            Rewrite::Record(kind) => return debug_info::call_to_record(module, body, call, kind),
            Rewrite::Remove => body.erase(call),
            Rewrite::Barrier => become_operation(body, call, Op::Fence(Ordering::SeqCst, None), &[]),
            Rewrite::Atomic(op) => become_operation(body, call, Op::AtomicRmw(op, access), &args),
            Rewrite::CompareAndSwap => {
                let (op, pair) = (
                    Op::CmpXchg { access, failure: Ordering::SeqCst, weak: false },
                    module.ctx.struct_type(&[ty, Type::I1], false),
                );
                let pair = body.build(Position::Before(call), op, pair, &args);
                become_operation(body, call, Op::ExtractValue(module.ctx.index_list(&[0])), &[pair.into()]);
            }
            Rewrite::Lifetime(_) if underlying_alloca(&module.ctx, body, args[1]).is_none() => body.erase(call),
            Rewrite::Lifetime(marker) => {
                // The slot may be in another address space than the pointer that was derived from it.
                let slot = underlying_alloca(&module.ctx, body, args[1]).map_or(Type::PTR, |slot| body[slot].ty);
                let ty = module.ctx.function_type(Type::VOID, &[slot], false);
                let callee = module.declare_intrinsic(marker, ty);
                return self.call_successor(module, body, call, (module.globals[callee].address.into(), ty));
            }
            _ => return self.declare(module, old).is_some_and(|new| self.call_successor(module, body, call, new)),
        }
        true
    }

    fn call_successor(self, module: &mut Module, body: &mut Body, inst: Inst, (callee, ty): (Value, Type)) -> bool {
        let (mut args, old_result) = (body.call_args(inst).to_vec(), body[inst].ty);
        let rest = body.operands(inst)[1 + args.len()..].to_vec();
        let (Some(intrinsic), Some(&call)) = (module.as_intrinsic(callee), body[inst].op.call()) else { return false };
        let ctx = &mut module.ctx;
        let mut attrs = ctx.attr_list_data(call.attrs).clone();
        // Calls of these are made afresh, as LLVM does: what they said is implied by the new declaration.
        let afresh = matches!(self, Rewrite::Lifetime(_) | Rewrite::LiteralResult(_) | Rewrite::Extend(_))
            || (Intrinsic::MaskedLoad..=Intrinsic::MaskedScatter).contains(&intrinsic)
                && !matches!(self, Rewrite::Rename(_));
        if afresh {
            attrs = Default::default();
            body[inst].op = Op::Call(flint_ir::Call {
                tail: call.tail.filter(|_| matches!(self, Rewrite::MoveAlignment(..))),
                ..call
            });
        }
        attrs.params.resize(args.len(), Default::default());
        match self {
            Rewrite::MoveAlignment(_, at) => {
                let bytes = args.remove(at).as_const().and_then(|bytes| ctx.as_int(bytes)?.to_u64());
                if bytes.is_none_or(|bytes| afresh && bytes != 0 && !bytes.is_power_of_two()) {
                    return false;
                }
                attrs.params.remove(at);
                let is_address = |arg: &Value| ctx.is_ptr(ctx.scalar_type(body.type_of(ctx, *arg)));
                let addresses: Vec<usize> = (0..at).filter(|&index| is_address(&args[index])).collect();
                let addresses = if matches!(intrinsic, Intrinsic::MaskedStore | Intrinsic::MaskedScatter) {
                    vec![1]
                } else {
                    addresses
                };
                for (index, align) in addresses.into_iter().zip(bytes.and_then(Align::new).into_iter().cycle()) {
                    attrs.params[index] =
                        ctx.with_attr(attrs.params[index], Attribute::Int(AttrKind::Align, align.bytes()));
                }
            }
            Rewrite::Lifetime(_) => {
                args = underlying_alloca(ctx, body, args[1]).into_iter().map(Value::Inst).collect();
            }
            _ => {}
        }
        args.extend(Rewrite::added_arguments(ctx, intrinsic, args.len()).into_iter().map(Value::Const));
        let result = ctx.signature(ty).0;
        attrs.ret = if result == old_result { attrs.ret } else { Default::default() };
        let attrs = ctx.attr_list(attrs);
        body[inst].op.call_mut().into_iter().for_each(|call| (call.ty, call.attrs) = (ty, attrs));
        body.set_operands(inst, &[&[callee][..], &args, &rest].concat());
        if result != old_result {
            self.restore_result(module, body, inst, result);
        }
        true
    }

    /// Moves the call to a new instruction of type `result`, and makes `inst` compute the old value from it.
    fn restore_result(self, module: &mut Module, body: &mut Body, inst: Inst, result: Type) {
        let (call, old_result) = (body.duplicate(inst), body[inst].ty);
        body[call].ty = result;
        body.place(call, Position::Before(inst));
        if let Rewrite::Trampoline = self {
            let ty = module.ctx.function_type(Type::PTR, &[Type::PTR], false);
            let adjust = module.declare_intrinsic(Intrinsic::AdjustTrampoline, ty);
            let operands = [module.globals[adjust].address.into(), body.operand(call, 1)];
            return become_operation(body, inst, Op::Call(flint_ir::Call::new(ty)), &operands);
        }
        let ctx = &mut module.ctx;
        let mut whole = Value::Const(ctx.poison(old_result));
        for index in [0, 1] {
            let (path, ty) = (ctx.index_list(&[index]), ctx.element_type(result, index.into()).unwrap_or(Type::I1));
            let part = body.build(Position::Before(inst), Op::ExtractValue(path), ty, &[call.into()]).into();
            match index {
                0 => {
                    whole = body.build(Position::Before(inst), Op::InsertValue(path), old_result, &[whole, part]).into()
                }
                _ => become_operation(body, inst, Op::InsertValue(path), &[whole, part]),
            }
        }
    }
}

fn become_operation(body: &mut Body, inst: Inst, op: Op, operands: &[Value]) {
    (body[inst].op, body[inst].flags) = (op, Default::default());
    body.set_operands(inst, operands);
}

/// The `alloca` that a pointer is, under casts and zero offsets.
fn underlying_alloca(ctx: &Context, body: &Body, pointer: Value) -> Option<Inst> {
    let is_zero = |index: &Value| index.as_const().is_some_and(|index| ctx.is_zero(index));
    let source = |&inst: &Inst| match body[inst].op {
        Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast) => body.operand(inst, 0).as_inst(),
        Op::Gep(_) if body.operands(inst)[1..].iter().all(is_zero) => body.operand(inst, 0).as_inst(),
        _ => None,
    };
    // Unreachable code may hold a cycle of casts.
    std::iter::successors(pointer.as_inst(), source).take(64).find(|&inst| matches!(body[inst].op, Op::Alloca { .. }))
}
