//! Natural loops and how they nest.

use std::cell::Cell;

use crate::prelude::*;

/// Only this many levels of a nest count as loops, from the inside, since each level's passes read all that is in it.
const MAX_HEIGHT: u32 = 32;

#[derive(Clone)]
pub(crate) struct Loop {
    pub(crate) header: Block,
    /// Its blocks and those of the loops inside it, in reverse postorder as of the analysis.
    pub(crate) blocks: Vec<Block>,
    parent: Option<usize>,
    pub(crate) is_innermost: bool,
}

/// The loops of a function, each before the one around it. They are named by their index.
#[derive(Clone)]
pub(crate) struct Loops {
    pub(crate) all: Vec<Loop>,
    innermost: SideTable<Block, Option<u32>>,
    /// Whether `loop-simplify` has done what it can for this graph.
    pub(crate) is_simplified: Cell<bool>,
}

impl Loops {
    pub(crate) fn new(cfg: &Cfg, dominators: &DominatorTree) -> Loops {
        let mut loops = Loops { all: Vec::new(), innermost: SideTable::new(), is_simplified: Cell::new(false) };
        // The header of a larger loop that each block has been found to be in.
        let mut absorbed = SideTable::<Block, Option<Block>>::new();
        let mut heights = SideTable::<Block, u32>::new();
        for &header in dominators.preorder().iter().rev() {
            let is_latch = |&block: &Block| cfg.is_reachable(block) && dominators.dominates(header, block);
            let mut pending: Vec<Block> = cfg.predecessors(header).iter().copied().filter(is_latch).collect();
            if pending.is_empty() {
                continue;
            }
            // The loop's own blocks, and the headers of the loops directly inside it.
            let mut members = vec![header];
            while let Some(mut block) = pending.pop() {
                while let Some(outer) = absorbed[block] {
                    absorbed[block] = absorbed[outer].or(Some(outer));
                    block = outer;
                }
                if block != header {
                    absorbed[block] = Some(header);
                    members.push(block);
                    pending.extend(cfg.predecessors(block).iter().filter(|&&block| cfg.is_reachable(block)));
                }
            }
            let height = 1 + members.iter().map(|&block| heights[block]).max().unwrap_or(0);
            heights[header] = height;
            if height > MAX_HEIGHT {
                continue;
            }
            let id = loops.all.len();
            loops.all.push(Loop { header, blocks: Vec::new(), parent: None, is_innermost: height == 1 });
            for block in members {
                match loops.innermost[block] {
                    Some(inner) => loops.all[inner as usize].parent = Some(id),
                    None => loops.innermost[block] = Some(id as u32),
                }
            }
        }
        for &block in cfg.reverse_postorder() {
            for id in loops.around(block).collect::<List<_>>() {
                loops.all[id].blocks.push(block);
            }
        }
        loops
    }

    pub(crate) fn ids(&self) -> std::ops::Range<usize> {
        0..self.all.len()
    }

    /// The loops that a block is in, innermost first.
    pub(crate) fn around(&self, block: Block) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost[block].map(|id| id as usize), |&id| self.all[id].parent)
    }

    pub(crate) fn innermost(&self, block: Block) -> Option<usize> {
        self.innermost[block].map(|id| id as usize)
    }

    pub(crate) fn is_header(&self, block: Block) -> bool {
        self.innermost(block).is_some_and(|id| self.all[id].header == block)
    }

    /// The loops directly inside each, and last those inside none, in reverse postorder.
    pub(crate) fn children(&self, cfg: &Cfg) -> Vec<Vec<usize>> {
        let mut children = vec![Vec::new(); self.all.len() + 1];
        for id in cfg
            .reverse_postorder()
            .iter()
            .filter(|&&block| self.is_header(block))
            .filter_map(|&block| self.innermost(block))
        {
            children[self.parent(id).unwrap_or(self.all.len())].push(id);
        }
        children
    }

    /// All loops, each after those inside it and after those that come before it in the function.
    pub(crate) fn inside_out(&self, cfg: &Cfg) -> Vec<usize> {
        let (children, mut order) = (self.children(cfg), Vec::new());
        let mut pending = children[self.all.len()].clone();
        while let Some(id) = pending.pop() {
            order.push(id);
            pending.extend(&children[id]);
        }
        order.reverse();
        order
    }

    /// Whether a loop holds a cycle with several entries, which is no loop and has no count.
    pub(crate) fn has_irreducible_cycle(&self, f: &Func, id: usize) -> bool {
        let mut earlier = FxHashSet::default();
        self.all[id].blocks[1..].iter().any(|&block| {
            earlier.insert(block);
            let is_back_edge =
                |to| self.is_header(to) && self.innermost(to).is_some_and(|own| self.contains(own, block));
            f.successors(block).any(|to| earlier.contains(&to) && !is_back_edge(to))
        })
    }

    pub(crate) fn contains(&self, id: usize, block: Block) -> bool {
        self.around(block).find(|&other| other >= id) == Some(id)
    }

    /// Records a new block as part of a loop and of those around it.
    pub(crate) fn add_block(&mut self, id: Option<usize>, block: Block) {
        self.innermost[block] = id.map(|id| id as u32);
        for id in self.around(block).collect::<List<_>>() {
            self.all[id].blocks.push(block);
        }
    }

    pub(crate) fn parent(&self, id: usize) -> Option<usize> {
        self.all[id].parent
    }

    pub(crate) fn is_invariant(&self, f: &Func, id: usize, value: Value) -> bool {
        f.home(value).is_none_or(|block| !self.contains(id, block))
    }

    /// The predecessors of the header that are inside the loop, or those that are outside.
    pub(crate) fn header_predecessors(&self, f: &Func, id: usize, inside: bool) -> Vec<Block> {
        distinct(f.predecessors(self.all[id].header).filter(|&block| self.contains(id, block) == inside))
    }

    fn only_predecessor(&self, f: &Func, id: usize, inside: bool) -> Option<Block> {
        let mut blocks = f.predecessors(self.all[id].header).filter(|&block| self.contains(id, block) == inside);
        blocks.next().filter(|&first| blocks.all(|other| other == first))
    }

    /// The one block outside that leads to the header.
    pub(crate) fn entering_block(&self, f: &Func, id: usize) -> Option<Block> {
        self.only_predecessor(f, id, false)
    }

    /// The same, if it leads nowhere else.
    pub(crate) fn preheader(&self, f: &Func, id: usize) -> Option<Block> {
        self.entering_block(f, id).filter(|&block| f.jump_target(block).is_some())
    }

    /// The one block that goes back to the header.
    pub(crate) fn latch(&self, f: &Func, id: usize) -> Option<Block> {
        self.only_predecessor(f, id, true)
    }

    /// Whether a loop has a preheader and one latch.
    pub(crate) fn is_simple(&self, f: &Func, id: usize) -> bool {
        self.preheader(f, id).is_some() && self.latch(f, id).is_some()
    }

    /// The blocks of a loop that lead out of it.
    pub(crate) fn exiting_blocks(&self, f: &Func, id: usize) -> List<Block> {
        let leaves = |&block: &Block| f.successors(block).any(|to| !self.contains(id, to));
        self.all[id].blocks.iter().copied().filter(leaves).collect()
    }

    /// Whether a loop must end unless it has an effect.
    pub(crate) fn must_progress(&self, f: &Func, id: usize) -> bool {
        f.is_marked(AttrKind::MustProgress) || self.has_hint(f, id, MUST_PROGRESS)
    }

    /// The edges that leave a loop.
    pub(crate) fn exit_edges(&self, f: &Func, id: usize) -> Vec<(Block, Block)> {
        let edges = self.all[id].blocks.iter().flat_map(|&from| f.successors(from).map(move |to| (from, to)));
        edges.filter(|&(_, to)| !self.contains(id, to)).collect()
    }

    /// The blocks outside that a loop leads to.
    pub(crate) fn exits(&self, f: &Func, id: usize) -> Vec<Block> {
        distinct(self.exit_edges(f, id).into_iter().map(|edge| edge.1))
    }

    /// Whether only the loop leads to a block.
    pub(crate) fn is_dedicated_exit(&self, f: &Func, id: usize, exit: Block) -> bool {
        f.predecessors(exit).all(|block| self.contains(id, block))
    }

    pub(crate) fn insts(&self, f: &Func, id: usize) -> Vec<Inst> {
        self.all[id].blocks.iter().flat_map(|&block| f.insts(block)).collect()
    }

    /// Whether the `!llvm.loop` node of a loop has this property.
    pub(crate) fn has_hint(&self, f: &Func, id: usize, name: &str) -> bool {
        let node = self.latch(f, id).and_then(|latch| f.attachment(f.end(latch), MdKind::LOOP));
        node.is_some_and(|node| f.loop_says(node, name))
    }
}

/// The property of a loop that ends unless it has an effect.
pub(crate) const MUST_PROGRESS: &str = "llvm.loop.mustprogress";

impl Func<'_> {
    /// Whether an `!llvm.loop` node has this property.
    pub(crate) fn loop_says(&self, node: Metadata, name: &str) -> bool {
        let ctx = self.ctx();
        let mut names = ctx.md_fields(node).iter().filter_map(|field| ctx.md_operand(field.md()?, 0));
        names.any(|found| ctx.md_as_string(found) == Some(name.as_bytes()))
    }
}
