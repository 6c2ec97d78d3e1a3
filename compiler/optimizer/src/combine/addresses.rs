//! `getelementptr`: its canonical form, and comparisons and differences of addresses as arithmetic on offsets.

use super::{add_flags, with_operand};
use crate::analysis::address::GepStep;
use crate::prelude::*;
use crate::simplify::simplify_binary;

/// How many steps back two addresses are followed for a common base.
const MAX_STEPS: usize = 4;
/// The most indices of an address that is taken apart.
const MAX_INDICES: usize = 8;

fn gep(f: &mut Func, source: Type, flags: Flags, base: Value, indices: &[Value]) -> Value {
    f.compute(Op::Gep(source), flags, f.ty(base), &[&[base], indices].concat())
}

/// An address has one index, of the width of an offset. If that is constant, it counts bytes.
pub(super) fn visit(f: &mut Func, inst: Inst, source: Type) -> Option<Value> {
    let (base, flags, ty) = (f.operand(inst, 0), f[inst].flags, f[inst].ty);
    let indices = List::from(&f.operands(inst)[1..]);
    if !f.is_pointer(inst) && indices.len() <= MAX_INDICES {
        return resize_index(f, inst, source, &indices);
    } else if let Some(offset) =
        f.gep_offset(source, &indices).filter(|_| f.is_pointer(inst) && f.index_width(base) <= 64)
    {
        return constant_offset(f, inst, source, offset);
    } else if indices.len() > MAX_INDICES {
        return None;
    } else if let Some(changed) = resize_index(f, inst, source, &indices) {
        return Some(changed);
    }
    let [first, ref rest @ ..] = indices[..] else { return None };

    if rest.is_empty() {
        return one_index(f, inst, source, first);
    } else if f.is_zero(rest[rest.len() - 1]) {
        return Some(gep(f, source, flags, base, &indices[..indices.len() - 1]));
    } else if f.ctx().is_vector(source) || f.fixed_size(source).is_none() {
        return None;
    }
    let index_type = f.module.ctx.index_type(ty);
    let zero = f.zero(index_type);
    if !f.is_zero(first) {
        let front = gep(f, source, flags, base, &[first]);
        let front = f.named_after(front, inst, ".split");
        Some(gep(f, source, flags, front, &[&[zero], rest].concat()))
    } else if f.ctx().is_struct(source) {
        let field = f.int(rest[0])?.low_u64();
        let front = f.offset_pointer(flags, base, f.ctx().field_offset(source, field as usize) as i64);
        Some(gep(f, f.ctx().element_type(source, field)?, flags, front, &[&[zero], &rest[1..]].concat()))
    } else {
        Some(gep(f, f.ctx().element_type(source, 0)?, flags, base, rest))
    }
}

fn resize_index(f: &mut Func, inst: Inst, source: Type, indices: &[Value]) -> Option<Value> {
    let width = f.index_width(inst.into());
    let mut inner = source;
    for (position, &index) in indices.iter().enumerate() {
        let is_field = position > 0 && f.ctx().is_struct(inner);
        if !is_field && f.width(index) != width {
            let (shape, scalar) = (f.ty(index), f.module.ctx.int_type(width));
            let (ty, flags) = (f.module.ctx.shaped_like(shape, scalar), f[inst].flags);
            let resized = if f.width(index) > width {
                f.compute(Op::Cast(Trunc), wrap_flags(flags), ty, &[index])
            } else if flags.contains(Flags::NUSW | Flags::NUW)
                && f.fixed_size(inner).is_some_and(|size| size > 0)
                && position == 0
            {
                f.compute(Op::Cast(ZExt), Flags::NNEG, ty, &[index])
            } else {
                f.cast(SExt, index, ty)
            };
            return with_operand(f, inst, position + 1, resized);
        } else if position > 0 {
            inner = f.ctx().element_type(inner, if is_field { f.int(index)?.low_u64() } else { 0 })?;
        }
    }
    None
}

/// What the flags of an address promise of the arithmetic on its offset.
fn wrap_flags(flags: Flags) -> Flags {
    (flags & Flags::NUW) | if flags.contains(Flags::NUSW) { Flags::NSW } else { Flags::empty() }
}

fn constant_offset(f: &mut Func, inst: Inst, source: Type, offset: i64) -> Option<Value> {
    let (base, flags) = (f.operand(inst, 0), f[inst].flags);
    let (root, inner, inner_flags) = f.strip_offsets(base);
    let (total, both) = (offset.wrapping_add(inner), flags & inner_flags);
    let mut merged = if root == base || both.contains(Flags::INBOUNDS) { both } else { both & Flags::NUW };
    if f.is_alloca(root) && u64::try_from(total).is_ok_and(|total| Some(total) <= f.object_size(root)) {
        merged |= Flags::INBOUNDS;
    }
    if merged.contains(Flags::NUSW) && total >= 0 {
        merged |= Flags::NUW;
    }
    // The constants on either side of a variable step meet, where that loses no flag.
    if let Some(step) =
        base.as_inst().filter(|&step| matches!(f[step].op, Op::Gep(_)) && root == base && f.has_one_use(step))
        && let &[start, index] = f.operands(step)
        && let (origin, first, first_flags) = f.strip_offsets(start)
        && origin != start
        && f.is_pointer(start)
        && f.has_one_use(start)
        && [flags, f[step].flags, first_flags].iter().all(|flags| flags.is_empty())
    {
        let moved = f.offset_pointer(flags, origin, first.wrapping_add(offset));
        return Some(f.compute(f[step].op, flags, f.ty(base), &[moved, index]));
    }
    let is_bytes = source == Type::I8 && f.width(f.operand(inst, 1)) == f.index_width(base);
    if root == base && is_bytes && merged == flags {
        return None;
    } else if root == base && total != 0 && base.as_const().is_none() {
        // Nearly every address of a front end comes this way once, and nothing else need be looked at again for it.
        let index_type = f.module.ctx.index_type(f[inst].ty);
        let offset = f.constant(index_type, total);
        f.body.truncate_operands(inst, 2);
        f.body.set_operand(inst, 1, offset);
        (f.body[inst].op, f.body[inst].flags) = (Op::Gep(Type::I8), merged);
        return Some(inst.into());
    }
    Some(f.offset_pointer(merged, root, total))
}

fn one_index(f: &mut Func, inst: Inst, source: Type, index: Value) -> Option<Value> {
    let (base, flags) = (f.operand(inst, 0), f[inst].flags);
    let size = f.fixed_size(source).map(|_| f.ctx().size_of(source))?;
    // p[i][j] is p[i + j], if that sum needs no addition.
    if let Some(inner) = base.as_inst().filter(|&inner| f[inner].op == Op::Gep(source) && f.has_one_use(inner))
        && let &[root, first] = f.operands(inner)
        && f.ty(first) == f.ty(index)
        && let Some(sum) = simplify_binary(f, Add, first, index)
    {
        let both = flags & f[inner].flags;
        return Some(gep(
            f,
            source,
            if both.contains(Flags::INBOUNDS) { both } else { both & Flags::NUW },
            root,
            &[sum],
        ));
    }
    // An exact quotient by the size counts bytes.
    if let Shape::Binary(op @ (SDiv | UDiv | AShr | LShr), bytes, by) = f.shape(index)
        && f.has(index, Flags::EXACT)
        && let Some(by) = f.int(by).and_then(|by| by.to_u64())
        && size > 1
        && if op.is_shift() { size.is_power_of_two() && by == size.ilog2().into() } else { by == size }
        && (matches!(op, SDiv | AShr) || !flags.contains(Flags::NUSW))
    {
        let kept = if matches!(op, SDiv | AShr) { flags - Flags::NUW } else { flags };
        return Some(gep(f, Type::I8, kept, base, &[bytes]));
    }
    match f.shape(index) {
        _ if !f.has_one_use(index) => {}
        // Two scales are one.
        Shape::Binary(Mul | Shl, _, scale) if size > 1 && f.int(scale).is_some() => {
            let offset = f.flagged(Mul, wrap_flags(flags), index, size as i64);
            return Some(gep(f, Type::I8, flags, base, &[offset]));
        }
        // p[i + j] is p[i][j], where the flags stay true. To lose them would blind the loop passes.
        Shape::Binary(op @ (Add | Or), a, b) if op == Add || f.has(index, Flags::DISJOINT) => {
            let is_unsigned = flags.contains(Flags::NUW) && (op == Or || f.has(index, Flags::NUW));
            if flags.is_empty() || is_unsigned {
                let front = gep(f, source, flags, base, &[a]);
                return Some(gep(f, source, flags, front, &[b]));
            }
        }
        _ => {}
    }
    let is_forwards = flags.contains(Flags::NUSW) && !flags.contains(Flags::NUW) && f.is_non_negative(index);
    if is_forwards { add_flags(f, inst, Flags::NUW) } else { None }
}

/// An address and those that it is derived from.
fn ancestors(f: &Func, pointer: Value) -> List<Value> {
    let base =
        |&pointer: &Value| f.as_gep(pointer).map(|(_, _, operands)| operands[0]).filter(|&base| f.is_pointer(base));
    std::iter::successors(Some(pointer), base).take(MAX_STEPS + 1).collect()
}

/// The steps from a common base to each of two addresses, and the flags that they all have.
struct Paths {
    steps: [List<Value>; 2],
    flags: Flags,
}

impl Paths {
    fn between(f: &Func, a: Value, b: Value) -> Option<Paths> {
        let is_derived = |pointer: Value| pointer.as_const().is_some() || matches!(f.op(pointer), Some(Op::Gep(_)));
        if !f.is_pointer(a) || f.ty(a) != f.ty(b) || !(is_derived(a) || is_derived(b)) {
            return None;
        }
        let mut steps = [ancestors(f, a), ancestors(f, b)];
        let base = *steps[0].iter().find(|base| steps[1].contains(base))?;
        let (mut flags, mut kept_indices) = (Flags::INBOUNDS | Flags::NUW, 0);
        for path in &mut steps {
            path.truncate(path.iter().position(|&step| step == base)?);
            let mut is_kept = false;
            for &step in path.iter() {
                let (source, own, operands) = f.as_gep(step)?;
                f.gep_steps(source, &operands[1..])?;
                flags &= own;
                is_kept |= !f.has_one_use(step);
                kept_indices += operands[1..].iter().filter(|index| is_kept && index.as_const().is_none()).count();
            }
        }
        // The arithmetic of an address that lives on is done twice.
        (kept_indices <= 2).then_some(Paths { steps, flags })
    }

    fn offsets(&self, f: &mut Func, ty: Type) -> [Value; 2] {
        let flags = if self.flags.contains(Flags::INBOUNDS) { self.flags } else { self.flags & Flags::NUW };
        [0, 1].map(|side| {
            let mut sum = f.zero(ty);
            for &step in self.steps[side].iter().rev() {
                let offset = offset_of(f, step, ty);
                sum = if f.is_zero(sum) { offset } else { f.flagged(Add, wrap_flags(flags), sum, offset) };
            }
            sum
        })
    }
}

/// The offset of an address of a fixed size from its base.
fn offset_of(f: &mut Func, address: Value, ty: Type) -> Value {
    let (source, flags, operands) = f.as_gep(address).expect("it is an address");
    let (flags, mut sum) = (wrap_flags(flags), f.zero(ty));
    for step in f.gep_steps(source, &operands[1..]).expect("its sizes are fixed") {
        let term = match step {
            GepStep::Field(offset) => f.constant(ty, offset as i64),
            GepStep::Element(index, size) => {
                let index = f.resize(SExt, index, ty);
                if size == 1 { index } else { f.flagged(Mul, flags, index, size as i64) }
            }
        };
        sum = if f.is_zero(sum) { term } else { f.flagged(Add, flags, sum, term) };
    }
    sum
}

/// The difference of two addresses with one base.
pub(super) fn distance(f: &mut Func, a: Value, b: Value, ty: Type) -> Option<Value> {
    let paths = Paths::between(f, a, b).filter(|_| f.type_width(ty) <= f.index_width(a))?;
    let index_type = f.ty(a);
    let index_type = f.module.ctx.index_type(index_type);
    let [first, second] = paths.offsets(f, index_type);
    let flags = if paths.flags.contains(Flags::INBOUNDS) { Flags::NSW } else { Flags::empty() };
    let difference = if f.is_zero(second) { first } else { f.flagged(Sub, flags, first, second) };
    Some(f.cast(Trunc, difference, ty))
}

pub(super) fn compare(f: &mut Func, predicate: IntPredicate, a: Value, b: Value) -> Option<Value> {
    if predicate.is_signed() {
        return None;
    } else if let Some(paths) = Paths::between(f, a, b) {
        let predicate = match paths.flags {
            flags if predicate.is_equality() || flags.contains(Flags::NUW) => predicate,
            flags if flags.contains(Flags::INBOUNDS) => predicate.flip_signedness(),
            _ => return None,
        };
        let ty = f.ty(a);
        let ty = f.module.ctx.index_type(ty);
        let [first, second] = paths.offsets(f, ty);
        return Some(f.icmp(predicate, first, second));
    }
    let first =
        a.as_inst().filter(|&first| matches!(f[first].op, Op::Gep(_)) && f.ty(f.operand(first, 0)) == f.ty(a))?;
    if f.is_zero(b) && predicate.is_equality() && f.has(a, Flags::INBOUNDS) && f.is_pointer(a) && !f.null_is_valid(a) {
        return Some(f.icmp(predicate, f.operand(first, 0), b));
    }
    // Equal offsets from two bases.
    let second = b.as_inst().filter(|&second| f[second].op == f[first].op && f.ty(f.operand(second, 0)) == f.ty(a))?;
    let keeps_order = predicate.is_equality() || (f.flags(a) & f.flags(b)).intersects(Flags::NUSW | Flags::NUW);
    (keeps_order && f.operands(first)[1..] == f.operands(second)[1..])
        .then(|| f.icmp(predicate, f.operand(first, 0), f.operand(second, 0)))
}

/// An address that starts from a number is a sum.
pub(super) fn as_number(f: &mut Func, address: Value, ty: Type) -> Option<Value> {
    let (source, flags, operands) = f.as_gep(address).filter(|_| f.has_one_use(address) && f.is_pointer(address))?;
    f.gep_steps(source, &operands[1..]).filter(|_| f.type_width(ty) == f.index_width(address))?;
    let start = match f.source_of(operands[0], IntToPtr) {
        _ if f.is_zero(operands[0]) => return Some(offset_of(f, address, ty)),
        start => start.filter(|&start| f.ty(start) == ty && f.has_one_use(operands[0]))?,
    };
    let offset = offset_of(f, address, ty);
    Some(f.flagged(Add, flags & Flags::NUW, start, offset))
}
