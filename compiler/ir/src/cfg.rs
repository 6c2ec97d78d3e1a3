//! A snapshot of the control-flow graph in compact arrays.

use crate::{Block, Body};

/// For each node of a graph, a list of nodes.
#[derive(Clone)]
pub(crate) struct Adjacency {
    starts: Vec<u32>,
    nodes: Vec<Block>,
}

impl Adjacency {
    /// Sorts edges by the first of the ends that `ends` gives, and keeps their order otherwise.
    pub(crate) fn new(
        count: usize,
        edges: &[(Block, Block)],
        ends: impl Fn((Block, Block)) -> (Block, Block),
    ) -> Adjacency {
        let mut starts = vec![0u32; count + 1];
        for &edge in edges {
            starts[ends(edge).0.index()] += 1;
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut nodes = vec![Block::new(0); edges.len()];
        for &edge in edges.iter().rev() {
            let (from, to) = ends(edge);
            starts[from.index()] -= 1;
            nodes[starts[from.index()] as usize] = to;
        }
        Adjacency { starts, nodes }
    }

    #[inline]
    pub(crate) fn of(&self, block: Block) -> &[Block] {
        match self.starts.get(block.index()..block.index() + 2) {
            Some(&[start, end]) => &self.nodes[start as usize..end as usize],
            _ => &[],
        }
    }
}

/// The edges of a body at one moment. It does not follow later edits.
#[derive(Clone)]
pub struct Cfg {
    successors: Adjacency,
    predecessors: Adjacency,
    reverse_postorder: Vec<Block>,
    reachable: Vec<bool>,
}

impl Cfg {
    /// Takes the snapshot.
    pub fn new(body: &Body) -> Cfg {
        let count = body.block_count();
        let mut edges = Vec::with_capacity(2 * count);
        for from in body.blocks() {
            for to in body.successors(from) {
                edges.push((from, to));
            }
        }
        let successors = Adjacency::new(count, &edges, |edge| edge);
        let predecessors = Adjacency::new(count, &edges, |(from, to)| (to, from));
        let (mut order, mut reachable) = (Vec::with_capacity(count), vec![false; count]);
        let mut stack = Vec::with_capacity(count);
        if let Some(entry) = body.blocks().next() {
            reachable[entry.index()] = true;
            stack.push((entry, successors.of(entry).iter()));
        }
        while let Some((block, rest)) = stack.last_mut() {
            if let Some(&next) = rest.find(|next| !reachable[next.index()]) {
                reachable[next.index()] = true;
                stack.push((next, successors.of(next).iter()));
            } else {
                order.push(*block);
                stack.pop();
            }
        }
        order.reverse();
        Cfg { successors, predecessors, reverse_postorder: order, reachable }
    }

    /// Where a block may go, once for each edge.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.of(block)
    }

    /// What may come to a block, once for each edge, in block order. Unreachable blocks are included.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each before its successors but for back edges.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// Whether a path leads from the entry to this block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.reachable.get(block.index()).is_some_and(|&reachable| reachable)
    }

    /// Whether another snapshot has the same edges in the same order. Either may know of more blocks that are not placed.
    pub fn has_same_edges(&self, other: &Cfg) -> bool {
        self.reverse_postorder == other.reverse_postorder
            && self.successors.nodes == other.successors.nodes
            && self.predecessors.nodes == other.predecessors.nodes
    }

    pub(crate) fn block_count(&self) -> usize {
        self.reachable.len()
    }
}
