//! A pattern as a nondeterministic automaton, for the matchers that take every shape.

use super::node::ByteSet;
use super::{Look, Node, Part, UNBOUNDED};

/// One state. Unless it says otherwise, the next state follows it.
#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    Byte(ByteSet),
    Look(Look),
    /// Goes on to the next state, which is preferred, and to the given one.
    Fork(usize),
    Jump(usize),
    /// Records the position in a slot.
    Save(usize),
    /// Ends a round of a loop: goes back to its head, or on if the round consumed nothing since the slot was saved.
    Loop {
        head: usize,
        slot: usize,
    },
    /// Consumes the text that lies between a slot and the one after it.
    Again(usize),
    Accept,
}

pub(super) struct Program {
    pub(super) states: Vec<State>,
    /// How many of the states are further copies of something that a count repeats.
    pub(super) copied: usize,
    /// The first slots are the bounds of the parts. Only the backtracker keeps the rest.
    pub(super) bound_count: usize,
    pub(super) slot_count: usize,
    /// Each group that a back-reference names, and the first of its two slots.
    pub(super) referenced_groups: Vec<(u32, usize)>,
    /// Whether one of those groups may hold a newline.
    pub(super) references_cross_lines: bool,
}

impl Program {
    pub(super) fn compile(parts: &[Part], ignore_case: bool) -> Program {
        let bound_count = parts.len() + 1;
        let mut program = Program {
            states: Vec::new(),
            copied: 0,
            bound_count,
            slot_count: bound_count,
            referenced_groups: Vec::new(),
            references_cross_lines: false,
        };
        for part in parts {
            match *part {
                Part::Node(node) | Part::Group(_, node) => program.find_references(node),
                Part::BackReference(group) => program.find_references(&Node::BackReference(group)),
                _ => {}
            }
        }
        program.states.push(State::Save(0));
        for (index, part) in parts.iter().enumerate() {
            match *part {
                Part::Text(text) => program.literal(text, ignore_case),
                Part::Spaces => program.node(&Node::Run { set: ByteSet::SPACE, min: 0, max: UNBOUNDED }, ignore_case),
                Part::Look(look) => program.states.push(State::Look(look)),
                Part::Node(node) => program.node(node, ignore_case),
                Part::Group(group, body) => program.group(group, body, ignore_case),
                Part::BackReference(group) => program.node(&Node::BackReference(group), ignore_case),
            }
            program.states.push(State::Save(index + 1));
        }
        program.states.push(State::Accept);
        program
    }

    fn find_references(&mut self, node: &Node) {
        match node {
            Node::BackReference(group) if self.slot_of(*group).is_none() => {
                self.referenced_groups.push((*group, self.slot_count));
                self.slot_count += 2;
            }
            Node::Sequence(nodes) | Node::Alternatives(nodes) => {
                nodes.iter().for_each(|node| self.find_references(node));
            }
            Node::Repeat { body, .. } | Node::Group(_, body) => self.find_references(body),
            _ => {}
        }
    }

    fn slot_of(&self, group: u32) -> Option<usize> {
        self.referenced_groups.iter().find(|entry| entry.0 == group).map(|entry| entry.1)
    }

    fn literal(&mut self, text: &[u8], ignore_case: bool) {
        self.states.extend(text.iter().map(|&byte| State::Byte(ByteSet::single(byte, ignore_case))));
    }

    fn group(&mut self, group: u32, body: &Node, ignore_case: bool) {
        let slot = self.slot_of(group);
        self.references_cross_lines |= slot.is_some() && body.crosses_lines();
        self.states.extend(slot.map(State::Save));
        self.node(body, ignore_case);
        self.states.extend(slot.map(|slot| State::Save(slot + 1)));
    }

    fn node(&mut self, node: &Node, ignore_case: bool) {
        match node {
            Node::Literal(text) => self.literal(text, ignore_case),
            Node::Run { set, min, max } => self.repeat(*min, *max, false, &|p| p.states.push(State::Byte(*set))),
            Node::Look(look) => self.states.push(State::Look(*look)),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| self.node(node, ignore_case)),
            Node::Alternatives(branches) => self.alternatives(branches, ignore_case),
            Node::Repeat { body, min, max } => self.repeat(*min, *max, true, &|p| p.node(body, ignore_case)),
            Node::Group(group, body) => self.group(*group, body, ignore_case),
            Node::BackReference(group) => self.states.extend(self.slot_of(*group).map(State::Again)),
        }
    }

    /// Adds a state that is filled in once its target is known.
    fn reserve(&mut self) -> usize {
        self.states.push(State::Accept);
        self.states.len() - 1
    }

    fn alternatives(&mut self, branches: &[Node], ignore_case: bool) {
        let Some((last, others)) = branches.split_last() else { return };
        let mut exits = Vec::new();
        for branch in others {
            let fork = self.reserve();
            self.node(branch, ignore_case);
            exits.push(self.reserve());
            self.states[fork] = State::Fork(self.states.len());
        }
        self.node(last, ignore_case);
        for exit in exits {
            self.states[exit] = State::Jump(self.states.len());
        }
    }

    fn repeat(&mut self, min: u32, max: u32, may_be_empty: bool, body: &dyn Fn(&mut Program)) {
        let mut after_first = None;
        let mut body = |program: &mut Program| {
            body(program);
            after_first.get_or_insert((program.states.len(), program.copied));
        };
        // The last round that is required can be the loop itself, or each `+` around another would double the states.
        // A back-reference could tell the two apart, since an empty round ends a loop.
        let enters_loop = min > 0 && max == UNBOUNDED && may_be_empty && self.referenced_groups.is_empty();
        (u32::from(enters_loop)..min).for_each(|_| body(self));
        if enters_loop {
            self.states.push(State::Jump(self.states.len() + 2));
        }
        let mut forks = Vec::new();
        if max != UNBOUNDED {
            for _ in min..max {
                forks.push(self.reserve());
                body(self);
            }
        } else if may_be_empty {
            let (head, slot) = (self.reserve(), self.slot_count);
            self.slot_count += 1;
            self.states.push(State::Save(slot));
            body(self);
            self.states.push(State::Loop { head, slot });
            forks.push(head);
        } else {
            let head = self.reserve();
            body(self);
            self.states.push(State::Jump(head));
            forks.push(head);
        }
        for fork in forks {
            self.states[fork] = State::Fork(self.states.len());
        }
        if let Some((length, copied)) = after_first {
            self.copied = copied + self.states.len() - length;
        }
    }
}

/// Whether one division of a match into parts beats another: it starts earlier, or an earlier part ends later.
pub(super) fn is_preferred(bounds: &[usize], other: &[usize]) -> bool {
    bounds[0] < other[0] || (bounds[0] == other[0] && bounds[1..] > other[1..])
}

/// Whether one complete match beats another: it starts earlier, or is longer, or is divided better.
pub(super) fn is_better_match(bounds: &[usize], other: &[usize]) -> bool {
    if bounds[0] == other[0] && bounds.last() != other.last() {
        bounds.last() > other.last()
    } else {
        is_preferred(bounds, other)
    }
}
