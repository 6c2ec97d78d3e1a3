//! Alias analysis: whether two accesses can touch the same bytes, and what an instruction may do to a location.
//!
//! Both sides of a query are read with the same values of the SSA names that they share. A caller that compares
//! accesses from different rounds of a loop must translate addresses along the edges, as [`Address::on_edge`] does,
//! and must [leave](Tags::leave) the alias scopes that end with a round.

use std::cell::{OnceCell, RefCell};

use flint_ir::{MemoryEffects, MemoryLocation, Ordering, TailKind};

use super::address::Address;
use super::objects::Escape;
use super::{offsets, tbaa};
use crate::facts::scopes::Scopes;
use crate::prelude::*;

/// How many phis and selects deep two addresses are compared choice by choice.
const MAX_CHOICES: u32 = 2;

/// How many bytes an access touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Size {
    Exact(u64),
    /// Any number, from the address on.
    Onward,
    /// Any bytes of the object, on either side of the address.
    Anywhere,
}

impl Size {
    pub(crate) fn exact(self) -> Option<u64> {
        if let Size::Exact(size) = self { Some(size) } else { None }
    }
}

/// The alias metadata of an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Tags {
    pub(crate) tbaa: Option<Metadata>,
    scopes: Option<Metadata>,
    noalias: Option<Metadata>,
}

impl Tags {
    fn of(f: &Func, inst: Inst) -> Tags {
        let mut tags = Tags::default();
        for &(kind, node) in f.attachments(inst) {
            match kind {
                MdKind::TBAA => tags.tbaa = Some(node),
                MdKind::ALIAS_SCOPE => tags.scopes = Some(node),
                MdKind::NOALIAS => tags.noalias = Some(node),
                _ => {}
            }
        }
        tags
    }

    /// Forgets the alias scopes, if any is among those that have `ended`.
    pub(crate) fn leave(&mut self, ctx: &Context, ended: &Scopes) {
        if ended.are_in(ctx, self.scopes) || ended.are_in(ctx, self.noalias) {
            self.scopes = None;
            self.noalias = None;
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Location {
    pub(crate) address: Address,
    pub(crate) size: Size,
    pub(crate) tags: Tags,
}

impl Location {
    pub(crate) fn new(f: &Func, pointer: Value, size: Size) -> Location {
        Location { address: Address::of(f, pointer), size, tags: Tags::default() }
    }

    /// What a load, store or atomic update touches.
    pub(crate) fn of(f: &Func, inst: Inst) -> Option<Location> {
        let (pointer, ty) = f.accessed(inst)?;
        let size = f.fixed_size(ty).map_or(Size::Onward, Size::Exact);
        Some(Location { address: Address::of(f, pointer), size, tags: Tags::of(f, inst) })
    }

    /// What a call may touch through one pointer argument.
    pub(crate) fn of_argument(f: &Func, call: Inst, index: usize) -> Location {
        use Intrinsic as I;
        let size = match f.intrinsic(call) {
            _ if let Some(write) = f.as_block_write(call) => write.size.map_or(Size::Onward, Size::Exact),
            Some(
                I::MemcpyElementUnorderedAtomic | I::MemmoveElementUnorderedAtomic | I::MemsetElementUnorderedAtomic,
            ) => f.int(f.call_args(call)[2]).and_then(|length| length.to_u64()).map_or(Size::Onward, Size::Exact),
            Some(I::MaskedLoad | I::MaskedStore) => Size::Onward,
            _ => Size::Anywhere,
        };
        Location { address: Address::of(f, f.call_args(call)[index]), size, tags: Tags::of(f, call) }
    }

    /// How far into `outer` this location starts, if it lies wholly inside.
    pub(crate) fn offset_within(&self, outer: &Location) -> Option<u64> {
        let offset = u64::try_from(self.address.distance_from(&outer.address)?).ok()?;
        (offset.checked_add(self.size.exact()?)? <= outer.size.exact()?).then_some(offset)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alias {
    No,
    May,
    /// They overlap. The second starts this many bytes after the first, if that is constant.
    Partial(Option<i64>),
    /// They start at the same address.
    Must,
}

/// Answers queries about one function. It stays valid as long as no address escapes that did not before.
#[derive(Default)]
pub(crate) struct Aliases {
    escapes: RefCell<FxHashMap<Value, Escape>>,
    redeclared_scopes: OnceCell<Scopes>,
    /// Absent unless [`Self::remembering`].
    locations: Option<RefCell<Locations>>,
}

/// What each access touches, with the pointer that it had then.
type Locations = FxHashMap<Inst, (Value, Rc<Location>)>;

impl Aliases {
    /// For a pass that looks at each access many times. It may replace values only by equal ones, and must call
    /// [`Self::forget`] when it takes a flag or metadata from an instruction that stays.
    pub(crate) fn remembering() -> Aliases {
        Aliases { locations: Some(RefCell::default()), ..Aliases::default() }
    }

    pub(crate) fn forget(&mut self) {
        if let Some(locations) = &mut self.locations {
            // Clearing would cost its whole capacity each time.
            *locations = RefCell::default();
        }
    }

    /// The same as [`Location::of`].
    pub(crate) fn location(&self, f: &Func, inst: Inst) -> Option<Rc<Location>> {
        let Some(locations) = &self.locations else { return Location::of(f, inst).map(Rc::new) };
        let (pointer, mut locations) = (f.accessed(inst)?.0, locations.borrow_mut());
        if let Some((earlier, location)) = locations.get(&inst)
            && *earlier == pointer
            && location.address.inputs().all(|input| input.as_inst().is_none_or(|input| f.is_live(input)))
        {
            return Some(Rc::clone(location));
        }
        let location = Rc::new(Location::of(f, inst)?);
        locations.insert(inst, (pointer, Rc::clone(&location)));
        Some(location)
    }

    fn tags_may_alias(&self, f: &Func, a: Tags, b: Tags) -> bool {
        let (ctx, enabled) = (f.ctx(), f.knowledge().aliases);
        let by_type = |(a, b): (Metadata, Metadata)| {
            let mut known = f.analyses.tag_pairs.borrow_mut();
            a == b || *known.entry((a.min(b), a.max(b))).or_insert_with(|| tbaa::tags_may_alias(ctx, a, b))
        };
        let by_scope =
            |a: Tags, b: Tags| a.scopes.zip(b.noalias).is_none_or(|(a, b)| tbaa::scopes_may_alias(ctx, a, b));
        (!enabled.types || a.tbaa.zip(b.tbaa).is_none_or(by_type))
            && (!enabled.scopes || (by_scope(a, b) && by_scope(b, a)))
    }

    /// Whether an object can be reached only through pointers that are visibly derived from it.
    pub(crate) fn is_private(&self, f: &Func, object: Value) -> bool {
        self.escape(f, object) == Escape::Never
    }

    fn escape(&self, f: &Func, object: Value) -> Escape {
        // After a `longjmp`, what was written to the heap is read by code that no edge leads to.
        if !f.is_local_object(object) || (!f.is_alloca(object) && f.has_second_return()) {
            return Escape::Fully;
        }
        *self.escapes.borrow_mut().entry(object).or_insert_with(|| f.escape(object))
    }

    /// The alias scopes that may end and begin again between two accesses in different blocks.
    pub(crate) fn redeclared_scopes(&self, f: &Func) -> &Scopes {
        self.redeclared_scopes.get_or_init(|| Scopes::redeclared(f))
    }

    /// Makes a location fit for comparing with accesses in any block and round.
    pub(crate) fn leave_round(&self, f: &Func, location: &mut Location) {
        if location.tags.scopes.or(location.tags.noalias).is_some() {
            location.tags.leave(f.ctx(), self.redeclared_scopes(f));
        }
    }

    pub(crate) fn alias(&self, f: &Func, a: &Location, b: &Location) -> Alias {
        // With different bases, addresses could only say the same, and take longer.
        if a.address.base != b.address.base && !self.tags_may_alias(f, a.tags, b.tags) {
            return Alias::No;
        }
        match if f.knowledge().aliases.basic { self.by_addresses(f, a, b, MAX_CHOICES) } else { Alias::May } {
            Alias::May if a.address.base == b.address.base && !self.tags_may_alias(f, a.tags, b.tags) => Alias::No,
            answer => answer,
        }
    }

    pub(crate) fn may_alias(&self, f: &Func, a: &Location, b: &Location) -> bool {
        self.alias(f, a, b) != Alias::No
    }

    pub(super) fn by_addresses(&self, f: &Func, a: &Location, b: &Location, depth: u32) -> Alias {
        if a.size == Size::Exact(0) || b.size == Size::Exact(0) {
            return Alias::No;
        } else if a.address.base == b.address.base {
            return if f.is_undef(a.address.base) { Alias::No } else { offsets::compare(f, a, b) };
        }
        let (Some(ours), Some(theirs)) = (f.underlying_objects(a.address.base), f.underlying_objects(b.address.base))
        else {
            return Alias::May;
        };
        if ours.iter().any(|object| theirs.contains(object)) {
            return if depth > 0 { self.by_choices(f, a, b, depth - 1) } else { Alias::May };
        }
        let apart = |x, y| self.excludes(f, x, y, b) || self.excludes(f, y, x, a);
        let is_apart =
            ours.iter().all(|&x| theirs.iter().all(|&y| apart(x, y))) || ends_before(f, a, b) || ends_before(f, b, a);
        if is_apart { Alias::No } else { Alias::May }
    }

    /// Whether something about `object` rules out that it is reached by an access which is based on `other`.
    fn excludes(&self, f: &Func, object: Value, other: Value, access: &Location) -> bool {
        if f.is_undef(object) || (f.is_zero(object) && !f.null_is_valid(object)) {
            return true;
        } else if !f.is_identified_object(object) {
            return false;
        }
        let is_part_of_argument = matches!(f.op(other), Some(Op::ExtractValue(_)))
            && matches!(other.as_inst().map(|inst| f.operand(inst, 0)), Some(Value::Arg(_)));
        let from_outside = matches!(other, Value::Arg(_))
            || f.module.as_global(other).is_some()
            || (is_part_of_argument && !matches!(object, Value::Arg(_)));
        let from_escape = match f.op(other) {
            // An address that is made from a number can be that of anything whose own was exposed.
            _ if other.as_const().is_some() => true,
            // A pointer escapes when it is put into an aggregate or a vector.
            Some(Op::Load(_) | Op::Cast(IntToPtr) | Op::ExtractValue(_) | Op::ExtractElement) => true,
            Some(op) => op.call().is_some() && f.same_pointer(other).is_none(),
            None => false,
        };
        let too_small = || {
            let needed = access.size.exact().map_or(0, |size| size.saturating_add(least_offset(access)));
            let promised = if other == access.address.base { f.dereferenceable_bytes(other) } else { 0 };
            f.object_size(object).is_some_and(|size| size < needed.max(promised))
        };
        f.is_identified_object(other)
            || (from_outside && f.is_local_object(object))
            || (from_escape && self.is_private(f, object))
            || too_small()
    }

    /// Whether nothing writes to a location while the function runs.
    pub(crate) fn is_constant(&self, f: &Func, location: &Location) -> bool {
        let enabled = f.knowledge().aliases;
        let all_constant = |objects: List<Value>| objects.iter().all(|&object| f.is_constant_object(object));
        (enabled.types && location.tags.tbaa.is_some_and(|tag| tbaa::is_immutable(f.ctx(), tag)))
            || (enabled.basic && f.underlying_objects(location.address.base).is_some_and(all_constant))
    }

    /// What an instruction may do to a location. One that orders memory counts as both reading and writing it.
    pub(crate) fn effect_on(&self, f: &Func, inst: Inst, location: &Location) -> ModRef {
        let touching = |effect| {
            let overlaps = self.location(f, inst).is_none_or(|own| self.may_alias(f, &own, location));
            if overlaps { effect } else { ModRef::empty() }
        };
        let is_shared = || !self.is_private(f, f.underlying_object(location.address.base));
        let effect = match f[inst].op {
            op if op.access().is_some_and(|access| access.ordering > Ordering::Monotonic) && is_shared() => {
                ModRef::all()
            }
            Op::Load(access) => match self.location(f, inst) {
                // What never changes is not where anything was stored.
                Some(own) if !self.may_alias(f, &own, location) || self.is_constant(f, &own) => ModRef::empty(),
                _ if access.ordering > Ordering::Unordered => ModRef::all(),
                _ => ModRef::READ,
            },
            Op::Store(_) => touching(ModRef::WRITE),
            Op::AtomicRmw(..) | Op::CmpXchg { .. } => touching(ModRef::all()),
            Op::Call(_) | Op::Invoke(_) | Op::CallBr(_) => self.call_effect_on(f, inst, location),
            Op::Fence(..) if !is_shared() => ModRef::empty(),
            _ => f.memory_effect(inst),
        };
        if effect.contains(ModRef::WRITE) && self.is_constant(f, location) {
            // A read of a constant global is in nothing's way, since nothing writes that before or after.
            let is_global = |objects: List<Value>| objects.iter().all(|&object| object.as_const().is_some());
            let is_unseen =
                f[inst].op.call().is_some() && f.underlying_objects(location.address.base).is_some_and(is_global);
            return if is_unseen { ModRef::empty() } else { effect & ModRef::READ };
        }
        effect
    }

    pub(crate) fn may_modify(&self, f: &Func, inst: Inst, location: &Location) -> bool {
        f.may_write(inst) && self.effect_on(f, inst, location).contains(ModRef::WRITE)
    }

    fn call_effect_on(&self, f: &Func, call: Inst, location: &Location) -> ModRef {
        let mut effects = f.call_effects(call);
        if !self.tags_may_alias(f, Tags::of(f, call), location.tags) {
            return ModRef::empty();
        } else if !f.knowledge().aliases.basic {
            return effects.overall();
        }
        let object = f.underlying_object(location.address.base);
        let is_tail =
            f[call].op.call().is_some_and(|call| matches!(call.tail, Some(TailKind::Tail | TailKind::MustTail)));
        let args = f.call_args(call);
        let copies_argument = || (0..args.len()).any(|index| f.param_has(call, index, AttrKind::ByVal));
        match f.intrinsic(call) {
            _ if f.call_has(call, AttrKind::ReturnsTwice) => return ModRef::all(),
            _ if is_tail && f.is_alloca(object) && !copies_argument() && f.intrinsic(call).is_none() => {
                return ModRef::empty();
            }
            _ if object != call.into() && f.is_library_allocation(call) => {
                effects = effects.intersect(MemoryEffects::only(MemoryLocation::Errno, ModRef::WRITE));
            }
            Some(Intrinsic::StackRestore)
                if object.as_inst().is_some_and(|inst| f.is_alloca(object) && !f.is_static_alloca(inst)) =>
            {
                return ModRef::all();
            }
            Some(Intrinsic::InvariantStart | Intrinsic::Guard | Intrinsic::Deoptimize) => return ModRef::READ,
            _ => {}
        }
        let mut effect = effects.at(MemoryLocation::Other);
        match if object == call.into() { Escape::Fully } else { self.escape(f, object) } {
            Escape::Never => effect = ModRef::empty(),
            Escape::ForReading => effect &= ModRef::READ,
            Escape::Fully => {}
        }
        if f.bundle_inputs(call).iter().any(|&input| f.is_pointer(input)) {
            effect |= effects.overall() & ModRef::READ;
        }
        if effect == ModRef::all() {
            return effect;
        }
        // Only an `int` that is not ours can be `errno`.
        let is_defined_here = f.module.as_global(object).is_some_and(|id| f.module.globals[id].linkage.is_local());
        if !f.is_local_object(object) && !is_defined_here && location.size.exact().is_none_or(|size| size <= 4) {
            effect |= effects.at(MemoryLocation::Errno);
        }
        for index in (0..args.len()).filter(|&index| f.ctx().is_ptr(f.ctx().scalar_type(f.ty(args[index])))) {
            let mut through = f.param_effects(call, index) & effects.at(MemoryLocation::Arguments);
            // What a bundle may read, it may read through any argument.
            if f[call].op.call().is_some_and(|call| !f.ctx().bundle_tags(call.bundles).is_empty()) {
                through |= effects.at(MemoryLocation::Other) & ModRef::READ;
            }
            let reaches =
                || f.is_vector(args[index]) || self.may_alias(f, &Location::of_argument(f, call, index), location);
            if !effect.contains(through) && reaches() {
                effect |= through;
            }
        }
        effect
    }

    /// What an instruction may do to memory that a call accesses, as far as it matters for their order.
    pub(crate) fn effect_on_call(&self, f: &Func, inst: Inst, call: Inst) -> ModRef {
        // A guard is marked as writing only to keep it in its place.
        let is_guard = |inst| f.intrinsic(inst) == Some(Intrinsic::Guard);
        let writes = f.may_write(call) && !is_guard(call);
        let relevant = |writes: bool| if writes { ModRef::all() } else { ModRef::WRITE };
        if is_guard(inst) {
            return ModRef::READ & relevant(writes);
        }
        if !f.touches_memory(call) || !self.tags_may_alias(f, Tags::of(f, inst), Tags::of(f, call)) {
            return ModRef::empty();
        } else if let Some(location) = Location::of(f, inst).filter(|_| f[inst].op.access().is_some_and(is_unordered)) {
            let theirs = self.effect_on(f, call, &location);
            return if theirs.is_empty() {
                theirs
            } else {
                f.memory_effect(inst) & relevant(theirs.contains(ModRef::WRITE))
            };
        }
        let only_arguments =
            |call| f.call_effects(call).with(MemoryLocation::Arguments, ModRef::empty()).overall().is_empty();
        let arguments = |call| {
            let pointers = (0..f.call_args(call).len()).filter(move |&index| f.is_pointer(f.call_args(call)[index]));
            pointers.map(move |index| {
                (Location::of_argument(f, call, index), f.param_effects(call, index) & f.memory_effect(call))
            })
        };
        let has_vectors = |call| f.call_args(call).iter().any(|&arg| f.is_vector(arg));
        if only_arguments(call) && !has_vectors(call) {
            let used = arguments(call).filter(|(_, theirs)| !theirs.is_empty());
            used.map(|(location, theirs)| self.effect_on(f, inst, &location) & relevant(theirs.contains(ModRef::WRITE)))
                .collect()
        } else if f[inst].op.call().is_some() && only_arguments(inst) && !has_vectors(inst) {
            let conflicts = arguments(inst).map(|(location, ours)| (ours, self.effect_on(f, call, &location)));
            conflicts
                .filter(|(_, theirs)| !theirs.is_empty())
                .map(|(ours, theirs)| ours & relevant(theirs.contains(ModRef::WRITE)))
                .collect()
        } else if matches!(
            f.intrinsic(inst),
            Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl | Intrinsic::SideEffect)
        ) {
            ModRef::empty()
        } else {
            f.memory_effect(inst) & relevant(writes)
        }
    }
}

/// How far at least an access starts into its object, since it is that far from a pointer into the same.
fn least_offset(access: &Location) -> u64 {
    let address = &access.address;
    let is_plain = address.promises.contains(Flags::INBOUNDS) && address.terms.is_empty();
    if is_plain { address.offset.try_into().unwrap_or(0) } else { 0 }
}

/// Whether one access is in a part of an object that is too near its start for the other to reach.
fn ends_before(f: &Func, near: &Location, far: &Location) -> bool {
    let end = near.size.exact().and_then(|size| size.checked_add(near.address.offset.try_into().ok()?));
    // The same indices on both sides move both alike.
    let has_same_indices = near.address.terms == far.address.terms && far.address.promises.contains(Flags::INBOUNDS);
    let start = if has_same_indices { far.address.offset.try_into().unwrap_or(0) } else { 0 };
    let is_frame_or_variable = |base| {
        f.is_alloca(base) || f.module.as_global(base).is_some_and(|id| f.module.globals[id].variable().is_some())
    };
    far.size != Size::Anywhere && end.is_some_and(|end| end <= start) && is_frame_or_variable(near.address.base)
}
