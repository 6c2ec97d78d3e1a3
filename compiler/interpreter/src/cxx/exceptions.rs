//! Throwing and catching, as the Itanium C++ ABI has it, and the personality routine's choice of a landing pad.
//!
//! An object that is thrown lives for as long as something refers to it: a flight, or an `exception_ptr`. A flight
//! lasts from one `throw` to the end of its last handler, and `rethrow_exception` can give an object several at once.
//! A landing pad gets the flight's handle, which is the address of an empty object.

use flint_ir::Align;
use rustc_hash::FxHashMap;

use crate::code::Clause;
use crate::library::{Function, symbol_name};
use crate::machine::Machine;
use crate::memory::Origin;
use crate::{Result, fault};

/// The selector of an exception that a filter does not let through. Those of types are positive, and a cleanup's is 0.
const FILTER_SELECTOR: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct Thrown {
    type_info: u64,
    destructor: u64,
    flights: u64,
    /// How many `exception_ptr`s point to it.
    pointers: u64,
}

impl Thrown {
    fn is_in_use(&self) -> bool {
        self.flights > 0 || self.pointers > 0
    }
}

struct Flight {
    object: u64,
    /// What the handler that was chosen binds to: a base of the object, or the pointer that the object is.
    adjusted: u64,
    /// How many handlers have begun and not ended.
    handlers: u32,
    /// How many throws of it are looking for a handler. A cleanup may throw it again while one is.
    searches: u32,
}

#[derive(Default)]
pub(crate) struct Exceptions {
    /// By their addresses.
    objects: FxHashMap<u64, Thrown>,
    /// By their handles.
    flights: FxHashMap<u64, Flight>,
    /// The flights whose handlers are running, innermost last.
    caught: Vec<u64>,
    pub(super) uncaught: u64,
    selectors: FxHashMap<u64, u32>,
    /// Once `std::terminate` runs: how many frames are below its handler, where no exception may go.
    pub(super) terminated_at: Option<usize>,
    /// How many standard exceptions share each message.
    pub(super) messages: FxHashMap<u64, u64>,
}

impl Exceptions {
    /// `llvm.eh.typeid.for`
    pub fn selector_of(&mut self, type_info: u64) -> u32 {
        let next = self.selectors.len() as u32 + 1;
        *self.selectors.entry(type_info).or_insert(next)
    }

    pub fn is_in_flight(&self, handle: u64) -> bool {
        self.flights.contains_key(&handle)
    }

    fn flight(&mut self, handle: u64) -> Result<&mut Flight> {
        self.flights.get_mut(&handle).map_or_else(|| fault("a pointer is not that of an exception in flight"), Ok)
    }

    fn thrown(&mut self, object: u64) -> Result<&mut Thrown> {
        let unknown = || fault("a pointer is not a live result of __cxa_allocate_exception");
        self.objects.get_mut(&object).map_or_else(unknown, Ok)
    }

    /// The object and the type of the exception that is being handled.
    pub(super) fn current(&self) -> Option<(u64, u64)> {
        let object = self.flights[self.caught.last()?].object;
        Some((object, self.objects[&object].type_info))
    }
}

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "__cxa_allocate_exception" => |m, c| m.allocate_exception(c[0]),
        "__cxa_free_exception" => |m, c| {
            if m.library.exceptions.thrown(c[0])?.is_in_use() {
                return fault("free of an exception that has been thrown");
            }
            m.free_exception(c[0]);
            Ok(0)
        },
        "__cxa_throw" => |m, c| m.throw(c[0], c[1], c[2]),
        "__cxa_rethrow" => |m, _| match m.library.exceptions.caught.last() {
            Some(&handle) => m.raise(handle),
            None => m.terminate(),
        },
        "_Unwind_Resume" => |m, c| m.unwind_to_next_pad(c[0]),
        "__cxa_get_exception_ptr" => |m, c| Ok(m.library.exceptions.flight(c[0])?.adjusted),
        "__cxa_begin_catch" => |m, c| m.begin_catch(c[0]),
        "__cxa_end_catch" => |m, _| m.end_catch().map(|()| 0),
        // `std::set_unexpected` is not built in, so the handler is always the default one.
        "__cxa_call_unexpected" | "__cxa_call_terminate" => |m, c| m.begin_catch(c[0]).and_then(|_| m.terminate()),
        "__cxa_current_exception_type" => |m, _| Ok(m.library.exceptions.current().map_or(0, |current| current.1)),
        "_ZSt18uncaught_exceptionv" => |m, _| Ok((m.library.exceptions.uncaught > 0).into()),
        "_ZSt19uncaught_exceptionsv" => |m, _| Ok(m.library.exceptions.uncaught),

        // A `std::exception_ptr` is the address of the object, and is passed and returned in memory.
        "__cxa_init_primary_exception" => |m, c| m.describe_exception(c[0], c[1], c[2]).map(|()| c[0]),
        "_ZSt17current_exceptionv" => |m, c| {
            let object = m.library.exceptions.current().map_or(0, |current| current.0);
            m.set_word(c[0], 0, object)?;
            m.retain_exception(object).map(|()| c[0])
        },
        "_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE" => |m, c| m.launch(m.word(c[0], 0)?),
        _ => match name.strip_prefix("_ZNSt15__exception_ptr13exception_ptr")? {
            "C1EPv" | "C2EPv" => |m, c| {
                m.set_word(c[0], 0, c[1])?;
                m.retain_exception(c[1]).map(|()| c[0])
            },
            "9_M_addrefEv" => |m, c| m.retain_exception(m.word(c[0], 0)?).map(|()| 0),
            "10_M_releaseEv" => |m, c| {
                m.release_exception(m.word(c[0], 0)?)?;
                m.set_word(c[0], 0, 0).map(|()| 0)
            },
            _ => return None,
        },
    })
}

impl Machine<'_, '_> {
    pub(super) fn allocate_exception(&mut self, size: u64) -> Result<u64> {
        let object = self.new_object(size)?;
        self.library.exceptions.objects.insert(object, Thrown::default());
        Ok(object)
    }

    fn free_exception(&mut self, object: u64) {
        if self.library.exceptions.objects.remove(&object).is_some() {
            self.memory.release(object, Origin::Freed);
        }
    }

    fn describe_exception(&mut self, object: u64, type_info: u64, destructor: u64) -> Result<()> {
        let thrown = self.library.exceptions.thrown(object)?;
        (thrown.type_info, thrown.destructor) = (type_info, destructor);
        Ok(())
    }

    fn retain_exception(&mut self, object: u64) -> Result<()> {
        if object != 0 {
            self.library.exceptions.thrown(object)?.pointers += 1;
        }
        Ok(())
    }

    pub(super) fn release_exception(&mut self, object: u64) -> Result<()> {
        if object == 0 {
            return Ok(());
        }
        let thrown = self.library.exceptions.thrown(object)?;
        if thrown.pointers == 0 {
            return fault("an exception_ptr is released twice");
        }
        thrown.pointers -= 1;
        self.destroy_if_unused(object)
    }

    fn destroy_if_unused(&mut self, object: u64) -> Result<()> {
        let thrown = *self.library.exceptions.thrown(object)?;
        if thrown.is_in_use() {
            return Ok(());
        }
        let destructor = thrown.destructor;
        self.library.exceptions.objects.remove(&object);
        if destructor != 0 {
            self.call_from_host(destructor, &[object])?;
        }
        self.memory.release(object, Origin::Freed);
        Ok(())
    }

    pub(super) fn throw<T>(&mut self, object: u64, type_info: u64, destructor: u64) -> Result<T> {
        self.describe_exception(object, type_info, destructor)?;
        self.launch(object)
    }

    /// Starts a new flight of an object.
    fn launch<T>(&mut self, object: u64) -> Result<T> {
        self.library.exceptions.thrown(object)?.flights += 1;
        let handle = self.allocate(0, Align::ONE, Origin::Variable)?;
        let flight = Flight { object, adjusted: object, handlers: 0, searches: 0 };
        self.library.exceptions.flights.insert(handle, flight);
        self.raise(handle)
    }

    /// No cleanup runs unless there is a handler to go to.
    fn raise<T>(&mut self, handle: u64) -> Result<T> {
        self.library.exceptions.flight(handle)?.searches += 1;
        self.library.exceptions.uncaught += 1;
        if self.choose_pad(handle, false)?.is_some() {
            return self.unwind_to_next_pad(handle);
        }
        self.begin_catch(handle)?;
        self.terminate()
    }

    pub fn unwind_to_next_pad<T>(&mut self, handle: u64) -> Result<T> {
        match self.choose_pad(handle, true)? {
            Some((frame, selector)) => self.land(frame, &[handle, selector.into()]),
            None => self.begin_catch(handle).and_then(|_| self.terminate()),
        }
    }

    /// The newest frame whose landing pad wants an exception, and the selector for it.
    fn choose_pad(&mut self, handle: u64, takes_cleanups: bool) -> Result<Option<(usize, u32)>> {
        let object = self.library.exceptions.flight(handle)?.object;
        let type_info = self.library.exceptions.thrown(object)?.type_info;
        for frame in (self.library.exceptions.terminated_at.unwrap_or(0)..self.frames.len()).rev() {
            let Some(pad) = self.frames[frame].call_site().and_then(|site| site.unwind.as_ref()) else { continue };
            let (cleanup, clauses) = (pad.cleanup, pad.clauses.clone());
            // C's personality enters every pad as a cleanup.
            let is_cxx = self.has_cxx_personality(frame)?;
            for clause in clauses.iter().filter(|_| is_cxx) {
                match clause {
                    &Clause::Catch(handler) => {
                        if let Some(adjusted) = self.catches(handler, type_info, object)? {
                            self.library.exceptions.flight(handle)?.adjusted = adjusted;
                            return Ok(Some((frame, self.library.exceptions.selector_of(handler))));
                        }
                    }
                    Clause::Filter(allowed) => {
                        if !self.any_catches(allowed, type_info, object)? {
                            return Ok(Some((frame, FILTER_SELECTOR)));
                        }
                    }
                }
            }
            if takes_cleanups && (cleanup || !is_cxx) {
                return Ok(Some((frame, 0)));
            }
        }
        Ok(None)
    }

    fn any_catches(&self, handlers: &[u64], type_info: u64, object: u64) -> Result<bool> {
        for &handler in handlers {
            if self.catches(handler, type_info, object)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Otherwise it is C's. No other is known.
    fn has_cxx_personality(&self, frame: usize) -> Result<bool> {
        let function = self.module.globals[self.frames[frame].code.function].function();
        let personality = function.and_then(|function| function.personality);
        let routine = match personality.map(|routine| self.constant(routine)).transpose()?.as_deref() {
            Some(&[address]) => self.memory.object_at(address),
            _ => None,
        };
        let Some((Origin::Function(id), _)) = routine else { return fault("a personality is no function") };
        match &*symbol_name(&self.module.globals[id]) {
            "__gxx_personality_v0" | "__gxx_personality_sj0" | "__gxx_personality_seh0" => Ok(true),
            "__gcc_personality_v0" | "__gcc_personality_sj0" | "__gcc_personality_seh0" => Ok(false),
            other => fault(format!("the personality '@{other}' cannot be interpreted")),
        }
    }

    fn begin_catch(&mut self, handle: u64) -> Result<u64> {
        let exceptions = &mut self.library.exceptions;
        let flight = exceptions.flight(handle)?;
        let (adjusted, is_first, was_unwinding) = (flight.adjusted, flight.handlers == 0, flight.searches > 0);
        flight.handlers += 1;
        flight.searches -= u32::from(was_unwinding);
        exceptions.uncaught -= u64::from(was_unwinding);
        if is_first {
            exceptions.caught.push(handle);
        }
        Ok(adjusted)
    }

    fn end_catch(&mut self) -> Result<()> {
        let exceptions = &mut self.library.exceptions;
        let Some(&handle) = exceptions.caught.last() else { return fault("a catch ends that has not begun") };
        let flight = exceptions.flight(handle)?;
        flight.handlers -= 1;
        let Flight { object, handlers: 0, searches, .. } = *flight else { return Ok(()) };
        exceptions.caught.pop();
        // It was thrown again, and its next handler takes over.
        if searches > 0 {
            return Ok(());
        }
        exceptions.flights.remove(&handle);
        self.memory.release(handle, Origin::Freed);
        self.library.exceptions.thrown(object)?.flights -= 1;
        self.destroy_if_unused(object)
    }
}
