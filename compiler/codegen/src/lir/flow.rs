//! The shape of a function's control flow: loops, estimated frequencies and the order in which blocks are laid out.

use smallvec::SmallVec;

use super::{Block, Exit, Function};

/// How often a loop is assumed to go round.
const TRIPS: f32 = 8.0;
const COLD: f32 = 1.0 / 1024.0;
const NO_LOOP: u32 = u32::MAX;

/// An innermost loop that is contiguous in the layout and entered from one block. All three are places in the layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeafLoop {
    pub entered_from: u32,
    pub first: u32,
    pub last: u32,
}

/// The reachable blocks in two orders, and facts about each, indexed by block.
pub struct Flow {
    /// Reverse postorder: definitions come before their uses.
    pub order: Vec<Block>,
    pub layout: Vec<Block>,
    pub depth: Vec<u32>,
    pub frequency: Vec<f32>,
    pub leaf_loop: Vec<Option<LeafLoop>>,
}

/// Loops are named by the number of their header block.
struct Loops {
    innermost: Vec<u32>,
    parent: Vec<u32>,
    predecessors: Vec<SmallVec<[Block; 2]>>,
}

impl Flow {
    /// Without `optimise`, the layout is the source's order and no loop is looked for.
    pub fn new(function: &Function, optimise: bool) -> Flow {
        let count = function.blocks.len();
        let rank = |block: Block| function.blocks[block.index()].rank;
        let order = reverse_postorder(function, |block| u64::from(rank(block)));
        let mut flow = Flow {
            layout: order.clone(),
            order,
            depth: vec![0; count],
            frequency: vec![1.0; count],
            leaf_loop: vec![None; count],
        };
        if !optimise {
            flow.layout[1..].sort_by_key(|&block| rank(block));
            return flow;
        }
        let loops = Loops::find(function, &flow.order);
        for &block in &flow.order {
            let (index, header) = (block.index(), loops.innermost[block.index()]);
            let outer = if header == block.0 { loops.parent[index] } else { header };
            flow.depth[index] = flow.depth.get(outer as usize).copied().unwrap_or(0) + u32::from(header == block.0);
        }
        flow.estimate_frequencies(function, &loops);
        flow.lay_out(function, &loops);
        flow.find_leaf_loops(function, &loops);
        flow
    }

    fn estimate_frequencies(&mut self, function: &Function, loops: &Loops) {
        let mut incoming = vec![0.0f32; function.blocks.len()];
        incoming[0] = 1.0;
        for &block in &self.order {
            let (index, data) = (block.index(), &function.blocks[block.index()]);
            let trips = if loops.innermost[index] == block.0 { TRIPS } else { 1.0 };
            // The floor keeps a long run of early exits from making the loops after it look cold.
            let floor = if data.cold { COLD } else { 3f32.powi(self.depth[index].min(12) as i32) / 16.0 };
            let frequency = (incoming[index] * trips).clamp(floor, 1e12);
            self.frequency[index] = frequency;
            let successors = data.exit.successors();
            let share = |place: usize| match (data.likelihood, successors[place].index()) {
                (Some(chance), _) if successors.len() == 2 => [chance, 1.0 - chance][place].max(COLD),
                (_, next) if function.blocks[next].cold => COLD,
                (_, next) if self.depth[next] < self.depth[index] => 1.0 / (TRIPS - 1.0),
                _ => 1.0,
            };
            let total: f32 = (0..successors.len()).map(share).sum();
            for (place, next) in successors.iter().enumerate() {
                incoming[next.index()] += frequency * share(place) / total;
            }
        }
    }

    /// Keeps each loop together, lets the likely side of a branch fall through, and moves cold blocks to the end.
    fn lay_out(&mut self, function: &Function, loops: &Loops) {
        let mut unlikely = vec![false; function.blocks.len()];
        for data in &function.blocks {
            if let (Exit::Branch(_, targets), Some(chance)) = (&data.exit, data.likelihood)
                && !(0.2..=0.8).contains(&chance)
            {
                unlikely[targets[usize::from(chance > 0.5)].index()] = true;
            }
        }
        self.layout = reverse_postorder(function, |block| {
            let index = block.index();
            let depth = self.depth[index] - u32::from(loops.innermost[index] == block.0);
            u64::from(0xffff - depth.min(0xffff)) << 40
                | u64::from(unlikely[index]) << 32
                | u64::from(function.blocks[index].rank)
        });
        self.layout[1..].sort_by_key(|block| function.blocks[block.index()].cold);
        self.rotate_loops(function, loops);
    }

    /// Moves a header that tests for the exit behind the loop's last block, so that one branch a trip is enough.
    fn rotate_loops(&mut self, function: &Function, loops: &Loops) {
        let mut place = places(&self.layout, function.blocks.len());
        for latch in 0..self.layout.len() {
            let Exit::Jump(header, args) = &function.blocks[self.layout[latch].index()].exit else { continue };
            let first = place[header.index()] as usize;
            let leaves = |block: Block| {
                let outside = |next: &Block| self.depth[next.index()] < self.depth[header.index()];
                matches!(&function.blocks[block.index()].exit, Exit::Branch(_, targets) if targets.iter().any(outside))
            };
            let only_copies = function.blocks[self.layout[latch].index()].insts.is_empty() && !args.is_empty();
            let ends_loop =
                self.layout.get(latch + 1).is_none_or(|next| self.depth[next.index()] < self.depth[header.index()]);
            if first >= latch || loops.innermost[header.index()] != header.0 || !ends_loop || latch - first > 64 {
                continue;
            }
            if only_copies && leaves(self.layout[latch - 1]) {
                // The copies of the back edge go in front of the header, and the branch before them closes the loop.
                self.layout[first..=latch].rotate_right(1);
            } else if leaves(*header) {
                self.layout[first..=latch].rotate_left(1);
            }
            (first..=latch).for_each(|at| place[self.layout[at].index()] = at as u32);
        }
    }

    fn find_leaf_loops(&mut self, function: &Function, loops: &Loops) {
        let place = places(&self.layout, function.blocks.len());
        let mut first = 0;
        for run in self.layout.chunk_by(|a, b| loops.innermost[a.index()] == loops.innermost[b.index()]) {
            let span = first..first + run.len() as u32;
            first = span.end;
            if loops.innermost[run[0].index()] == NO_LOOP {
                continue;
            }
            let edges = run.iter().flat_map(|block| &loops.predecessors[block.index()]);
            let mut entries = edges.filter(|from| !span.contains(&place[from.index()]));
            if let (Some(from), None) = (entries.next(), entries.next())
                && matches!(function.blocks[from.index()].exit, Exit::Jump(..) | Exit::Branch(..))
                && self.depth[from.index()] < self.depth[run[0].index()]
            {
                let leaf = LeafLoop { entered_from: place[from.index()], first: span.start, last: span.end - 1 };
                run.iter().for_each(|block| self.leaf_loop[block.index()] = Some(leaf));
            }
        }
    }
}

impl Loops {
    /// Finds natural loops from the inside out. An irreducible cycle counts only the blocks after its first one.
    fn find(function: &Function, order: &[Block]) -> Loops {
        let count = function.blocks.len();
        let place = places(order, count);
        let mut predecessors = vec![SmallVec::<[Block; 2]>::new(); count];
        for &block in order {
            function.blocks[block.index()]
                .exit
                .successors()
                .iter()
                .for_each(|next| predecessors[next.index()].push(block));
        }
        let (mut innermost, mut parent) = (vec![NO_LOOP; count], vec![NO_LOOP; count]);
        let mut outermost: Vec<u32> = (0..count as u32).collect();
        for &header in order.iter().rev() {
            let is_later = |block: &&Block| place[block.index()] >= place[header.index()];
            let mut work: Vec<Block> = predecessors[header.index()].iter().filter(is_later).copied().collect();
            if !work.is_empty() {
                innermost[header.index()] = header.0;
            }
            while let Some(block) = work.pop() {
                let mut root = block.index();
                while outermost[root] as usize != root {
                    outermost[root] = outermost[outermost[root] as usize];
                    root = outermost[root] as usize;
                }
                if root == header.index() {
                    continue;
                }
                outermost[root] = header.0;
                *(if innermost[root] == NO_LOOP { &mut innermost[root] } else { &mut parent[root] }) = header.0;
                work.extend(predecessors[root].iter().filter(is_later));
            }
        }
        Loops { innermost, parent, predecessors }
    }
}

fn places(order: &[Block], count: usize) -> Vec<u32> {
    let mut place = vec![u32::MAX; count];
    order.iter().enumerate().for_each(|(at, block)| place[block.index()] = at as u32);
    place
}

/// Among the successors of a block, those with a lower key tend to come first.
fn reverse_postorder(function: &Function, key: impl Fn(Block) -> u64) -> Vec<Block> {
    let mut seen = vec![false; function.blocks.len()];
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut work = vec![(Block(0), false)];
    while let Some((block, finished)) = work.pop() {
        if finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block.index()], true) {
            work.push((block, true));
            let first = work.len();
            let successors = function.blocks[block.index()].exit.successors();
            work.extend(successors.iter().filter(|next| !seen[next.index()]).map(|&next| (next, false)));
            work[first..].sort_by_key(|&(next, _)| key(next));
        }
    }
    order.reverse();
    order
}
