//! Dominance frontiers, for users that need only their transitive closure.

use crate::prelude::*;

/// For each block, blocks where its dominance ends, deepest first. With the post-dominators and successors as
/// `sources`, these are the blocks whose branches decide whether it runs.
///
/// In a nest of loops every block has all the headers around it in its frontier, which is quadratic. So a list omits
/// what the list of a header in it already leads to.
pub(crate) fn frontiers<'a>(
    tree: &DominatorTree,
    sources: impl Fn(Block) -> &'a [Block],
) -> SideTable<Block, List<Block>> {
    let mut frontiers = SideTable::<Block, List<Block>>::new();
    // A strict dominator that a block's list leads to.
    let mut headers = SideTable::<Block, Option<Block>>::new();
    let mut joins = tree.preorder().to_vec();
    joins.retain(|&join| sources(join).iter().any(|&source| Some(source) != tree.parent(join)));
    joins.sort_by_key(|&join| std::cmp::Reverse(tree.depth(join)));
    for join in joins {
        for &source in sources(join).iter().filter(|&&source| tree.contains(source)) {
            let mut next = Some(source);
            while let Some(mut block) = next.filter(|_| next != tree.parent(join)) {
                while let Some(header) = headers[block] {
                    headers[block] = headers[header].or(Some(header));
                    block = header;
                }
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
                headers[block] = Some(join).filter(|&join| join != block && tree.dominates(join, block));
                next = tree.parent(block);
            }
        }
    }
    frontiers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closure_matches_the_definition_on_random_graphs() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let mut body = Body::default();
            let blocks: Vec<Block> = (0..12).map(|_| body.append_block()).collect();
            for (index, &block) in blocks.iter().enumerate() {
                let [near, far] = [random.usize(1..3) + index, random.usize(1..12)].map(|to| blocks[to.min(11)].into());
                body.build(Position::End(block), Op::Br, Type::VOID, &[Constant::TRUE.into(), near, far]);
            }
            let cfg = Cfg::new(&body);
            let tree = DominatorTree::new(&cfg);
            let lists = frontiers(&tree, |block| cfg.predecessors(block));
            let by_definition = |block: Block| {
                let below = tree.preorder().iter().filter(|&&other| tree.dominates(block, other));
                let targets = below.flat_map(|&other| cfg.successors(other)).copied();
                targets.filter(|&to| to == block || !tree.dominates(block, to)).collect()
            };
            for &block in tree.preorder() {
                assert_eq!(closure(block, |block| lists[block].clone()), closure(block, by_definition));
            }
        }
    }

    fn closure(block: Block, step: impl Fn(Block) -> List<Block>) -> std::collections::BTreeSet<Block> {
        let (mut found, mut pending) = (std::collections::BTreeSet::new(), step(block));
        while let Some(block) = pending.pop() {
            pending.extend(found.insert(block).then(|| step(block)).into_iter().flatten());
        }
        found
    }
}
