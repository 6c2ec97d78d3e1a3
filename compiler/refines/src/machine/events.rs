//! Calls of unknown functions, and volatile accesses: what the outside sees of them, and what it does in return.
//!
//! The source's run decides what each event does, within what its attributes allow, and records it. The target must
//! then make the same events in the same order, and gets the same answers.

use std::collections::BTreeSet;

use flint_ir::{AttrKind, Attribute, Int, MemoryLocation, ModRef};
use smallvec::smallvec;

use super::access::Use;
use super::calls::CallSite;
use super::{Machine, Role};
use crate::bytes::Byte;
use crate::memory::{Contents, Fill, Life, Reach, Storage};
use crate::stop::{Doubt, Step, Stop};
use crate::trace::{Action, Argument, Clobber, End, Event, Exit, View};
use crate::value::{Bits, Lane, Lanes, ObjectId, Pointer};
use crate::world::hash;

/// What an event costs beyond the objects that it looks at.
const EVENT_COST: usize = 8;

fn pointers_in(lanes: &[Lane]) -> impl Iterator<Item = Pointer> {
    lanes.iter().filter_map(|lane| if let Lane::Pointer(pointer) = lane { Some(*pointer) } else { None })
}

impl<'a> Machine<'a, '_> {
    pub fn events_so_far(&self) -> usize {
        match &self.role {
            Role::Source { events, .. } => events.len(),
            Role::Target(follower) => follower.next_event,
        }
    }

    fn bare_event(&self, action: Action, arguments: Vec<Argument>) -> Event {
        Event {
            action,
            arguments,
            view: View::default(),
            clobber: Clobber::default(),
            result: Lanes::new(),
            exit: Exit::Returns,
            must_return: true,
            is_elidable: false,
            site: self.site,
        }
    }

    /// Bytes as an argument of an event.
    fn bytes_argument(&mut self, bytes: &[Byte]) -> Step<Argument> {
        let mut lanes = Lanes::new();
        for &byte in bytes {
            lanes.extend(self.decode(&[byte], flint_ir::Type::I8)?);
        }
        Ok(Argument { lanes, is_borrowed: false })
    }

    pub(super) fn volatile_event(&mut self, action: Action, place: Pointer, size: u64, stored: &[Byte]) -> Step<()> {
        // The function's own objects may be split or merged, and their volatile accesses with them.
        if size == 0 || self.object(place.object).storage != Storage::Outside {
            return Ok(());
        }
        let lanes = smallvec![Lane::Pointer(place), Lane::int(Int::new(64, size))];
        let arguments = vec![Argument { lanes, is_borrowed: false }, self.bytes_argument(stored)?];
        self.happen(self.bare_event(action, arguments)).map(drop)
    }

    /// Leaves compiled code for good, with the state that the bundle lists.
    pub(super) fn deoptimize(&mut self, site: &CallSite<'a>, first_argument: usize) -> Step<Lanes> {
        let passed = site.arguments[first_argument..].iter().chain(site.bundles.iter().flat_map(|bundle| &bundle.1));
        let arguments = passed.map(|(lanes, _)| Argument { lanes: lanes.clone(), is_borrowed: false }).collect();
        let mut event =
            Event { exit: Exit::Halts, must_return: false, ..self.bare_event(Action::Deoptimize, arguments) };
        if self.is_source() {
            event.view = self.view(&BTreeSet::new(), Some(Reach::Everybody))?;
        }
        self.happen(event)
    }

    pub(super) fn unknown_call(&mut self, site: &CallSite<'a>, action: Action) -> Step<Lanes> {
        self.notes.is_partial = true;
        if let Some(result) = self.quiet_call(site, &action)? {
            return Ok(result);
        }
        if site.has(AttrKind::ReturnsTwice) {
            self.doubt(Doubt::Other("a second return"));
        }
        if self.is_inside_pure_function() {
            self.doubt(Doubt::Other("a call with effects in a function that has none"));
        }
        let mut arguments = Vec::new();
        for (position, (lanes, pointer_type)) in site.arguments.iter().enumerate() {
            arguments.push(match site.by_value_type(position) {
                Some(ty) => {
                    let size = self.shapes.size(ty);
                    let reading = Use::plain(size, site.param_align(position), ModRef::READ);
                    let original = self.locate(&lanes[0], *pointer_type, reading)?;
                    let bytes = self.read(original, size)?;
                    self.bytes_argument(&bytes)?
                }
                None => {
                    let is_borrowed = !site.may_capture(position) || !site.effects().overall().contains(ModRef::WRITE);
                    Argument { lanes: lanes.clone(), is_borrowed }
                }
            });
        }
        for (tag, inputs) in &site.bundles {
            if *tag != b"funclet" && *tag != b"deopt" {
                self.doubt(Doubt::Other("this operand bundle"));
            }
            arguments.extend(inputs.iter().map(|(lanes, _)| Argument { lanes: lanes.clone(), is_borrowed: false }));
        }
        let mut event = self.bare_event(action, arguments);
        if self.is_source() {
            self.decide_effects(site, &mut event)?;
            self.decide_outcome(site, &mut event)?;
        }
        let mut result = self.happen(event)?;
        if result.len() != self.shapes.scalars(site.ty)?.len()
            || result.first().is_some_and(|lane| !self.fits(lane, site.ty))
        {
            self.doubt(Doubt::Other("a call of a function as another type"));
            result = self.uniform(site.ty, Lane::undef)?;
        }
        self.apply_allocation_kind(site, &mut result)?;
        Ok(result)
    }

    /// Whether a lane can be the first of a value of this type.
    pub(super) fn fits(&self, lane: &Lane, ty: flint_ir::Type) -> bool {
        let Some(part) = self.shapes.parts(ty).ok().and_then(|parts| parts.first().copied()) else { return false };
        match lane {
            Lane::Poison => true,
            Lane::Bits(bits) => bits.width() == self.shapes.width(part.scalar),
            Lane::Pointer(pointer) => u32::from(pointer.width) == self.shapes.width(part.scalar),
        }
    }

    /// Works out what the callee can see, and chooses what it overwrites.
    fn decide_effects(&mut self, site: &CallSite<'a>, event: &mut Event) -> Step<()> {
        let effects = site.effects();
        let elsewhere = effects.at(MemoryLocation::Other) & self.allowed_elsewhere();
        if site.is_fenced_off() {
            return Ok(());
        }
        let mut rng = self.world.rng(("effects", self.events_so_far()));
        let (mut readable, mut written) = (BTreeSet::new(), BTreeSet::new());
        for (position, (lanes, ty)) in site.arguments.iter().enumerate() {
            if site.by_value_type(position).is_some() {
                continue;
            }
            // An address that is passed as a number escapes, but gives no access as an argument does.
            let is_pointer = self.ctx.is_ptr(self.ctx.scalar_type(*ty));
            for pointer in pointers_in(lanes).filter(|pointer| is_pointer && pointer.object != ObjectId::Null) {
                let allowed =
                    effects.at(MemoryLocation::Arguments) & site.allowed_through(position) & self.allowed_use(pointer);
                let initializes = self.forget_initialized(site, position, pointer)?;
                if allowed.contains(ModRef::READ) && !site.param_has(position, AttrKind::AllocPtr) {
                    readable.insert(pointer.object);
                }
                if allowed.contains(ModRef::WRITE) && (initializes || rng.bool()) {
                    written.insert(pointer.object);
                }
                let may_keep = effects.at(MemoryLocation::Other).contains(ModRef::WRITE) && allowed == ModRef::all();
                if may_keep && site.may_capture(position) && !site.param_has(position, AttrKind::NoAlias) {
                    self.object(pointer.object).reach = Reach::Everybody;
                }
            }
        }
        event.view = self.view(&readable, Some(Reach::Everybody).filter(|_| elsewhere.contains(ModRef::READ)))?;
        if self.is_calm {
            return Ok(());
        }
        event.clobber.hits_untouched = elsewhere.contains(ModRef::WRITE) && rng.bool();
        for (&id, object) in &self.objects {
            // A tail call does not touch the caller's stack.
            let is_spared = object.storage == Storage::Stack && is_tail_call(site);
            let is_hit = written.contains(&id) || event.clobber.hits_untouched && object.reach == Reach::Everybody;
            if is_hit && !is_spared && !object.is_invariant && object.life == Life::Alive {
                event.clobber.objects.push(id);
            }
        }
        if is_tail_call(site) {
            event.view.objects.retain(|(id, _)| self.objects[id].storage != Storage::Stack);
        }
        Ok(())
    }

    /// What a callee promises to write before it reads may hold anything. Says whether there is such a promise.
    fn forget_initialized(&mut self, site: &CallSite<'a>, position: usize, pointer: Pointer) -> Step<bool> {
        let mut promised = false;
        for set in site.param_sets(position) {
            let Some(Attribute::Ranges(_, ranges)) = self.ctx.attr(set, AttrKind::Initializes) else { continue };
            promised = true;
            for (start, end) in ranges {
                let size = end.sub(start).low_u64();
                self.spend(size as usize / 4)?;
                self.write(pointer.plus(start.low_i64()), &vec![Byte::POISON; size as usize])?;
            }
        }
        Ok(promised)
    }

    /// Chooses the callee's result, and how it ends.
    fn decide_outcome(&mut self, site: &CallSite<'a>, event: &mut Event) -> Step<()> {
        let number = self.events_so_far();
        let mut rng = self.world.rng(("outcome", number));
        let is_invoke = matches!(site.body[site.inst].op, flint_ir::Op::Invoke(_));
        let is_asm = matches!(event.action, Action::Named(_)) && !is_invoke;
        let may_unwind = !site.has(AttrKind::NoUnwind)
            && !is_asm
            && site.param_with(AttrKind::DeadOnUnwind).is_none()
            && (is_invoke || !self.is_inside(AttrKind::NoUnwind));
        let may_halt = !site.has(AttrKind::WillReturn) && !self.is_inside(AttrKind::WillReturn);
        let is_eventful = self.world.circumstances.style.early_exits;
        let is_noreturn = site.has(AttrKind::NoReturn);
        if may_unwind && (is_eventful || is_invoke || is_noreturn) && rng.u8(..3) == 0 {
            event.exit = Exit::Unwinds;
        } else if may_halt && (is_noreturn || is_eventful && rng.u8(..4) == 0) {
            event.exit = Exit::Halts;
        }
        event.must_return = !may_halt;
        let only_writes = !site.effects().overall().contains(ModRef::READ) && !is_noreturn;
        event.is_elidable = only_writes || site.function_int(AttrKind::AllocKind).is_some();
        event.result = self.call_result(site, hash(("event", number)))?;
        Ok(())
    }

    /// A result that an unknown callee might give.
    pub(super) fn call_result(&mut self, site: &CallSite<'a>, key: u64) -> Step<Lanes> {
        if let Some(position) = site.param_with(AttrKind::Returned) {
            let (lanes, ty) = &site.arguments[position];
            return if *ty == site.ty { Ok(lanes.clone()) } else { self.bit_cast(lanes, *ty, site.ty) };
        }
        let is_allocation = site.function_int(AttrKind::AllocSize).is_some();
        if is_allocation {
            self.doubt(Doubt::Other("allocsize"));
        }
        if site.result_has(AttrKind::NoAlias) {
            let fresh = ObjectId::Fresh(key as u32);
            self.object(fresh);
            return Ok(smallvec![Lane::Pointer(Pointer::to(fresh, self.shapes.width(site.ty)))]);
        }
        let mut generator = self.world.generator(key);
        generator.style.poison &= !site.result_has(AttrKind::NoUndef) && !is_allocation;
        generator.value(self.shapes, site.ty)
    }

    /// The objects that are in `given`, or within `reach` directly or through other such objects.
    pub fn view(&mut self, given: &BTreeSet<ObjectId>, reach: Option<Reach>) -> Step<View> {
        let mut pending: Vec<ObjectId> = given.iter().copied().collect();
        let mut view = View { sees_untouched: reach.is_some(), ..View::default() };
        for (&id, object) in &self.objects {
            if reach.is_some_and(|reach| object.reach == reach || object.reach == Reach::Everybody) {
                pending.push(id);
            }
        }
        self.spend(self.objects.len() / 8)?;
        // An object comes after one that points to it, so the target's counterpart is known when it is compared.
        pending.sort_by_key(|id| std::cmp::Reverse(*id));
        let mut seen = BTreeSet::new();
        while let Some(id) = pending.pop() {
            let object = self.object(id);
            if !seen.insert(id) || object.life != Life::Alive || matches!(object.contents.fill, Fill::Constant(_)) {
                continue;
            }
            let (contents, is_public) = (object.contents.clone(), object.reach == Reach::Everybody);
            self.spend(1 + contents.written_count() / 16)?;
            for (_, byte) in contents.written() {
                if let (Byte::Pointer(pointer, 0), Some(reach)) = (byte, reach)
                    && pointer.object != ObjectId::Null
                    && (is_public || reach == Reach::Caller)
                {
                    let is_restricted = self.allowed_use(pointer) != ModRef::all();
                    let pointee = self.object(pointer.object);
                    if reach == Reach::Everybody && !is_restricted {
                        pointee.reach = Reach::Everybody;
                    }
                    if !is_restricted {
                        pending.push(pointer.object);
                    }
                }
            }
            view.objects.push((id, contents));
        }
        view.touched = self.objects.keys().copied().filter(|id| !matches!(id, ObjectId::Local(_))).collect();
        Ok(view)
    }

    /// Records the source's event or holds the target's against it, and lets it take effect.
    fn happen(&mut self, event: Event) -> Step<Lanes> {
        self.notes.is_partial = true;
        self.spend(EVENT_COST)?;
        let number = self.events_so_far() + 1;
        let (result, exit) = match &mut self.role {
            Role::Source { events, .. } => {
                let (result, exit, clobber) = (event.result.clone(), event.exit, event.clobber.clone());
                events.push(event);
                self.overwrite(&clobber, None, number);
                (result, exit)
            }
            Role::Target(follower) => {
                let trace = follower.trace;
                let expected = trace.events.get(follower.next_event);
                let expected = self.compare_event(expected, &event)?;
                let Role::Target(follower) = &mut self.role else { unreachable!("a role does not change") };
                follower.next_event = number;
                self.overwrite(&expected.clobber, Some(&expected.view), number);
                if number == trace.events.len() && matches!(trace.end, End::Unknown | End::Endless) {
                    return Err(Stop::CaughtUp);
                }
                (self.result_for_target(expected, &event), expected.exit)
            }
        };
        match exit {
            Exit::Returns => Ok(result),
            Exit::Unwinds => Err(Stop::Unwinding),
            Exit::Halts => Err(Stop::Halted),
        }
    }

    /// The source's result in the target's terms: an argument that is handed back is the target's own.
    fn result_for_target(&mut self, expected: &Event, event: &Event) -> Lanes {
        let is_inexact = expected.result.iter().any(|lane| !lane.is_exact());
        let handed_back = expected.arguments.iter().position(|argument| argument.lanes == expected.result);
        if let Some(position) = handed_back
            && (is_inexact || pointers_in(&expected.result).next().is_some())
            && expected.result[..] != [Lane::Poison]
        {
            return event.arguments[position].lanes.clone();
        }
        let mut result = expected.result.clone();
        for lane in &mut result {
            match lane {
                Lane::Pointer(pointer) if matches!(pointer.object, ObjectId::Fresh(_)) => {
                    self.object(pointer.object);
                }
                Lane::Bits(bits) if !bits.is_undef() => *bits = Bits::known(bits.value.clone()),
                _ => {}
            }
        }
        result
    }

    /// Gives the objects that event `number` overwrites new, unknown contents. The target passes the source's view.
    fn overwrite(&mut self, clobber: &Clobber, source_view: Option<&View>, number: usize) {
        let mut hit: Vec<(ObjectId, ObjectId)> = Vec::new();
        for &id in &clobber.objects {
            match &self.role {
                Role::Target(follower) if matches!(id, ObjectId::Local(_)) => {
                    hit.extend(follower.counterparts.get(&id).map(|&own| (id, own)));
                }
                _ => hit.push((id, id)),
            }
        }
        if let (true, Some(view)) = (clobber.hits_untouched, source_view) {
            for (&id, object) in &self.objects {
                let is_untouched = !matches!(id, ObjectId::Local(_)) && !view.touched.contains(&id);
                if is_untouched && object.reach == Reach::Everybody && !object.is_invariant {
                    hit.push((id, id));
                }
            }
        }
        for (in_source, own) in hit {
            self.forget_all_types(own);
            let object = self.object(own);
            object.contents = Contents::filled(Fill::Unknown(hash((in_source, number))));
            object.was_written = true;
        }
        if clobber.hits_untouched {
            self.epoch = number;
        }
    }
}

fn is_tail_call(site: &CallSite<'_>) -> bool {
    site.body[site.inst].op.call().is_some_and(|call| call.tail.is_some_and(|tail| tail != flint_ir::TailKind::NoTail))
}
