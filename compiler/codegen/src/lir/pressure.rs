//! Reorders a block so that fewer values are alive at once.
//!
//! An optimiser leaves a long sum at the place of its last term. Every other term would then wait there in a
//! register, or on the stack.

use super::{Flow, Function, Op, Value};

/// A shorter move frees too little to be worth disturbing the order of the source.
const MIN_DISTANCE: u32 = 16;

fn is_simple_arithmetic(op: Op) -> bool {
    matches!(op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::FAdd | Op::FSub | Op::FMul)
}

/// Moves each operation that ends the lives of both its operands up to where they are ready and otherwise unneeded.
pub fn combine_early(function: &mut Function, flow: &Flow) {
    let mut uses_left = function.use_counts(&flow.order);
    // Instructions are numbered through the function from 1. One that has moved takes the number of the one it follows.
    let mut places = vec![0; function.insts.len()];
    let mut last_mentions = vec![0; function.insts.len()];
    let mut start = 1;
    for &block in &flow.order {
        let mut insts = std::mem::take(&mut function.blocks[block.index()].insts);
        let mut has_moved = false;
        for (&value, mut place) in insts.iter().zip(start..) {
            let (op, [a, b, _]) = (function[value].op, function[value].args);
            let dies_here = |operand: Value| uses_left[operand.index()] == 1 && !function[operand].op.floats();
            if is_simple_arithmetic(op) && dies_here(a) && dies_here(b) {
                let ready = last_mentions[a.index()].max(last_mentions[b.index()]);
                if ready >= start && place - ready >= MIN_DISTANCE {
                    // Nothing may come between a call or inline assembly and the instructions that take its results.
                    let before = function[insts[(ready - start) as usize]].op;
                    if is_simple_arithmetic(before) || matches!(before, Op::Load(_)) {
                        (place, has_moved) = (ready, true);
                    }
                }
            }
            (places[value.index()], last_mentions[value.index()]) = (place, place);
            function.each_operand(value, |operand| {
                uses_left[operand.index()] -= 1;
                last_mentions[operand.index()] = last_mentions[operand.index()].max(place);
            });
        }
        if has_moved {
            insts.sort_by_key(|value| places[value.index()]);
        }
        start += insts.len() as u32;
        function.blocks[block.index()].insts = insts;
    }
}
