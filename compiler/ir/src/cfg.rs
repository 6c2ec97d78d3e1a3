//! A snapshot of the control-flow graph in compact arrays.

use crate::{Block, Body};

/// For each node of a graph, a list of nodes.
#[derive(Clone)]
struct Adjacency {
    starts: Vec<u32>,
    nodes: Vec<Block>,
}

impl Adjacency {
    fn new(count: usize, edges: impl DoubleEndedIterator<Item = (Block, Block)> + Clone) -> Adjacency {
        let mut starts = vec![0u32; count + 1];
        edges.clone().for_each(|(from, _)| starts[from.index()] += 1);
        (1..=count).for_each(|at| starts[at] += starts[at - 1]);
        let mut nodes = vec![Block::new(0); starts[count] as usize];
        for (from, to) in edges.rev() {
            starts[from.index()] -= 1;
            nodes[starts[from.index()] as usize] = to;
        }
        Adjacency { starts, nodes }
    }

    fn of(&self, block: Block) -> &[Block] {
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
        let edges: Vec<_> = body.blocks().flat_map(|from| body.successors(from).map(move |to| (from, to))).collect();
        let successors = Adjacency::new(count, edges.iter().copied());
        let predecessors = Adjacency::new(count, edges.iter().map(|&(from, to)| (to, from)));
        let (mut order, mut reachable) = (Vec::with_capacity(count), vec![false; count]);
        let mut stack: Vec<(Block, usize)> = body.blocks().take(1).map(|entry| (entry, 0)).collect();
        while let Some((block, next)) = stack.pop() {
            reachable[block.index()] = true;
            match successors.of(block).get(next) {
                Some(&successor) if reachable[successor.index()] => stack.push((block, next + 1)),
                Some(&successor) => stack.extend([(block, next + 1), (successor, 0)]),
                None => order.push(block),
            }
        }
        order.reverse();
        Cfg { successors, predecessors, reverse_postorder: order, reachable }
    }

    /// Where a block may go, once for each edge.
    pub fn successors(&self, block: Block) -> &[Block] {
        self.successors.of(block)
    }

    /// What may come to a block, once for each edge, in block order. Unreachable blocks are included.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        self.predecessors.of(block)
    }

    /// The reachable blocks, each before its successors but for back edges.
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// Whether a path leads from the entry to this block.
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
