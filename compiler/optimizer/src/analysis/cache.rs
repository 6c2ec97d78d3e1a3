//! The analyses of the control-flow graph, which are kept from one pass to the next until an edge changes.

use std::cell::{OnceCell, RefCell, RefMut};
use std::rc::Rc;

use super::changes::{Changes, Settled};
use super::loops::Loops;
use crate::prelude::*;

/// What has been computed for one function.
#[derive(Default)]
pub(crate) struct Analyses {
    snapshots: RefCell<Snapshots>,
    /// This outlives changes, since it is there to find them.
    settled: RefCell<Option<Rc<Settled>>>,
    /// Whether accesses with two type tags may alias, which no edit changes.
    pub(super) tag_pairs: RefCell<FxHashMap<(Metadata, Metadata), bool>>,
}

impl Analyses {
    /// For a function that earlier passes may have settled.
    pub(crate) fn resuming(settled: Option<Settled>) -> Analyses {
        Analyses { settled: RefCell::new(settled.map(Rc::new)), ..Analyses::default() }
    }

    /// Whether each instruction in turn is still settled, if any ever was.
    pub(crate) fn settled_marks(&self, body: &Body) -> Option<Vec<bool>> {
        self.settled.borrow().as_ref().map(|settled| settled.to_marks(body))
    }
}

#[derive(Default)]
struct Snapshots {
    /// The body's [`Body::cfg_epoch`] when these were taken.
    epoch: u32,
    cfg: OnceCell<Rc<Cfg>>,
    dominators: OnceCell<Rc<DominatorTree>>,
    loops: OnceCell<Rc<Loops>>,
}

/// Each of these is true of the function now. A caller that goes on to change edges holds a snapshot.
impl Func<'_> {
    fn snapshots(&self) -> RefMut<'_, Snapshots> {
        let mut snapshots = self.analyses.snapshots.borrow_mut();
        if snapshots.epoch != self.cfg_epoch() {
            *snapshots = Snapshots { epoch: self.cfg_epoch(), ..Snapshots::default() };
        }
        snapshots
    }

    pub(crate) fn cfg(&self) -> Rc<Cfg> {
        Rc::clone(self.snapshots().cfg.get_or_init(|| Rc::new(Cfg::new(self))))
    }

    pub(crate) fn dominators(&self) -> Rc<DominatorTree> {
        let cfg = self.cfg();
        Rc::clone(self.snapshots().dominators.get_or_init(|| Rc::new(DominatorTree::new(&cfg))))
    }

    pub(crate) fn loops(&self) -> Rc<Loops> {
        let (cfg, dominators) = (self.cfg(), self.dominators());
        Rc::clone(self.snapshots().loops.get_or_init(|| Rc::new(Loops::new(&cfg, &dominators))))
    }

    /// Notes that `instcombine` has nothing left to do.
    pub(crate) fn settle(&self) {
        self.analyses.settled.replace(Some(Rc::new(Settled::take(self))));
    }

    /// Begins a walk that finds what has changed since [`Self::settle`].
    pub(crate) fn changes(&self) -> Changes {
        Changes::since(self.analyses.settled.borrow().clone())
    }

    /// Whether what is kept is what would be computed now. It takes as long as computing it.
    pub(crate) fn are_analyses_current(&self) -> bool {
        self.snapshots().cfg.get().is_none_or(|cfg| cfg.has_same_edges(&Cfg::new(self)))
    }
}
