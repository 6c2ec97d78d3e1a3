//! Brings objects into being: the function's own when it allocates them, and all others when they are first touched.

use flint_ir::{Align, AttrKind, GlobalId, Inst, Intrinsic, Type};
use smallvec::smallvec;

use super::{Frame, Machine, Role};
use crate::bytes::Byte;
use crate::memory::{Contents, Fill, Life, Object, Reach, Storage};
use crate::pair::Side;
use crate::stop::{Doubt, Step, Stop};
use crate::trace::End;
use crate::value::{Lane, Lanes, ObjectId, Origin, Pointer};
use crate::world::hash;

/// How far an object of unknown size may reach each way. It fits a slot of a 32-bit address space.
const OPEN_REACH: i64 = 1 << 22;
/// What an address is a multiple of when nothing limits it.
const ANY_ALIGN: u64 = 1 << 32;

impl<'a> Machine<'a, '_> {
    pub fn object(&mut self, id: ObjectId) -> &mut Object {
        if !self.objects.contains_key(&id) {
            let object = self.outside_object(id);
            self.objects.insert(id, object);
        }
        self.objects.get_mut(&id).expect("it was just added")
    }

    /// What a public object holds if neither side has written to it.
    pub fn untouched_contents(&self, id: ObjectId) -> Contents {
        Contents::filled(Fill::Unknown(hash((id, self.epoch))))
    }

    fn outside_object(&mut self, id: ObjectId) -> Object {
        debug_assert!(!matches!(id, ObjectId::Local(_)), "the function's own objects exist from their allocation");
        self.notes.is_partial = true;
        let mut object = Object::new(Storage::Outside, hash(id), 0, ANY_ALIGN, Fill::Undef);
        object.reach = Reach::Everybody;
        object.contents = self.untouched_contents(id);
        object.bounds = -OPEN_REACH..OPEN_REACH;
        object.needed = Some(0..0);
        match id {
            ObjectId::Global(number) => self.describe_global(number, &mut object),
            ObjectId::Absolute | ObjectId::Null => {
                object.bounds = i64::MIN..i64::MAX;
                object.needed = None;
            }
            ObjectId::Parameter(_) | ObjectId::Fresh(_) => {
                object.reach = if matches!(id, ObjectId::Fresh(_)) { Reach::Nobody } else { Reach::Caller };
                object.contents = Contents::filled(Fill::Unknown(hash(id)));
            }
            _ => {}
        }
        if let Role::Target(follower) = &self.role
            && self.world.circumstances.style.tight
            && !matches!(follower.trace.end, End::Unknown | End::Endless)
            && let Some(own) = object.needed.clone()
        {
            let in_source = follower.trace.objects.get(&id);
            object.bounds = in_source.and_then(|object| object.needed.clone()).unwrap_or(own);
            object.writable &= in_source.is_some_and(|object| object.was_written) || matches!(id, ObjectId::Global(_));
        }
        object
    }

    fn describe_global(&mut self, number: u32, object: &mut Object) {
        let (module, global) = self.pair.nearest(self.side, number);
        let Some(variable) = global.variable() else { return };
        let is_sized = module.ctx.is_sized(global.value_type);
        let size = if is_sized { module.ctx.size_of(global.value_type).min(i64::MAX as u64) as i64 } else { 0 };
        let is_definitive = !global.is_declaration() && !global.linkage.is_interposable();
        if is_definitive {
            object.bounds = 0..size;
            object.needed = None;
        } else {
            object.bounds = 0..size.max(OPEN_REACH);
            object.needed = Some(0..size);
        }
        // A pass may raise a definition's alignment, and the address then has it on both sides.
        object.align = 1;
        for side in [Side::Source, Side::Target] {
            if let Some(global) = self.pair.global(side, number) {
                let ctx = &self.pair.modules.on(side).ctx;
                let natural = if ctx.is_sized(global.value_type) {
                    ctx.preferred_align_of(global.value_type)
                } else {
                    Align::ONE
                };
                let unstated = if size > 16 { natural.bytes().max(16) } else { natural.bytes() };
                object.align = object.align.max(global.align.map_or(unstated, Align::bytes));
            }
        }
        if variable.constant {
            object.writable = false;
            object.is_invariant = true;
            object.contents = Contents::filled(match variable.initializer {
                Some(initializer)
                    if is_definitive && !variable.externally_initialized && std::ptr::eq(module, self.module) =>
                {
                    Fill::Constant(initializer)
                }
                _ => Fill::Unknown(object.key),
            });
        } else if global.linkage.is_local() {
            // A callee reaches it only by calling back, and the compiler may know that it does not.
            object.reach = Reach::Caller;
            object.contents = Contents::filled(Fill::Unknown(object.key));
            if !module.ctx.is_aggregate(global.value_type) {
                match self.first_value(number).filter(|_| self.world.circumstances.seed.is_multiple_of(2)) {
                    Some(bytes) => object.contents.write(0, &bytes),
                    None => self.doubt(Doubt::Other("which values a local variable can take")),
                }
            }
        }
    }

    /// The bytes of a scalar variable when the program starts. A pass that sees every store to it may know that it
    /// never holds some other value, so only this one is sure to be possible.
    fn first_value(&self, number: u32) -> Option<Vec<Byte>> {
        let (ctx, global) = (&self.pair.modules.source.ctx, self.pair.global(Side::Source, number)?);
        let (value, size) = (global.variable()?.initializer?, ctx.store_size_of(global.value_type));
        let bits = if ctx.is_zero(value) { 0 } else { ctx.as_int(value)?.to_u64()? };
        let mut bytes = Vec::from_iter(bits.to_le_bytes().get(..size as usize)?.iter().map(|&byte| Byte::known(byte)));
        if ctx.layout().big_endian {
            bytes.reverse();
        }
        Some(bytes)
    }

    pub(super) fn note_global(&mut self, object: ObjectId) {
        if let ObjectId::Global(number) = object
            && self.pair.may_have_been_rewritten(number)
        {
            self.doubt(Doubt::Other("a change across functions"));
        }
    }

    /// Allocates one of the function's own objects. `name` gives it the same address on both sides, where it can.
    pub(super) fn allocate(&mut self, storage: Storage, name: &[u8], size: u64, align: u64, fill: Fill) -> ObjectId {
        let name = hash((name, storage == Storage::Stack));
        let namesakes = self.local_names.entry(name).or_default();
        *namesakes += 1;
        let key = hash((name, *namesakes));
        let id = ObjectId::Local(self.local_count);
        self.local_count += 1;
        self.objects.insert(id, Object::new(storage, key, size, align, fill));
        id
    }

    pub(super) fn alloca(
        &mut self,
        frame: &mut Frame<'a>,
        inst: Inst,
        ty: Type,
        align: Align,
        count: &Lane,
    ) -> Step<Lanes> {
        let body = frame.body;
        let count = self.decisive(count, "an alloca of poison or undef size")?;
        let size = count.to_u64().and_then(|count| count.checked_mul(self.shapes.size(ty)));
        let width = self.shapes.width(body[inst].ty);
        let Some(size) = size.filter(|&size| size < 1 << (width.clamp(2, 48) - 1)) else {
            return Err(Stop::OutOfBudget);
        };
        let id = self.allocate(Storage::Stack, body.name(inst), size, align.bytes(), Fill::Undef);
        let starts_lifetime = |user| {
            body.callee(user).and_then(|callee| self.module.as_intrinsic(callee)) == Some(Intrinsic::LifetimeStart)
        };
        if body.users(inst).any(starts_lifetime) {
            self.object(id).life = Life::Dormant;
        }
        frame.stack.push(id);
        Ok(smallvec![Lane::Pointer(Pointer::to(id, width))])
    }

    /// Runs the function that is judged, with its pointer parameters marked and their objects set up.
    pub fn run_judged(&mut self, id: GlobalId, arguments: &[Lanes], is_calm: bool) -> Step<Lanes> {
        self.is_calm = is_calm;
        let function = self.module.globals[id].function().expect("only functions are judged");
        let attrs = self.ctx.attr_list_data(function.attrs);
        let mut arguments = arguments.to_vec();
        for (position, lanes) in arguments.iter_mut().enumerate() {
            let set = attrs.param(position);
            let ctx = self.ctx;
            let has = |kind| ctx.has_attr(set, kind);
            for lane in lanes {
                let Lane::Pointer(pointer) = lane else { continue };
                pointer.origin = Origin::Parameter(position as u16);
                let pointee =
                    [AttrKind::ByVal, AttrKind::StructRet, AttrKind::InAlloca, AttrKind::Preallocated, AttrKind::ByRef];
                let size = pointee.iter().find_map(|&kind| ctx.attr_type(set, kind)).map(|ty| self.shapes.size(ty));
                let object = self.object(pointer.object);
                object.spans(pointer.offset, size.unwrap_or(0));
                object.was_written |= has(AttrKind::Writable) || size.is_some();
                if !matches!(pointer.object, ObjectId::Parameter(_)) {
                    continue;
                }
                object.is_invariant = has(AttrKind::ReadOnly) || has(AttrKind::ReadNone);
                if has(AttrKind::ByVal) || has(AttrKind::InAlloca) || has(AttrKind::Preallocated) {
                    object.storage = Storage::Stack;
                    object.reach = Reach::Nobody;
                    object.bounds = 0..size.unwrap_or(0) as i64;
                    object.needed = None;
                    object.writable = true;
                }
            }
        }
        let outcome = self.run_function(id, arguments);
        let dead_kind = if outcome.is_ok() { AttrKind::DeadOnReturn } else { AttrKind::DeadOnUnwind };
        for (&id, object) in &mut self.objects {
            if let ObjectId::Parameter(position) = id
                && (object.storage == Storage::Stack || self.ctx.has_attr(attrs.param(position as usize), dead_kind))
            {
                object.life = Life::Dormant;
            }
        }
        outcome
    }
}
