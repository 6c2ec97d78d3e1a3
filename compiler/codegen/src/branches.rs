//! Tidies branches once allocation has shown which blocks hold nothing but a jump.

use rustc_hash::FxHashMap;

use crate::lir::Block;
use crate::mir::{BlockData, Exit, Flags, Function, Inst, Opcode};

/// The blocks, by number, that something other than a branch or a jump table refers to.
pub fn pinned_blocks<T>(function: &Function<T>) -> Vec<bool> {
    let count = function.blocks.iter().map(|block| block.name.index() + 1).max().unwrap_or(0);
    let mut pinned = vec![false; count];
    let named = function.operands.iter().filter_map(|operand| operand.block());
    for block in named.chain(function.tables.labels.iter().map(|label| label.0)).chain([Block(0)]) {
        // A block whose address is taken may have been removed.
        if let Some(pinned) = pinned.get_mut(block.index()) {
            *pinned = true;
        }
    }
    pinned
}

/// Removes empty blocks, and sends their predecessors straight on.
pub fn thread_jumps<T>(function: &mut Function<T>) {
    let pinned = pinned_blocks(function);
    let mut forward: Vec<Block> = (0..pinned.len() as u32).map(Block).collect();
    let resolve = |forward: &mut [Block], mut block: Block| {
        while forward[block.index()] != block {
            forward[block.index()] = forward[forward[block.index()].index()];
            block = forward[block.index()];
        }
        block
    };
    function.blocks.retain(|block| {
        if let (Exit::Jump(next), true) = (block.exit, block.insts.is_empty() && !pinned[block.name.index()]) {
            forward[block.name.index()] = resolve(&mut forward, next);
        }
        forward[block.name.index()] == block.name
    });
    for block in &mut function.blocks {
        block.exit = match block.exit {
            Exit::None => Exit::None,
            Exit::Jump(next) => Exit::Jump(resolve(&mut forward, next)),
            Exit::Branch(flags, taken, other) => match (resolve(&mut forward, taken), resolve(&mut forward, other)) {
                (taken, other) if taken == other => Exit::Jump(taken),
                (taken, other) => Exit::Branch(flags, taken, other),
            },
        };
    }
    function.jump_tables.iter_mut().flatten().for_each(|block| *block = resolve(&mut forward, *block));
}

/// Puts a copy of a short block that ends in a computed jump in place of each jump to it.
///
/// A front end leads all of an interpreter's `goto *next` through one `indirectbr`. With its own copy, each handler saves a
/// jump, and the processor learns what follows that handler.
pub fn repeat_dispatch<T: Copy>(function: &mut Function<T>, is_computed: impl Fn(Block) -> bool) {
    const MAX_LENGTH: usize = 12;
    /// The copies for phis may be in a block or two before the jump.
    const MAX_CHAIN: usize = 3;
    if function.tables.labels.is_empty() {
        return;
    }
    let is_repeatable = |inst: &Inst<T>| {
        matches!(inst.opcode, Opcode::Nop | Opcode::Copy | Opcode::Target(_))
            && function.operands_of(inst).iter().all(|operand| operand.block().is_none())
    };
    let mut dispatchers = FxHashMap::default();
    for block in function.blocks.iter().filter(|block| block.exit == Exit::None && is_computed(block.name)) {
        if block.insts.len() <= MAX_LENGTH && function.insts_of(block).iter().all(is_repeatable) {
            dispatchers.insert(block.name, block.insts.clone());
        }
    }
    let repeatable =
        Vec::from_iter(function.blocks.iter().map(|block| function.insts_of(block).iter().all(is_repeatable)));
    for _ in 0..MAX_CHAIN {
        for (block, &is_repeatable) in function.blocks.iter_mut().zip(&repeatable) {
            let Exit::Jump(next) = block.exit else { continue };
            let Some(tail) = dispatchers.get(&next) else { continue };
            let start = function.insts.len() as u32;
            for run in [&block.insts, tail] {
                function.insts.extend_from_within(run.start as usize..run.end as usize);
            }
            (block.insts, block.exit) = (start..function.insts.len() as u32, Exit::None);
            if is_repeatable && block.insts.len() <= MAX_LENGTH {
                dispatchers.insert(block.name, block.insts.clone());
            }
        }
    }
    let mut is_needed = pinned_blocks(function);
    for block in &function.blocks {
        match block.exit {
            Exit::None => {}
            Exit::Jump(next) => is_needed[next.index()] = true,
            Exit::Branch(_, taken, other) => (is_needed[taken.index()], is_needed[other.index()]) = (true, true),
        }
    }
    for block in function.jump_tables.iter().flatten() {
        is_needed[block.index()] = true;
    }
    function.blocks.retain(|block| is_needed[block.name.index()] || !dispatchers.contains_key(&block.name));
}

/// The conditional and the plain jump that end the block at `place`, given what it can fall into.
pub fn jumps(blocks: &[BlockData], place: usize) -> (Option<(Flags, Block)>, Option<Block>) {
    let next = blocks.get(place + 1).map(|block| block.name);
    let unless_next = |block: Block| (Some(block) != next).then_some(block);
    match blocks[place].exit {
        Exit::None => (None, None),
        Exit::Jump(target) => (None, unless_next(target)),
        Exit::Branch(flags, taken, other) if Some(taken) == next => (Some((flags.inverse(), other)), None),
        Exit::Branch(flags, taken, other) => (Some((flags, taken)), unless_next(other)),
    }
}

/// The blocks, by number, that need a label.
pub fn labelled_blocks<T>(function: &Function<T>) -> Vec<bool> {
    let mut labelled = pinned_blocks(function);
    labelled[0] = false;
    let targets = (0..function.blocks.len()).flat_map(|place| {
        let (conditional, plain) = jumps(&function.blocks, place);
        conditional.map(|jump| jump.1).into_iter().chain(plain)
    });
    targets.chain(function.jump_tables.iter().flatten().copied()).for_each(|block| labelled[block.index()] = true);
    labelled
}

/// Whether a block ends in a call or in nothing at all, with nowhere to go afterwards.
pub fn runs_off_the_end<T: Eq>(function: &Function<T>, block: &BlockData) -> bool {
    block.exit == Exit::None && function.insts_of(block).last().is_none_or(|inst| inst.opcode == Opcode::Call)
}
