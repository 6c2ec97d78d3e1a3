//! Finds which bytes of an `alloca` each use touches, and where it can be cut.

use std::ops::Range;

use crate::prelude::*;

/// The most pieces that one `alloca` is cut into.
const MAX_PIECES: usize = 1024;
/// The largest piece, in bytes, that is held in an integer when its accesses disagree on a type.
const MAX_INTEGER_SIZE: u64 = 128;

/// One use of some bytes.
pub(super) struct Slice {
    pub(super) inst: Inst,
    /// Which operand is the pointer.
    pub(super) operand: usize,
    pub(super) bytes: Range<u64>,
    /// The type of a load or store.
    ty: Option<Type>,
    /// Whether it can be done a part at a time.
    splittable: bool,
    /// Whether it has to stay an access to memory.
    pinned: bool,
}

/// A stretch of the `alloca` that becomes one of its own.
pub(super) struct Piece {
    pub(super) bytes: Range<u64>,
    pub(super) ty: Type,
    /// Whether it is to be loaded and stored only whole, so that it can be promoted.
    pub(super) is_register: bool,
}

pub(super) struct Layout {
    pub(super) slices: Vec<Slice>,
    pub(super) pieces: Vec<Piece>,
    /// Lifetime markers, and accesses that are empty or out of bounds. None is left on the old `alloca`.
    pub(super) dead: Vec<Inst>,
    /// The operands of assumptions that point into it.
    pub(super) assumed: Vec<flint_ir::Use>,
}

pub(super) fn analyze(f: &mut Func, alloca: Inst) -> Option<Layout> {
    let Op::Alloca { ty, swifterror: false, .. } = f[alloca].op else { return None };
    let size = f.object_size(alloca.into()).filter(|&size| size < 1 << 32)?;
    let mut layout = Layout { slices: Vec::new(), pieces: Vec::new(), dead: Vec::new(), assumed: Vec::new() };
    let mut pending = vec![(alloca, 0_i64)];
    while let Some((pointer, offset)) = pending.pop() {
        for used in f.uses(pointer) {
            match f[used.user].op {
                Op::Gep(source) if f.is_pointer(used.user) && !f.is_unused(used.user) => {
                    pending.push((used.user, offset.checked_add(f.gep_offset(source, &f.operands(used.user)[1..])?)?));
                }
                Op::Cast(BitCast) if f.is_pointer(used.user) => pending.push((used.user, offset)),
                _ if f.intrinsic(used.user) == Some(Intrinsic::Assume) => layout.assumed.push(used),
                _ if f.is_lifetime_marker(used.user) || f.is_dead(used.user) => layout.dead.push(used.user),
                _ => match slice_of(f, used, offset as u64)? {
                    slice if slice.bytes.is_empty() || slice.bytes.start >= size => layout.dead.push(used.user),
                    slice if slice.bytes.end <= size => layout.slices.push(slice),
                    _ => return None,
                },
            }
        }
    }
    let mut seen = FxHashSet::default();
    // A copy within the object would need both its ends cut alike.
    (layout
        .slices
        .iter()
        .map(|slice| slice.inst)
        .chain(distinct(layout.dead.iter().copied()))
        .all(|inst| seen.insert(inst)))
    .then_some(())?;
    layout.slices.sort_by_key(|slice| (slice.bytes.start, std::cmp::Reverse(slice.bytes.end), slice.inst));
    let stretches = cut(&layout.slices);
    let mut users = vec![List::new(); stretches.len()];
    for slice in layout.slices.iter().filter(|_| stretches.len() <= MAX_PIECES) {
        overlapping(&stretches, |stretch| stretch, &slice.bytes).for_each(|index| users[index].push(slice));
    }
    let pieces = stretches.into_iter().zip(users).map(|(bytes, users)| piece(f, ty, bytes, &users));
    layout.pieces = pieces.collect();
    (layout.pieces.len() <= MAX_PIECES).then_some(layout)
}

/// The indices of those of some sorted, disjoint stretches that share bytes with `bytes`.
pub(super) fn overlapping<T>(all: &[T], stretch: impl Fn(&T) -> &Range<u64>, bytes: &Range<u64>) -> Range<usize> {
    all.partition_point(|item| stretch(item).end <= bytes.start)
        ..all.partition_point(|item| stretch(item).start < bytes.end)
}

fn slice_of(f: &Func, used: flint_ir::Use, start: u64) -> Option<Slice> {
    let (inst, operand) = (used.user, used.index);
    let (size, ty, splittable, pinned) = match (f[inst].op, operand) {
        (Op::Load(access), _) | (Op::Store(access), 1) => {
            let ty = f.accessed(inst)?.1;
            (
                f.fixed_size(ty)?,
                Some(ty),
                access.is_plain() && f.ctx().is_int(ty) && f.is_bit_container(ty),
                access.volatile,
            )
        }
        (Op::Call(_), 1 | 2) => {
            let write = f.as_block_write(inst)?;
            (write.size?, None, !write.volatile, write.volatile)
        }
        _ => return None,
    };
    Some(Slice { inst, operand, bytes: start..start.saturating_add(size), ty, splittable, pinned })
}

/// The stretches that become pieces: each run of overlapping unsplittable slices, and what lies between them.
fn cut(slices: &[Slice]) -> Vec<Range<u64>> {
    // An integer access is split only to free another that lies strictly inside it.
    let typed: Vec<&Slice> = slices.iter().filter(|slice| slice.ty.is_some()).collect();
    let holds_another = |slice: &Slice| {
        let from = typed
            .partition_point(|other| (other.bytes.start, !other.bytes.end) <= (slice.bytes.start, !slice.bytes.end));
        typed[from..]
            .iter()
            .take_while(|other| other.bytes.start < slice.bytes.end)
            .any(|other| other.bytes.end <= slice.bytes.end)
    };
    let solid =
        merged(slices.iter().filter(|slice| !slice.splittable || (slice.ty.is_some() && !holds_another(slice))));
    let mut stretches = Vec::new();
    for covered in merged(slices.iter()) {
        let mut at = covered.start;
        for stretch in &solid[overlapping(&solid, |stretch| stretch, &covered)] {
            stretches.extend([at..stretch.start, stretch.clone()]);
            at = stretch.end;
        }
        stretches.push(at..covered.end);
    }
    stretches.retain(|stretch| !stretch.is_empty());
    stretches
}

fn merged<'a>(slices: impl Iterator<Item = &'a Slice>) -> Vec<Range<u64>> {
    let mut runs: Vec<Range<u64>> = Vec::new();
    for slice in slices {
        match runs.last_mut().filter(|run| slice.bytes.start < run.end) {
            Some(run) => run.end = run.end.max(slice.bytes.end),
            None => runs.push(slice.bytes.clone()),
        }
    }
    runs
}

/// The innermost member of a type that is exactly these bytes.
fn member_type(ctx: &Context, mut ty: Type, bytes: &Range<u64>) -> Option<Type> {
    let (mut offset, mut found) = (bytes.start, None);
    loop {
        if offset == 0 && ctx.size_of(ty) == bytes.end - bytes.start {
            found = Some(ty);
        }
        let inner = ctx.is_aggregate(ty).then(|| crate::simplify::element_at(ctx, ty, offset)).flatten();
        let Some((index, start)) = inner else { return found };
        (ty, offset) = (ctx.element_type(ty, index)?, offset - start);
    }
}

fn piece(f: &mut Func, whole: Type, bytes: Range<u64>, users: &[&Slice]) -> Piece {
    let size = bytes.end - bytes.start;
    let exact = users.iter().filter(|slice| slice.bytes == bytes).filter_map(|slice| slice.ty);
    let member = member_type(f.ctx(), whole, &bytes).filter(|&ty| f.ctx().store_size_of(ty) == size);
    // A pointer or a vector is the better register, since it cannot be taken apart for free.
    let natural = exact.min_by_key(|&ty| !f.ctx().is_ptr(ty) && !f.ctx().is_vector(ty)).or(member);
    let is_typed = users.iter().any(|slice| slice.ty.is_some());
    let integer = (size <= if is_typed { MAX_INTEGER_SIZE } else { 8 }) && (is_typed || size.is_power_of_two());
    let integer = integer.then(|| f.module.ctx.int_type(8 * size as u32));
    let serves = |&ty: &Type| {
        let takes = |slice: &&Slice| match slice.ty {
            _ if slice.pinned => false,
            Some(accessed) if accessed == ty && slice.bytes == bytes => true,
            Some(accessed) => f.is_bit_container(ty) && f.is_bit_container(accessed),
            None => f.is_bit_container(ty),
        };
        !f.ctx().is_aggregate(ty) && users.iter().all(takes)
    };
    match natural.filter(serves).or(integer.filter(serves)) {
        Some(ty) => Piece { bytes, ty, is_register: true },
        None => {
            Piece { bytes, ty: natural.unwrap_or_else(|| f.module.ctx.array_type(Type::I8, size)), is_register: false }
        }
    }
}
