//! Holds values and accesses to what attributes and metadata promise of them.

use flint_ir::{
    AttrKind, AttrListData, AttrSet, Attribute, Body, Inst, Int, MdKind, MemoryEffects, MemoryLocation, ModRef, Type,
};
use smallvec::SmallVec;

use super::floats::possible_classes;
use super::{Frame, Machine};
use crate::memory::{Life, Storage};
use crate::stop::{Step, Stop};
use crate::value::{Bits, Lane, Lanes, ObjectId, Origin, Pointer};

/// What an active function has promised about its use of memory.
pub(super) struct Limits<'a> {
    attrs: &'a AttrListData,
    effects: MemoryEffects,
    /// The objects that its arguments point to, each with the argument's position.
    pointees: SmallVec<[(ObjectId, usize); 4]>,
    /// Objects from this one on were allocated during the call, and are its own business.
    first_local: u32,
}

/// One promise about a scalar, whose breach makes it poison.
#[derive(Clone, Copy)]
enum Promise<'p> {
    NonNull,
    Aligned(u64),
    Within(&'p [(Int, Int)]),
    NotOfClass(u32),
}

/// Whether every member of `bits` lies in the half-open range, which may wrap.
fn is_within(bits: &Bits, (low, high): &(Int, Int)) -> bool {
    let [least, most] = [bits.value.sub(low), bits.greatest().sub(low)];
    least.ucmp(&most).is_le() && most.ucmp(&high.sub(low)).is_lt()
}

/// How a pointer parameter with these attributes may be used.
pub(super) fn allowed_through(ctx: &flint_ir::Context, set: AttrSet) -> ModRef {
    let mut allowed = ModRef::all();
    for attribute in ctx.attrs(set) {
        match attribute.kind() {
            Some(AttrKind::ReadNone) => allowed = ModRef::empty(),
            Some(AttrKind::ReadOnly) => allowed -= ModRef::WRITE,
            Some(AttrKind::WriteOnly) => allowed -= ModRef::READ,
            _ => {}
        }
    }
    allowed
}

impl<'a> Machine<'a, '_> {
    fn keep(&mut self, promise: Promise<'_>, lane: &mut Lane, scalar: Type) -> Step<()> {
        // An address within an object is not null, and saying so does not depend on where the object lies.
        if let &mut Lane::Pointer(pointer) = lane
            && pointer.object != ObjectId::Null
        {
            let object = self.object(pointer.object);
            let holds = match promise {
                Promise::NonNull if (object.bounds.start..=object.bounds.end).contains(&pointer.offset) => Some(true),
                Promise::Aligned(align) => Some(object.align >= align && (pointer.offset as u64).is_multiple_of(align)),
                _ => None,
            };
            if let Some(holds) = holds {
                if !holds {
                    *lane = Lane::Poison;
                }
                return Ok(());
            }
        }
        let Some(bits) = self.number(lane)? else { return Ok(()) };
        let holds = match promise {
            Promise::NonNull => !bits.value.is_zero(),
            Promise::Aligned(align) => bits.greatest().low_u64().is_multiple_of(align),
            Promise::Within(ranges) => ranges.iter().any(|range| is_within(&bits, range)),
            Promise::NotOfClass(mask) => {
                self.ctx.float_kind(scalar).is_none_or(|kind| possible_classes(&bits, kind) & mask == 0)
            }
        };
        if !holds {
            *lane = Lane::Poison;
        }
        Ok(())
    }

    fn keep_all(&mut self, promise: Promise<'_>, lanes: &mut [Lane], ty: Type) -> Step<()> {
        for (lane, scalar) in lanes.iter_mut().zip(self.shapes.scalars(ty)?) {
            self.keep(promise, lane, scalar)?;
        }
        Ok(())
    }

    /// Applies the attributes of a parameter or a result to its value.
    pub(super) fn keep_promises(&mut self, lanes: &mut Lanes, ty: Type, set: AttrSet) -> Step<()> {
        if set == AttrSet::EMPTY {
            return Ok(());
        }
        let ctx = self.ctx;
        for attribute in ctx.attrs(set) {
            let promise = match attribute {
                Attribute::Flag(AttrKind::NonNull) => Promise::NonNull,
                // The copy that a call makes checks the alignment of what it reads.
                Attribute::Int(AttrKind::Align, align) if !ctx.has_attr(set, AttrKind::ByVal) => {
                    Promise::Aligned(*align)
                }
                Attribute::Int(AttrKind::NoFpClass, mask) => Promise::NotOfClass(*mask as u32),
                Attribute::Ranges(AttrKind::Range, ranges) => Promise::Within(ranges),
                _ => continue,
            };
            self.keep_all(promise, lanes, ty)?;
        }
        if ctx.has_attr(set, AttrKind::NoUndef) {
            require_defined(lanes)?;
        }
        if let Some(size) = ctx.attr_int(set, AttrKind::Dereferenceable) {
            self.require_dereferenceable(&lanes[0], ty, size, false)?;
        }
        if let Some(size) = ctx.attr_int(set, AttrKind::DereferenceableOrNull) {
            self.require_dereferenceable(&lanes[0], ty, size, true)?;
        }
        Ok(())
    }

    /// Applies the metadata of a load or a call to its result.
    pub(super) fn keep_metadata_promises(&mut self, body: &Body, inst: Inst, lanes: &mut Lanes) -> Step<()> {
        let (ctx, ty) = (self.ctx, body[inst].ty);
        let number = |node| Some(ctx.md_as_int(ctx.md_operand(node, 0)?)?.low_u64());
        for &(kind, node) in body.attachments(inst) {
            match (kind, number(node)) {
                (MdKind::NONNULL, _) => self.keep_all(Promise::NonNull, lanes, ty)?,
                (MdKind::ALIGN, Some(align)) => self.keep_all(Promise::Aligned(align), lanes, ty)?,
                (MdKind::RANGE, _) => {
                    let bounds: Vec<&Int> =
                        ctx.md_fields(node).iter().filter_map(|field| ctx.md_as_int(field.md()?)).collect();
                    let ranges: Vec<(Int, Int)> =
                        bounds.chunks_exact(2).map(|pair| (pair[0].clone(), pair[1].clone())).collect();
                    self.keep_all(Promise::Within(&ranges), lanes, ty)?;
                }
                _ => {}
            }
        }
        for (kind, or_null) in [(MdKind::DEREFERENCEABLE, false), (MdKind::DEREFERENCEABLE_OR_NULL, true)] {
            if let Some(size) = body.attachment(inst, kind).and_then(number) {
                self.require_dereferenceable(&lanes[0], ty, size, or_null)?;
            }
        }
        if body.attachment(inst, MdKind::NOUNDEF).is_some() {
            require_defined(lanes)?;
        }
        Ok(())
    }

    pub(super) fn require_dereferenceable(&mut self, lane: &Lane, ty: Type, size: u64, or_null: bool) -> Step<()> {
        let is_null = match lane {
            Lane::Pointer(pointer) => pointer.object == ObjectId::Null && pointer.offset == 0,
            lane => lane.as_known().is_some_and(Int::is_zero),
        };
        if or_null && is_null {
            return Ok(());
        }
        let pointer = self.resolve(lane, ty, false)?;
        let object = self.object(pointer.object);
        if object.life == Life::Freed || !object.spans(pointer.offset, size) {
            return Err(Stop::Undefined("a dereferenceable pointer that is not"));
        }
        Ok(())
    }

    pub(super) fn require_aligned(&mut self, lane: &Lane, ty: Type, align: u64) -> Step<()> {
        let mut lane = lane.clone();
        self.keep(Promise::Aligned(align), &mut lane, ty)?;
        if lane.is_well_defined() { Ok(()) } else { Err(Stop::Undefined("an assumed alignment that does not hold")) }
    }

    pub(super) fn require_non_null(&mut self, lane: &Lane, ty: Type) -> Step<()> {
        let mut lane = lane.clone();
        self.keep(Promise::NonNull, &mut lane, ty)?;
        if lane.is_well_defined() { Ok(()) } else { Err(Stop::Undefined("null where it is assumed not to be")) }
    }

    /// A parameter marked `returned` must be what the function returns.
    pub(super) fn check_returned(&mut self, frame: &Frame<'a>, result: &[Lane]) -> Step<()> {
        for (position, argument) in frame.arguments.iter().enumerate() {
            if !self.ctx.has_attr(frame.attrs.param(position), AttrKind::Returned) {
                continue;
            }
            for (given, returned) in argument.iter().zip(result) {
                if given.is_exact() && returned.is_exact() && self.number(given)? != self.number(returned)? {
                    return Err(Stop::Undefined("a result other than the returned parameter"));
                }
            }
        }
        Ok(())
    }

    pub(super) fn enter_limits(&mut self, attrs: &'a AttrListData, arguments: &[Lanes]) {
        let mut pointees = SmallVec::new();
        for (position, lanes) in arguments.iter().enumerate() {
            for lane in lanes {
                if let Lane::Pointer(pointer) = lane {
                    pointees.push((pointer.object, position));
                }
            }
        }
        let effects = self.ctx.attr_memory(attrs.function);
        self.limits.push(Limits { attrs, effects, pointees, first_local: self.local_count });
    }

    /// How every active function may use the memory that a pointer reaches.
    pub(super) fn allowed_use(&mut self, pointer: Pointer) -> ModRef {
        let object = self.object(pointer.object);
        let is_own_copy = matches!(pointer.object, ObjectId::Parameter(_)) && object.storage == Storage::Stack;
        if is_own_copy || matches!(pointer.object, ObjectId::Global(_)) && !object.writable {
            return ModRef::all();
        }
        let mut allowed = ModRef::all();
        if let (Origin::Parameter(position), Some(outermost)) = (pointer.origin, self.limits.first()) {
            allowed &= allowed_through(self.ctx, outermost.attrs.param(position.into()));
        }
        // Which pointer a callee used is not tracked, so the source assumes the worst and the target the best.
        for (depth, limits) in self.limits.iter().enumerate() {
            if matches!(pointer.object, ObjectId::Local(number) if number >= limits.first_local) {
                continue;
            }
            let through_arguments = limits.effects.at(MemoryLocation::Arguments);
            let otherwise = limits.effects.at(MemoryLocation::Other) | limits.effects.at(MemoryLocation::Errno);
            let mut is_argument = false;
            for &(_, position) in limits.pointees.iter().filter(|(object, _)| *object == pointer.object) {
                is_argument = true;
                if depth > 0 && self.is_source() {
                    allowed &= allowed_through(self.ctx, limits.attrs.param(position));
                }
            }
            allowed &= match pointer.origin {
                Origin::Parameter(_) if depth == 0 => through_arguments,
                // A bare address, such as null, no longer says whether it came from an argument.
                _ if pointer.object == ObjectId::Absolute && !self.is_source() => through_arguments | otherwise,
                _ if !is_argument => otherwise,
                _ if !self.is_source() => through_arguments | otherwise,
                _ if depth == 0 => otherwise,
                _ => through_arguments,
            };
        }
        allowed
    }

    pub(super) fn check_limits(&mut self, pointer: Pointer, mode: ModRef) -> Step<()> {
        if self.allowed_use(pointer).contains(mode) {
            return Ok(());
        }
        Err(Stop::Undefined("an access that the function's attributes rule out"))
    }

    /// How every active function lets a callee use memory that it is not given.
    pub(super) fn allowed_elsewhere(&self) -> ModRef {
        self.limits.iter().fold(ModRef::all(), |allowed, limits| allowed & limits.effects.at(MemoryLocation::Other))
    }

    /// Whether an active function has promised to have no effect that a call could be seen by.
    pub(super) fn is_inside_pure_function(&self) -> bool {
        self.limits.iter().any(|limits| !limits.effects.overall().contains(ModRef::WRITE))
    }

    pub(super) fn is_inside(&self, kind: AttrKind) -> bool {
        self.limits.iter().any(|limits| self.ctx.has_attr(limits.attrs.function, kind))
    }
}

fn require_defined(lanes: &[Lane]) -> Step<()> {
    if lanes.iter().all(Lane::is_well_defined) { Ok(()) } else { Err(Stop::Undefined("poison or undef under noundef")) }
}
