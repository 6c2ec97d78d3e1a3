//! Writes the record of each instruction.

use flint_ir::{Access, Call, Inst, Op, Ordering, Symbol, TailKind, Type, TypeKind, Value};

use super::function::FunctionWriter;
use super::{align_code, number_in};
use crate::codes::{METADATA_INPUT, bit, encode_flags, encode_signed, inst as code};

impl FunctionWriter<'_, '_> {
    fn put(&mut self, number: impl Into<u64>) -> &mut Self {
        self.numbers.push(number.into());
        self
    }

    fn put_all(&mut self, values: &[Value], put: fn(&mut Self, Value) -> &mut Self) -> &mut Self {
        values.iter().fold(self, |writer, &value| put(writer, value))
    }

    fn ty(&mut self, ty: Type) -> &mut Self {
        self.put(self.writer.ty(ty))
    }

    fn type_of(&mut self, value: Value) -> &mut Self {
        self.ty(self.body.type_of(self.writer.ctx, value))
    }

    fn index(&mut self, value: Value) -> &mut Self {
        self.put(self.absolute(value))
    }

    /// A value whose type the reader knows.
    fn relative(&mut self, value: Value) -> &mut Self {
        self.put(self.next.wrapping_sub(self.absolute(value)) as u32)
    }

    /// A value, and its type if the reader has not met it yet.
    fn typed(&mut self, value: Value) -> &mut Self {
        if self.absolute(value) >= self.next { self.relative(value).type_of(value) } else { self.relative(value) }
    }

    fn scope(&mut self, scope: Option<Symbol>) -> &mut Self {
        self.put(number_in(&self.writer.numbering.scopes, scope))
    }

    fn access(&mut self, access: Access, plain: u64, atomic: u64) -> u64 {
        self.put(align_code(Some(access.align))).put(access.volatile);
        if access.ordering == Ordering::NotAtomic {
            plain
        } else {
            self.put(access.ordering.code()).scope(access.scope).ends(atomic)
        }
    }

    fn ends(&mut self, code: u64) -> u64 {
        code
    }

    pub(super) fn instruction(&mut self, inst: Inst) {
        let (op, flags) = (self.body[inst].op, encode_flags(self.body[inst].op, self.body[inst].flags));
        let code = match op.call() {
            Some(call) => self.call(inst, call, flags),
            None => self.operation(inst, flags),
        };
        if flags != 0 && !matches!(op, Op::Gep(_)) && op.call().is_none() {
            self.put(flags);
        }
        self.flush(code);
    }

    fn flush(&mut self, code: u64) {
        self.writer.out.record(code, &self.numbers);
        self.numbers.clear();
    }

    fn operation(&mut self, inst: Inst, flags: u64) -> u64 {
        let (ctx, ty, all) = (self.writer.ctx, self.body[inst].ty, self.body.operands(inst));
        match (self.body[inst].op, all) {
            (Op::Ret, _) => self.put_all(all, Self::typed).ends(code::RET),
            (Op::Br, [condition, targets @ .., _]) if !targets.is_empty() => {
                self.put_all(&all[1..], Self::index).relative(*condition).ends(code::BR)
            }
            (Op::Br, _) => self.put_all(all, Self::index).ends(code::BR),
            (Op::Switch, &[value, ref rest @ ..]) => {
                self.type_of(value).relative(value).put_all(rest, Self::index).ends(code::SWITCH)
            }
            (Op::IndirectBr, &[to, ref rest @ ..]) => {
                self.type_of(to).relative(to).put_all(rest, Self::index).ends(code::INDIRECT_BR)
            }
            (Op::Resume, _) => self.put_all(all, Self::typed).ends(code::RESUME),
            (Op::CleanupRet, &[pad, ref rest @ ..]) => {
                self.relative(pad).put_all(rest, Self::index).ends(code::CLEANUP_RET)
            }
            (Op::CatchRet, &[pad, target]) => self.relative(pad).index(target).ends(code::CATCH_RET),
            (Op::CatchSwitch { unwinds }, &[parent, ref rest @ ..]) => {
                let (unwind, handlers) = rest.split_at(unwinds.into());
                self.relative(parent)
                    .put(handlers.len() as u64)
                    .put_all(handlers, Self::index)
                    .put_all(unwind, Self::index)
                    .ends(code::CATCH_SWITCH)
            }
            (op @ (Op::CatchPad | Op::CleanupPad), &[parent, ref args @ ..]) => {
                let code = if op == Op::CatchPad { code::CATCH_PAD } else { code::CLEANUP_PAD };
                self.relative(parent).put(args.len() as u64).put_all(args, Self::typed).ends(code)
            }
            (Op::LandingPad { cleanup }, _) => {
                self.ty(ty).put(cleanup).put(all.len() as u64);
                let is_filter =
                    |w: &Self, clause| matches!(ctx.type_kind(w.body.type_of(ctx, clause)), TypeKind::Array { .. });
                all.iter().fold(self, |w, &clause| w.put(is_filter(w, clause)).typed(clause)).ends(code::LANDING_PAD)
            }
            (Op::FNeg, &[value]) => self.typed(value).put(0u8).ends(code::FNEG),
            (Op::Freeze, &[value]) => self.typed(value).ends(code::FREEZE),
            (Op::Binary(op), &[a, b]) => self.typed(a).relative(b).put(op.code()).ends(code::BINARY),
            (Op::Cast(op), &[value]) => self.typed(value).ty(ty).put(op.code()).ends(code::CAST),
            (Op::ICmp(predicate), &[a, b]) => self.typed(a).relative(b).put(predicate.code()).ends(code::COMPARE),
            (Op::FCmp(predicate), &[a, b]) => self.typed(a).relative(b).put(predicate.code()).ends(code::COMPARE),
            (Op::Alloca { ty: allocated, align, inalloca, swifterror }, &[count]) => {
                let (align, marks) = (
                    align_code(Some(align)),
                    u64::from(inalloca) << bit::INALLOCA | u64::from(swifterror) << bit::SWIFTERROR,
                );
                self.ty(allocated)
                    .type_of(count)
                    .index(count)
                    .put(align & 31 | align >> 5 << 8 | marks | 1 << bit::ALLOCA_HAS_TYPE);
                self.put(ctx.address_space(ty).unwrap_or(0)).ends(code::ALLOCA)
            }
            (Op::Load(access), &[address]) => self.typed(address).ty(ty).access(access, code::LOAD, code::ATOMIC_LOAD),
            (Op::Store(access), &[value, address]) => {
                self.typed(address).typed(value).access(access, code::STORE, code::ATOMIC_STORE)
            }
            (Op::Fence(ordering, scope), _) => self.put(ordering.code()).scope(scope).ends(code::FENCE),
            (Op::CmpXchg { access, failure, weak }, &[address, expected, new]) => {
                self.typed(address)
                    .typed(expected)
                    .relative(new)
                    .put(access.volatile)
                    .put(access.ordering.code())
                    .scope(access.scope);
                self.put(failure.code()).put(weak).put(align_code(Some(access.align))).ends(code::CMPXCHG)
            }
            (Op::AtomicRmw(op, access), _) => {
                self.put_all(all, Self::typed)
                    .put(op.code())
                    .put(access.volatile)
                    .put(access.ordering.code())
                    .scope(access.scope);
                self.put(align_code(Some(access.align))).ends(code::RMW)
            }
            (Op::Gep(source), _) => self.put(flags).ty(source).put_all(all, Self::typed).ends(code::GEP),
            (Op::Phi, _) => {
                let distance = |w: &Self, value| encode_signed(w.next as i64 - w.absolute(value) as i64);
                all.chunks_exact(2)
                    .fold(self.ty(ty), |w, pair| w.put(distance(w, pair[0])).index(pair[1]))
                    .ends(code::PHI)
            }
            (Op::Select, &[condition, then, otherwise]) => {
                self.typed(then).relative(otherwise).typed(condition).ends(code::SELECT)
            }
            (Op::VaArg, &[list]) => self.type_of(list).relative(list).ty(ty).ends(code::VA_ARG),
            (Op::ExtractElement, _) => self.put_all(all, Self::typed).ends(code::EXTRACT_ELEMENT),
            (Op::InsertElement, &[vector, lane, index]) => {
                self.typed(vector).relative(lane).typed(index).ends(code::INSERT_ELEMENT)
            }
            (Op::ShuffleVector(mask), &[left, right]) => {
                let mask = self.writer.numbering.masks[&(mask, ctx.is_scalable(ty))];
                self.typed(left).relative(right).relative(mask.into()).ends(code::SHUFFLE)
            }
            (Op::ExtractValue(path) | Op::InsertValue(path), _) => {
                let code = if all.len() == 1 { code::EXTRACT_VALUE } else { code::INSERT_VALUE };
                ctx.indices(path).iter().fold(self.put_all(all, Self::typed), |w, &index| w.put(index)).ends(code)
            }
            _ => code::UNREACHABLE,
        }
    }

    fn call(&mut self, inst: Inst, call: &Call, flags: u64) -> u64 {
        let (ctx, body) = (self.writer.ctx, self.body);
        for (&(tag, _), (_, inputs)) in ctx.bundle_tags(call.bundles).iter().zip(body.bundles(ctx, inst)) {
            self.put(number_in(&self.writer.numbering.bundle_tags, tag));
            self.put_all(inputs, |w, input| {
                if let Value::Meta(_) = input { w.put(METADATA_INPUT).relative(input) } else { w.typed(input) }
            });
            self.flush(code::BUNDLE);
        }
        let (conv, targets): (u64, Vec<Value>) = (call.conv.0.into(), body.targets(inst).map(Value::Block).collect());
        self.put(self.writer.attrs(call.attrs));
        let code = match body[inst].op {
            Op::Invoke(_) => {
                self.put(conv | 1 << bit::INVOKE_HAS_TYPE).put_all(&targets, Self::index).ends(code::INVOKE)
            }
            Op::CallBr(_) => {
                self.put(conv << 1 | 1 << bit::CALL_HAS_TYPE).index(targets[0]).put(targets.len() as u64 - 1);
                self.put_all(&targets[1..], Self::index).ends(code::CALL_BR)
            }
            _ => {
                let tail = match call.tail {
                    None => 0,
                    Some(TailKind::Tail) => 1 << bit::TAIL,
                    Some(TailKind::MustTail) => 1 << bit::TAIL | 1 << bit::MUST_TAIL,
                    Some(TailKind::NoTail) => 1 << bit::NO_TAIL,
                };
                self.put(conv << 1 | tail | 1 << bit::CALL_HAS_TYPE | u64::from(flags != 0) << bit::FAST_MATH);
                if flags != 0 { self.put(flags).ends(code::CALL) } else { code::CALL }
            }
        };
        let args = body.call_args(inst);
        let (fixed, extra) = args.split_at(ctx.signature(call.ty).1.len().min(args.len()));
        self.ty(call.ty)
            .typed(body.operand(inst, 0))
            .put_all(fixed, Self::relative)
            .put_all(extra, Self::typed)
            .ends(code)
    }
}
