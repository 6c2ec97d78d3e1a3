//! The objects that pointers point into: their size, their alignment, and whether their address escapes.

use flint_ir::{Captures, GlobalKind, Linkage};

use super::address::Address;
use crate::ir::calls::is_interposable;
use crate::prelude::*;

/// How many uses of an object are followed before it is taken to escape.
const MAX_USES: usize = 400;

/// What code that is out of sight may do with a local object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Escape {
    Never,
    ForReading,
    Fully,
}

impl Func<'_> {
    /// The pointer that this one is known to equal, through a cast, an alias or a call that returns its argument.
    pub(crate) fn same_pointer(&self, pointer: Value) -> Option<Value> {
        if matches!(pointer, Value::Arg(_)) || matches!(self.op(pointer), Some(Op::Load(_) | Op::Alloca { .. })) {
            return None;
        }
        match self.shape(pointer) {
            Shape::Cast(BitCast | AddrSpaceCast, source) => Some(source).filter(|&source| self.is_pointer(source)),
            Shape::Intrinsic(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup, source, _) => {
                Some(source)
            }
            _ if let Some(id) = self.module.as_global(pointer) => match self.module.globals[id].kind {
                GlobalKind::Alias(target) if !is_interposable(self.module, id) => Some(target.into()),
                _ => None,
            },
            _ => match self.op(pointer)? {
                Op::Phi if self.operands(pointer.as_inst()?).len() == 2 => Some(self.operand(pointer.as_inst()?, 0)),
                _ => self.returned_argument(pointer.as_inst()?),
            },
        }
    }

    /// The pointer that this one is derived from by offsets and casts.
    pub(crate) fn underlying_object(&self, mut pointer: Value) -> Value {
        for _ in 0..16 {
            let base = match pointer {
                Value::Inst(inst) => matches!(self[inst].op, Op::Gep(_)).then(|| self.operand(inst, 0)),
                Value::Const(_) => self.as_gep(pointer).map(|gep| gep.2[0]),
                _ => None,
            };
            match base.filter(|&base| self.is_pointer(base)).or_else(|| self.same_pointer(pointer)) {
                Some(base) => pointer = base,
                None => break,
            }
        }
        pointer
    }

    /// Every object that a pointer may be derived from, through phis and selects too, unless there are many.
    pub(crate) fn underlying_objects(&self, pointer: Value) -> Option<List<Value>> {
        let first = self.underlying_object(pointer);
        if !matches!(self.op(first), Some(Op::Phi | Op::Select)) {
            return Some(smallvec![first]);
        }
        let (mut objects, mut seen, mut pending) = (List::new(), SmallVec::<[Value; 16]>::new(), List::new());
        pending.push(first);
        while let Some(pointer) = pending.pop() {
            let object = self.underlying_object(pointer);
            if seen.contains(&object) {
                continue;
            }
            seen.push(object);
            match (self.shape(object), self.as_phi(object)) {
                _ if seen.len() + pending.len() > 16 => return None,
                (Shape::Select(_, a, b), _) => pending.extend([a, b]),
                (_, Some(phi)) => pending.extend(self.incoming(phi).take(17).map(|(value, _)| value)),
                _ => objects.push(object),
            }
        }
        Some(objects)
    }

    pub(crate) fn is_alloca(&self, value: Value) -> bool {
        matches!(self.op(value), Some(Op::Alloca { .. }))
    }

    /// Whether nothing outside this call of the function can know an object until its address escapes.
    pub(crate) fn is_local_object(&self, object: Value) -> bool {
        self.is_alloca(object)
            || self.value_has(object, AttrKind::NoAlias)
            || self.value_has(object, AttrKind::ByVal)
            || object.as_inst().is_some_and(|inst| self.is_library_allocation(inst))
    }

    /// Whether a pointer is the start of an object that no other such pointer reaches.
    pub(crate) fn is_identified_object(&self, object: Value) -> bool {
        let global = self.module.as_global(object).map(|id| &self.module.globals[id].kind);
        self.is_local_object(object) || matches!(global, Some(GlobalKind::Variable(_) | GlobalKind::Function(_)))
    }

    /// Whether an object ends with the function: an `alloca` or a `byval` parameter.
    pub(crate) fn is_frame_object(&self, object: Value) -> bool {
        self.is_alloca(object) || self.value_has(object, AttrKind::ByVal)
    }

    /// The size of the object that a pointer is the start of.
    pub(crate) fn object_size(&self, object: Value) -> Option<u64> {
        let size_of = |ty| self.fixed_size(ty).map(|_| self.ctx().size_of(ty));
        let number = |value| self.int(value)?.to_u64();
        if let Some(id) = self.module.as_global(object) {
            let global = &self.module.globals[id];
            global.variable().filter(|_| !global.is_declaration() && !is_interposable(self.module, id))?;
            return size_of(global.value_type);
        } else if let Some(&Attribute::Type(_, ty)) = self.value_attribute(object, AttrKind::ByVal) {
            return size_of(ty);
        }
        let inst = object.as_inst()?;
        match (self[inst].op, self.library(inst), self.call_args(inst)) {
            (Op::Alloca { ty, .. }, ..) => size_of(ty)?.checked_mul(number(self.operand(inst, 0))?),
            (_, Some(Library::Malloc), &[size]) => number(size),
            (_, Some(Library::Calloc), &[count, size]) => number(count)?.checked_mul(number(size)?),
            _ => None,
        }
    }

    /// How many bytes can be read at a pointer that is not derived from another.
    pub(crate) fn dereferenceable_bytes(&self, base: Value) -> u64 {
        let own = match (self.module.as_global(base), self.value_attribute(base, AttrKind::StructRet)) {
            (Some(id), _) => {
                let global = &self.module.globals[id];
                // The type of an alias says nothing of what it points to.
                let is_object = global.variable().is_some() && global.linkage != Linkage::ExternWeak;
                self.fixed_size(global.value_type).filter(|_| is_object)
            }
            (_, Some(&Attribute::Type(_, ty))) => self.fixed_size(ty),
            _ => self.object_size(base).filter(|_| self.is_frame_object(base)),
        };
        let declared = self.value_number(base, AttrKind::Dereferenceable, MdKind::DEREFERENCEABLE);
        let unless_null = self.value_number(base, AttrKind::DereferenceableOrNull, MdKind::DEREFERENCEABLE_OR_NULL);
        own.max(declared).max(unless_null.filter(|_| self.value_has(base, AttrKind::NonNull))).unwrap_or(0)
    }

    fn base_align(&self, base: Value) -> Align {
        if let Some(Op::Alloca { align, .. }) = self.op(base) {
            return align;
        } else if let Some(id) = self.module.as_global(base) {
            let global = &self.module.globals[id];
            if global.variable().is_none() {
                // On ARM the lowest bit of a function's address says whether it is Thumb code.
                return Align::ONE;
            }
            let sized = self.ctx().is_sized(global.value_type);
            return global.align.or(sized.then(|| self.ctx().align_of(global.value_type))).unwrap_or(Align::ONE);
        }
        self.value_number(base, AttrKind::Align, MdKind::ALIGN).and_then(Align::new).unwrap_or(Align::ONE)
    }

    /// The alignment that a pointer is known to have.
    pub(crate) fn known_align(&self, pointer: Value) -> Align {
        let address = Address::of(self, pointer);
        self.base_align(address.base).at_offset(address.offset as u64 | address.stride().unwrap_or(0))
    }

    /// Whether a load can be done anywhere that the pointer is available.
    pub(crate) fn can_load(&self, pointer: Value, ty: Type, align: Align) -> bool {
        let (base, offset, _) = self.strip_offsets(pointer);
        let end = u64::try_from(offset).ok().zip(self.fixed_size(ty)).map(|(offset, size)| offset.saturating_add(size));
        end.is_some_and(|end| end <= self.dereferenceable_bytes(base)) && self.known_align(pointer) >= align
    }

    pub(crate) fn is_non_null(&self, mut pointer: Value) -> bool {
        let invalid_null = !self.null_is_valid(pointer);
        for _ in 0..6 {
            let marked = pointer.as_inst().is_some_and(|inst| self.attachment(inst, MdKind::NONNULL).is_some());
            if marked || self.value_has(pointer, AttrKind::NonNull) {
                return true;
            } else if let Some(id) = self.module.as_global(pointer) {
                let global = &self.module.globals[id];
                let absolute = global.attachment(MdKind::ABSOLUTE_SYMBOL).is_some();
                return self.ty(pointer) == Type::PTR && global.linkage != Linkage::ExternWeak && !absolute;
            } else if self.is_alloca(pointer) || self.dereferenceable_bytes(pointer) > 0 {
                return invalid_null;
            }
            match self.as_gep(pointer) {
                Some((_, flags, operands))
                    if flags.contains(Flags::NUW) || (invalid_null && flags.contains(Flags::INBOUNDS)) =>
                {
                    pointer = operands[0];
                }
                _ => break,
            }
        }
        false
    }

    /// Whether a pointer into the object may be stored, returned or passed where it could be kept.
    pub(super) fn escape(&self, object: Value) -> Escape {
        let mut escape = Escape::Never;
        let is_bounded = self.visit_derived_uses(object, |used| match self[used.user].op {
            Op::Load(access) => !access.volatile,
            Op::Store(access) => used.index != 0 && !access.volatile,
            Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => used.index == 0 && !access.volatile,
            Op::ICmp(_) | Op::VaArg => true,
            op if op.call().is_none() => false,
            _ if used.index == 0 || self.is_deopt_state(used) || !self.may_capture(used.user, used.index - 1) => true,
            _ => {
                escape = Escape::ForReading;
                let to_write = u64::from((Captures::PROVENANCE - Captures::READ_PROVENANCE).bits());
                let captures = self.param_attribute(used.user, used.index - 1, AttrKind::Captures);
                matches!(captures, Some(&Attribute::Int(_, bits)) if (bits | bits >> 4) & to_write == 0)
            }
        });
        if is_bounded { escape } else { Escape::Fully }
    }

    /// Visits the uses of a pointer and of all that are derived from it, less those that derive one.
    /// Returns false if the visitor did, or if there are too many.
    pub(crate) fn visit_derived_uses(&self, pointer: Value, mut visit: impl FnMut(flint_ir::Use) -> bool) -> bool {
        let (mut pending, mut merges, mut budget): (List<Value>, _, _) =
            (smallvec![pointer], FxHashSet::default(), MAX_USES);
        while let Some(pointer) = pending.pop() {
            for used in self.uses(pointer) {
                budget -= 1;
                match self[used.user].op {
                    _ if budget == 0 => return false,
                    Op::Gep(_) | Op::Cast(BitCast | AddrSpaceCast) if self.is_pointer(used.user) => {
                        pending.push(used.user.into())
                    }
                    Op::Phi | Op::Select => pending.extend(merges.insert(used.user).then_some(used.user.into())),
                    _ if !visit(used) => return false,
                    _ => {}
                }
            }
        }
        true
    }

    /// Whether nothing can write to an object while the function runs.
    pub(crate) fn is_constant_object(&self, object: Value) -> bool {
        let variable = self.module.as_global(object).and_then(|id| self.module.globals[id].variable());
        let read_only = matches!(object, Value::Arg(_))
            && (self.value_has(object, AttrKind::ReadOnly) || self.value_has(object, AttrKind::ReadNone));
        variable.is_some_and(|variable| variable.constant) || (read_only && self.value_has(object, AttrKind::NoAlias))
    }
}
