//! What the source did that can be seen from outside. The target is held against it, event by event.

use std::collections::BTreeMap;

use flint_ir::Inst;

use crate::memory::{Contents, Object};
use crate::value::{Lane, Lanes, ObjectId};

/// What an event is, apart from its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// A call of this address.
    Call(Lane),
    /// Inline assembly or an intrinsic, by a hash of its text or name.
    Named(u64),
    VolatileRead,
    VolatileWrite,
    Deoptimize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Returns,
    Unwinds,
    /// It never comes back.
    Halts,
}

/// The memory that a callee or the caller can see.
#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    pub objects: Vec<(ObjectId, Contents)>,
    /// Whether it includes the public objects that the source has not touched.
    pub sees_untouched: bool,
    /// The objects that the source had touched, seen or not, apart from its own.
    pub touched: Vec<ObjectId>,
}

/// What an event does to memory.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clobber {
    pub objects: Vec<ObjectId>,
    pub hits_untouched: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub lanes: Lanes,
    /// Whether the callee cannot tell the object from a copy of it.
    pub is_borrowed: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub action: Action,
    pub arguments: Vec<Argument>,
    pub view: View,
    pub clobber: Clobber,
    pub result: Lanes,
    pub exit: Exit,
    /// Whether it is promised to come back. Undefined behaviour after such an event may come before it too.
    pub must_return: bool,
    /// Whether a compiler may remove it: it allocates or frees, or only writes and so may repeat an earlier one.
    pub is_elidable: bool,
    pub site: Site,
}

/// An instruction, in a function of the side in question.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub function: flint_ir::GlobalId,
    pub inst: Inst,
}

#[derive(Clone, Debug)]
pub(crate) enum End {
    Returned(Lanes),
    Unwound,
    Halted,
    Endless,
    /// It was undefined or ran out of budget. Only the events count.
    Unknown,
}

pub(crate) struct Trace {
    pub events: Vec<Event>,
    pub end: End,
    /// What the caller sees at the end.
    pub view: View,
    pub objects: BTreeMap<ObjectId, Object>,
    /// How many atomic operations ordered memory for other threads.
    pub orderings: u32,
    /// Whether a store changed the type of some memory, after which the order of stores is in doubt.
    pub has_retyped: bool,
}
