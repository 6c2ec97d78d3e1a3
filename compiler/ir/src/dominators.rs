//! Dominator and post-dominator trees, by the semi-NCA algorithm.

use crate::cfg::Adjacency;
use crate::{Block, Cfg, SideTable};

#[derive(Clone, Copy, Default)]
struct TreeNode {
    parent: Option<Block>,
    depth: u32,
    /// The node's place in `preorder` counted from 1, or 0 if it is not in the tree.
    entered: u32,
    /// The place of its last descendant.
    left: u32,
}

/// Which blocks every path to a block, or from it, must pass. It does not follow later edits.
#[derive(Clone)]
pub struct DominatorTree {
    nodes: SideTable<Block, TreeNode>,
    children: Adjacency,
    preorder: Vec<Block>,
}

/// A depth-first numbering from a virtual root, which is number 0.
struct Search {
    numbers: Vec<u32>,
    blocks: Vec<Block>,
    parents: Vec<u32>,
}

impl Search {
    fn new(cfg: &Cfg) -> Search {
        let room = cfg.reverse_postorder().len() + 1;
        let (mut blocks, mut parents) = (Vec::with_capacity(room), Vec::with_capacity(room));
        blocks.push(Block::new(0));
        parents.push(0);
        Search { numbers: vec![0; cfg.block_count()], blocks, parents }
    }

    fn explore<'a>(&mut self, root: Block, next: impl Fn(Block) -> &'a [Block]) {
        let mut stack = vec![(root, 0)];
        while let Some((block, parent)) = stack.pop() {
            if self.numbers[block.index()] == 0 {
                let number = self.blocks.len() as u32;
                self.numbers[block.index()] = number;
                self.blocks.push(block);
                self.parents.push(parent);
                stack.extend(next(block).iter().rev().map(|&child| (child, number)));
            }
        }
    }

    /// The number of each node's immediate dominator.
    fn dominators<'a>(&self, previous: impl Fn(Block) -> &'a [Block]) -> Vec<u32> {
        let count = self.blocks.len();
        let mut semi: Vec<u32> = (0..count as u32).collect();
        let (mut least, mut ancestors, mut path) = (semi.clone(), self.parents.clone(), Vec::new());
        for node in (1..count).rev() {
            semi[node] = self.parents[node];
            for from in previous(self.blocks[node]).iter().map(|block| self.numbers[block.index()] as usize) {
                if from == 0 {
                    continue;
                }
                let mut top = from;
                while top > node && ancestors[top] as usize > node {
                    path.push(top);
                    top = ancestors[top] as usize;
                }
                while let Some(below) = path.pop() {
                    (ancestors[below], least[below]) = (ancestors[top], least[below].min(least[top]));
                    top = below;
                }
                semi[node] = semi[node].min(least[from]);
            }
            least[node] = semi[node];
        }
        let mut dominators = self.parents.clone();
        for node in 1..count {
            while dominators[node] > semi[node] {
                dominators[node] = dominators[dominators[node] as usize];
            }
        }
        dominators
    }
}

impl DominatorTree {
    /// The dominators of the reachable blocks.
    pub fn new(cfg: &Cfg) -> DominatorTree {
        let mut search = Search::new(cfg);
        if let Some(&entry) = cfg.reverse_postorder().first() {
            search.explore(entry, |block| cfg.successors(block));
        }
        DominatorTree::build(&search, &search.dominators(|block| cfg.predecessors(block)))
    }

    /// The post-dominators. Each exit, and one block of each endless loop, is a root with no parent.
    pub fn post(cfg: &Cfg) -> DominatorTree {
        let mut search = Search::new(cfg);
        let exits = cfg.reverse_postorder().iter().filter(|&&block| cfg.successors(block).is_empty());
        for &root in exits.chain(cfg.reverse_postorder().iter().rev()) {
            search.explore(root, |block| cfg.predecessors(block));
        }
        DominatorTree::build(&search, &search.dominators(|block| cfg.successors(block)))
    }

    fn build(search: &Search, dominators: &[u32]) -> DominatorTree {
        let mut nodes: SideTable<Block, TreeNode> = SideTable::filled(search.numbers.len(), TreeNode::default());
        let mut sizes = vec![1u32; dominators.len()];
        for node in (1..dominators.len()).rev() {
            sizes[dominators[node] as usize] += sizes[node];
        }
        // The next free place among each node's descendants.
        let mut free = vec![1u32; dominators.len()];
        let mut edges = Vec::with_capacity(dominators.len());
        let mut preorder = search.blocks[1..].to_vec();
        for (node, &block) in search.blocks.iter().enumerate().skip(1) {
            let above = dominators[node] as usize;
            let (parent, entered) = ((above != 0).then(|| search.blocks[above]), free[above]);
            (free[above], free[node]) = (entered + sizes[node], entered + 1);
            let depth = parent.map_or(0, |parent| nodes[parent].depth + 1);
            nodes[block] = TreeNode { parent, depth, entered, left: entered + sizes[node] - 1 };
            preorder[entered as usize - 1] = block;
            if let Some(parent) = parent {
                edges.push((parent, block));
            }
        }
        DominatorTree { nodes, children: Adjacency::new(search.numbers.len(), &edges, |edge| edge), preorder }
    }

    /// Whether the block is in the tree, which for dominators means reachable.
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.nodes[block].entered != 0
    }

    /// The immediate dominator.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent
    }

    /// The blocks that this one immediately dominates.
    pub fn children(&self, block: Block) -> &[Block] {
        self.children.of(block)
    }

    /// The distance from the root.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// The blocks, each directly followed by all that it dominates.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The place of a block in [`DominatorTree::preorder`].
    pub fn position(&self, block: Block) -> Option<usize> {
        (self.nodes[block].entered as usize).checked_sub(1)
    }

    /// Whether `a` dominates `b`, in constant time. A block dominates itself, and anything one outside the tree.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.nodes[a], &self.nodes[b]);
        b.entered == 0 || (a.entered..=a.left).contains(&b.entered)
    }

    /// The deepest block that dominates both.
    pub fn common_dominator(&self, a: Block, b: Block) -> Option<Block> {
        std::iter::successors(Some(a), |&block| self.parent(block)).find(|&block| self.dominates(block, b))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Body, Constant, Op, Position, Type, Value};

    fn reaches_avoiding(cfg: &Cfg, goal: Block, avoided: Block) -> bool {
        let (mut seen, mut stack) = (vec![avoided], vec![Block::new(0)]);
        while let Some(block) = stack.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                stack.extend(cfg.successors(block));
            }
        }
        seen[1..].contains(&goal)
    }

    #[test]
    fn dominance_matches_its_definition_on_random_graphs() {
        let mut state = 1u64;
        for _ in 0..300 {
            let mut body = Body::default();
            let blocks: Vec<Block> = (0..12).map(|_| body.append_block()).collect();
            for &block in &blocks {
                let mut pick = || {
                    state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
                    Value::Block(blocks[1 + (state >> 33) as usize % 11])
                };
                body.build(Position::End(block), Op::Br, Type::VOID, &[Constant::TRUE.into(), pick(), pick()]);
            }
            let cfg = Cfg::new(&body);
            let tree = DominatorTree::new(&cfg);
            for (&a, &b) in blocks.iter().flat_map(|a| blocks.iter().map(move |b| (a, b))) {
                assert_eq!(tree.dominates(a, b), !reaches_avoiding(&cfg, b, a));
            }
        }
    }
}
