//! Holds what the target does against the source's trace.

use flint_ir::{Int, Type};

use crate::bytes::{Byte, Data, byte_of};
use crate::describe;
use crate::machine::{Follower, Machine, Role};
use crate::memory::{Contents, Fill, Life, Reach};
use crate::pair::Side;
use crate::shape::Shapes;
use crate::stop::{Doubt, Step, Stop};
use crate::trace::{Action, End, Event, Site, Trace, View};
use crate::value::{Lane, Lanes, ObjectId, Pointer, as_float};

/// What the two sides did where they are first seen to differ.
#[derive(Clone, Debug)]
pub(crate) struct Difference {
    pub source: String,
    pub target: String,
    /// The target's instruction at that moment.
    pub site: Site,
}

impl<'r> Machine<'_, 'r> {
    fn follower(&mut self) -> &mut Follower<'r> {
        match &mut self.role {
            Role::Target(follower) => follower,
            Role::Source { .. } => unreachable!("only the target compares"),
        }
    }

    fn trace(&mut self) -> &'r Trace {
        self.follower().trace
    }

    fn differ<T>(&self, source: String, target: String) -> Step<T> {
        Err(Stop::Differs(Box::new(Difference { source, target, site: self.site })))
    }

    fn source_address(&mut self, pointer: Pointer) -> Step<Int> {
        match pointer.object {
            ObjectId::Local(_) => {
                let object = &self.trace().objects[&pointer.object];
                self.foreign_address(pointer, object)
            }
            _ => self.address(pointer),
        }
    }

    fn pointer_refines(&mut self, source: Pointer, target: Pointer) -> Step<bool> {
        if let (ObjectId::Local(_), ObjectId::Local(_)) = (source.object, target.object) {
            let counterpart = *self.follower().counterparts.entry(source.object).or_insert(target.object);
            return Ok(counterpart == target.object && source.offset == target.offset);
        }
        if source.object == target.object {
            return Ok(source.offset == target.offset);
        }
        for object in [source.object, target.object] {
            if matches!(object, ObjectId::Global(number) if self.pair.is_one_sided(number)) {
                self.doubt(Doubt::Other("a global that stands for another"));
            }
        }
        Ok(self.source_address(source)? == self.address(target)?)
    }

    pub fn lane_refines(&mut self, source: &Lane, target: &Lane) -> Step<bool> {
        Ok(match (source, target) {
            (Lane::Poison, _) => true,
            (_, Lane::Poison) => false,
            (Lane::Bits(source), Lane::Bits(target)) => target.refines(source),
            (Lane::Pointer(source), Lane::Pointer(target)) => self.pointer_refines(*source, *target)?,
            (Lane::Bits(source), Lane::Pointer(target)) => {
                source.width() == target.width.into()
                    && (source.mask().is_all_ones() || source.contains(&self.address(*target)?))
            }
            (Lane::Pointer(source), Lane::Bits(target)) => target.as_known() == Some(&self.source_address(*source)?),
        })
    }

    fn lanes_refine(&mut self, source: &[Lane], target: &[Lane]) -> Step<bool> {
        for (source, target) in source.iter().zip(target) {
            if !self.lane_refines(source, target)? {
                return Ok(false);
            }
        }
        Ok(source.len() == target.len())
    }

    fn byte_refines(&mut self, source: Byte, target: Byte) -> Step<bool> {
        let of_address = |address: Int, index: u8| Data { bits: byte_of(&address, index.into()), ..Data::default() };
        Ok(match (source, target) {
            (Byte::Data(source), Byte::Data(target)) => target.refines(source),
            (Byte::Data(source), _) if source.free | source.poison == 0xff => true,
            (Byte::Pointer(source, at), Byte::Pointer(target, index)) => {
                at == index && self.pointer_refines(source, target)?
            }
            (Byte::Data(source), Byte::Pointer(target, index)) => {
                of_address(self.address(target)?, index).refines(source)
            }
            (Byte::Pointer(source, index), Byte::Data(target)) => {
                target.refines(of_address(self.source_address(source)?, index))
            }
        })
    }

    /// The source's event, if the target's is the same one.
    pub fn compare_event(&mut self, expected: Option<&'r Event>, event: &Event) -> Step<&'r Event> {
        let Some(expected) = expected else {
            let end = describe::end(self.pair, &self.trace().end, None);
            return self.differ(end, describe::event(self.pair, self.side, event));
        };
        let mut is_same = match (&expected.action, &event.action) {
            (Action::Call(source), Action::Call(target)) => self.lane_refines(source, target)?,
            (source, target) => source == target,
        };
        if !is_same && expected.is_elidable {
            self.doubt(Doubt::Other("the removal of a call that allocates, frees or only writes"));
        }
        is_same &= expected.arguments.len() == event.arguments.len();
        for (source, target) in expected.arguments.iter().zip(&event.arguments) {
            if is_same && !self.lanes_refine(&source.lanes, &target.lanes)? {
                is_same = false;
                if source.is_borrowed && (holds_own_object(&source.lanes) || holds_own_object(&target.lanes)) {
                    self.doubt(Doubt::Other("passing an object in place of its copy"));
                }
            }
        }
        if !is_same {
            let source = describe::event(self.pair, Side::Source, expected);
            return self.differ(source, describe::event(self.pair, self.side, event));
        }
        if let Some((source, target)) = self.memory_difference(&expected.view)? {
            let moment = format!("{}, with", describe::event(self.pair, Side::Source, expected));
            return self.differ(format!("{moment} {source}"), format!("{moment} {target}"));
        }
        Ok(expected)
    }

    /// What each side has in the first place where the target's memory does not refine the view.
    fn memory_difference(&mut self, view: &View) -> Step<Option<(String, String)>> {
        let mut untouched = Vec::new();
        for (&id, object) in self.objects.iter().filter(|_| view.sees_untouched) {
            let is_shared = !matches!(id, ObjectId::Local(_)) && object.reach != Reach::Nobody && object.writable;
            if is_shared && object.was_written && !view.touched.contains(&id) {
                untouched.push((id, Contents::filled(object.contents.fill)));
            }
        }
        for (id, expected) in view.objects.iter().chain(&untouched) {
            let own = match id {
                ObjectId::Local(_) => self.follower().counterparts.get(id).copied(),
                _ => Some(*id),
            };
            let Some(own) = own else { continue };
            let object = self.object(own);
            let (life, contents) = (object.life, object.contents.clone());
            let name = describe::object(self.pair, *id);
            if life == Life::Freed {
                return Ok(Some((format!("{name} alive"), format!("{name} freed"))));
            }
            if matches!(contents.fill, Fill::Constant(_)) {
                continue;
            }
            self.spend((expected.written_count() + contents.written_count()) / 8)?;
            // Where neither has written, both must still start from the same.
            let first = if expected.fill == contents.fill || expected.fill == Fill::Undef { None } else { Some(0) };
            for offset in expected.written().chain(contents.written()).map(|(offset, _)| offset).chain(first) {
                let (source, target) = (self.byte_in(expected, offset)?, self.byte_in(&contents, offset)?);
                if !self.byte_refines(source, target)? {
                    if self.trace().has_retyped {
                        self.doubt(Doubt::Other("the order of stores whose type tags cannot alias"));
                    }
                    let [source, target] = [source, target].map(|byte| describe::byte(self.pair, byte));
                    return Ok(Some((
                        format!("{source} at {name}{offset:+}"),
                        format!("{target} at {name}{offset:+}"),
                    )));
                }
            }
        }
        Ok(None)
    }

    /// Checks how the target's run ended. `result_type` is the source's.
    pub fn compare_end(&mut self, outcome: Step<Lanes>, result_type: Type) -> Step<()> {
        let trace = self.trace();
        let shapes = Shapes { ctx: &self.pair.modules.source.ctx, ..self.shapes };
        let typed = Some((shapes, result_type));
        let end = match outcome {
            Ok(lanes) => End::Returned(lanes),
            Err(Stop::Unwinding) => End::Unwound,
            Err(Stop::Halted) => End::Halted,
            Err(Stop::CaughtUp) if matches!(trace.end, End::Unknown) => return Ok(()),
            Err(Stop::Endless | Stop::CaughtUp) => End::Endless,
            Err(Stop::Undefined(why)) => {
                let source = self.next_in_source(typed);
                return self.differ(source, format!("is undefined: {why}"));
            }
            Err(stop) => return Err(stop),
        };
        let next_event = trace.events.get(self.follower().next_event);
        let is_same = match (&trace.end, &end) {
            _ if next_event.is_some() => false,
            (End::Returned(source), End::Returned(target)) => self.lanes_refine(source, target)?,
            (End::Unwound, End::Unwound) | (End::Halted, End::Halted) | (End::Endless, End::Endless) => true,
            _ => false,
        };
        if !is_same {
            if next_event.is_some_and(|event| event.is_elidable) {
                self.doubt(Doubt::Other("the removal of a call that allocates, frees or only writes"));
            }
            if let (End::Returned(source), End::Returned(target)) = (&trace.end, &end) {
                let is_dead = |lane: &Lane| matches!(lane, Lane::Pointer(it) if trace.objects.get(&it.object).is_some_and(|object| object.life != Life::Alive));
                if source.iter().any(is_dead) {
                    self.doubt(Doubt::Other("the address of a dead object"));
                }
                if self.notes.doubt == Some(Doubt::Approximate) && are_close(shapes, result_type, source, target) {
                    return Ok(());
                }
            }
            let source = self.next_in_source(typed);
            return self.differ(source, describe::end(self.pair, &end, typed));
        }
        self.fuel = self.fuel.max(crate::trial::CLOSING_FUEL);
        if let Some((source, target)) = self.memory_difference(&trace.view)? {
            let ending = describe::end(self.pair, &end, typed);
            return self.differ(format!("{ending}, with {source}"), format!("{ending}, with {target}"));
        }
        if self.orderings < trace.orderings {
            self.doubt(Doubt::Other("ordering between threads"));
            return self.differ("orders memory".into(), "orders it less often".into());
        }
        Ok(())
    }

    fn next_in_source(&mut self, typed: Option<(Shapes<'_>, Type)>) -> String {
        let trace = self.trace();
        match trace.events.get(self.follower().next_event) {
            Some(event) => describe::event(self.pair, Side::Source, event),
            None => describe::end(self.pair, &trace.end, typed),
        }
    }
}

fn holds_own_object(lanes: &[Lane]) -> bool {
    lanes.iter().any(|lane| matches!(lane, Lane::Pointer(pointer) if matches!(pointer.object, ObjectId::Local(_))))
}

/// Whether two results differ by no more than rounding in other places could explain.
fn are_close(shapes: Shapes<'_>, ty: Type, source: &[Lane], target: &[Lane]) -> bool {
    let Ok(scalars) = shapes.scalars(ty) else { return false };
    source.iter().zip(target).zip(scalars).all(|((source, target), scalar)| {
        let (Some(kind), Some(source), Some(target)) =
            (shapes.ctx.float_kind(scalar), source.as_known(), target.as_known())
        else {
            return source == target || *source == Lane::Poison;
        };
        let [source, target] = [source, target].map(|bits| as_float(kind, bits).to_f64());
        let tolerance = 0.5f64.powi(kind.precision().min(53) as i32 / 2);
        (source - target).abs() <= tolerance * source.abs().max(1.0)
    })
}
