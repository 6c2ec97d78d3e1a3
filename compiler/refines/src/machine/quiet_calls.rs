//! Calls that a compiler may add, drop, merge or move: those that write nothing, or only through their arguments.
//!
//! They cannot be events. Their results are a fixed function of what they are given and what they may read. That
//! function may ignore much, and is still one that a callee could compute.

use std::hash::{DefaultHasher, Hash, Hasher};

use flint_ir::{AttrKind, MemoryEffects, MemoryLocation, ModRef};

use super::calls::CallSite;
use super::{Machine, Role};
use crate::bytes::Byte;
use crate::memory::{Life, Reach};
use crate::stop::{Doubt, Step};
use crate::trace::Action;
use crate::value::{Lane, Lanes, ObjectId, Pointer};
use crate::world::hash;

/// A hash of what a call depends on, unless some of that is not one value.
struct Dependence {
    hasher: DefaultHasher,
    is_exact: bool,
}

impl Dependence {
    fn pointer(&mut self, pointer: Pointer) {
        // Each side numbers its own objects, and may put a copy or a constant in the place of one.
        if let ObjectId::Public(number) = pointer.object {
            (number, pointer.offset).hash(&mut self.hasher);
        }
    }

    fn lane(&mut self, lane: &Lane) {
        match (lane, lane.as_known()) {
            (Lane::Pointer(pointer), _) => self.pointer(*pointer),
            (_, Some(number)) => number.hash(&mut self.hasher),
            _ => self.is_exact = false,
        }
    }

    fn byte(&mut self, byte: Byte) {
        match (byte, byte.as_known()) {
            (Byte::Pointer(pointer, _), _) => self.pointer(pointer),
            (_, Some(number)) => number.hash(&mut self.hasher),
            _ => self.is_exact = false,
        }
    }
}

fn is_quiet(site: &CallSite<'_>) -> bool {
    let effects = site.effects();
    let beyond_arguments = effects.with(MemoryLocation::Arguments, ModRef::empty()).overall();
    let only_writes = !effects.overall().contains(ModRef::READ);
    let is_tame = (site.has(AttrKind::WillReturn) || only_writes) && site.has(AttrKind::NoUnwind);
    if site.has(AttrKind::Speculatable) {
        return true;
    }
    !site.is_asm_with_side_effects()
        && !site.has(AttrKind::NoReturn)
        && site.function_int(AttrKind::AllocKind).is_none()
        && (!effects.overall().contains(ModRef::WRITE) || is_tame && !beyond_arguments.contains(ModRef::WRITE))
}

impl<'a> Machine<'a, '_> {
    /// Makes the call if it is no event.
    pub(super) fn quiet_call(&mut self, site: &CallSite<'a>, action: &Action) -> Step<Option<Lanes>> {
        let callee = match action {
            Action::Call(address) => hash(address),
            Action::Named(name) => *name,
            _ => unreachable!("it is a call"),
        };
        let Some(effects) = self.quiet_effects(site, action, callee) else { return Ok(None) };
        if site.is_fenced_off() {
            self.doubt(Doubt::Other("alias metadata on a call"));
        }
        let is_inert = site.is_fenced_off() || site.has(AttrKind::Speculatable);
        let effects = if is_inert { MemoryEffects::NONE } else { effects };
        let mut dependence = Dependence { hasher: DefaultHasher::new(), is_exact: true };
        callee.hash(&mut dependence.hasher);
        let through_arguments = effects.at(MemoryLocation::Arguments);
        let mut written = Vec::new();
        for (position, (lanes, ty)) in site.arguments.iter().enumerate() {
            let is_copy = site.by_value_type(position).is_some();
            for lane in lanes.iter().filter(|_| !is_copy) {
                dependence.lane(lane);
            }
            let (&[Lane::Pointer(pointer)], true) = (&lanes[..], self.ctx.is_ptr(*ty)) else { continue };
            let allowed = through_arguments & site.allowed_through(position) & self.allowed_use(pointer);
            let object = self.object(pointer.object);
            if object.life != Life::Alive
                || pointer.object == ObjectId::Null
                || allowed.is_empty()
                || !object.spans(pointer.offset, 1)
            {
                continue;
            }
            if allowed.contains(ModRef::READ) {
                dependence.byte(self.read(pointer, 1)?[0]);
            }
            if allowed.contains(ModRef::WRITE) && !is_copy && !self.is_calm && !self.object(pointer.object).is_invariant
            {
                written.push(pointer);
            }
        }
        if effects.at(MemoryLocation::Other).contains(ModRef::READ) {
            self.epoch.hash(&mut dependence.hasher);
            self.depend_on_public_memory(&mut dependence)?;
        }
        let key = dependence.hasher.finish();
        for pointer in written {
            let byte = if dependence.is_exact || !self.is_source() { Byte::known(key as u8) } else { Byte::POISON };
            self.forget_types(pointer, 1)?;
            self.write(pointer, &[byte])?;
        }
        if site.param_with(AttrKind::Returned).is_some() {
            return self.call_result(site, key).map(Some);
        }
        if !dependence.is_exact && self.is_source() {
            self.notes.is_vague |= !site.body.is_unused(site.inst);
            return self.uniform(site.ty, |_| Lane::Poison).map(Some);
        }
        let count = self.shapes.scalars(site.ty)?.len();
        if let Some(result) = self.world.quiet_results.get(&key)
            && result.len() == count
            && result.first().is_none_or(|lane| self.fits(lane, site.ty))
        {
            return Ok(Some(result.clone()));
        }
        let result = self.call_result(site, key)?;
        self.world.quiet_results.insert(key, result.clone());
        Ok(Some(result))
    }

    /// What a quiet call may access, or `None` for an event. The source's word counts, as a pass may add or drop attributes.
    fn quiet_effects(&mut self, site: &CallSite<'a>, action: &Action, callee: u64) -> Option<MemoryEffects> {
        let known = self.world.quiet_callees.get(&callee).copied();
        if let Role::Target(follower) = &self.role {
            let is_next_event =
                follower.trace.events.get(follower.next_event).is_some_and(|next| next.action == *action);
            if is_next_event && !(known.is_some() && is_quiet(site)) {
                return None;
            }
            if known.is_some() {
                return known;
            }
        }
        if !is_quiet(site) {
            return None;
        }
        if known.is_some_and(|known| known != site.effects()) {
            self.doubt(Doubt::Other("a callee whose effects differ from call to call"));
        }
        Some(*self.world.quiet_callees.entry(callee).or_insert(site.effects()))
    }

    /// Adds the bytes of the caller's objects and of globals that differ from what they held before.
    fn depend_on_public_memory(&mut self, dependence: &mut Dependence) -> Step<()> {
        let mut public = Vec::new();
        for (&id, object) in &self.objects {
            if matches!(id, ObjectId::Public(_) | ObjectId::Global(_)) && object.reach == Reach::Everybody {
                public.push((id, object.contents.clone()));
            }
        }
        for (id, contents) in public {
            self.spend(1 + contents.written_count() / 4)?;
            let before = crate::memory::Contents::filled(contents.fill);
            for (offset, byte) in contents.written() {
                if self.byte_in(&before, offset)? != byte {
                    (id, offset).hash(&mut dependence.hasher);
                    dependence.byte(byte);
                }
            }
        }
        Ok(())
    }
}
