//! The tree of a function's blocks and inlined calls, and the code that each covers.

use std::ops::Range;

use flint_ir::debug_info::{FieldName, NodeKind};
use rustc_hash::FxHashMap;

use super::bindings::Instance;
use super::node::{MAX_DEPTH, Node};

/// A lexical block, or a subprogram that is inlined or is the function itself.
pub struct Scope {
    pub instance: Instance,
    pub parent: usize,
    /// The points of the code that are in it or in a scope within it.
    pub ranges: Vec<Range<u32>>,
}

/// Scope 0 is the function. A parent comes before its children.
pub struct Scopes {
    pub all: Vec<Scope>,
    indices: FxHashMap<Instance, usize>,
}

/// The scope of a location, a variable or another scope, without those that only change the file.
pub fn enclosing(node: Node) -> Option<Node> {
    let scopes = std::iter::successors(node.child(FieldName::Scope), |scope| scope.child(FieldName::Scope));
    scopes.take(MAX_DEPTH).find(|scope| scope.kind() != NodeKind::LexicalBlockFile)
}

impl Scopes {
    pub fn new(subprogram: Node) -> Scopes {
        let instance = Instance { node: subprogram.id, inlined_at: None };
        let root = Scope { instance, parent: 0, ranges: Vec::new() };
        Scopes { all: vec![root], indices: FxHashMap::from_iter([(instance, 0)]) }
    }

    pub fn find(&self, instance: Instance) -> Option<usize> {
        self.indices.get(&instance).copied()
    }

    /// The scope of a location. What is nested too deeply counts as the function's.
    pub fn of(&mut self, location: Node) -> usize {
        let (mut next, mut call) = (enclosing(location), location.child(FieldName::InlinedAt));
        let mut missing = Vec::new();
        let mut index = loop {
            let Some(scope) = next.filter(|_| missing.len() < MAX_DEPTH) else { return 0 };
            let instance = Instance { node: scope.id, inlined_at: call.map(|call| call.id) };
            if let Some(known) = self.find(instance) {
                break known;
            }
            missing.push(instance);
            next = enclosing(scope);
            if scope.kind() == NodeKind::Subprogram {
                (next, call) = (call.and_then(enclosing), call.and_then(|call| call.child(FieldName::InlinedAt)));
            }
        };
        for instance in missing.into_iter().rev() {
            self.all.push(Scope { instance, parent: index, ranges: Vec::new() });
            index = self.all.len() - 1;
            self.indices.insert(instance, index);
        }
        index
    }

    /// Adds the next run of points to a scope and to those around it.
    pub fn cover(&mut self, mut index: usize, points: Range<u32>) {
        while index != 0 {
            let scope = &mut self.all[index];
            match scope.ranges.last_mut() {
                Some(last) if last.end == points.start => last.end = points.end,
                _ => scope.ranges.push(points.clone()),
            }
            index = scope.parent;
        }
    }
}
