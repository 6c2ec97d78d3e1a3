//! Tidies a freshly lowered function: drops dead values, and jumps that lead only to other jumps.

use super::{Block, Exit, Function, Op, Value};

/// Removes dead instructions and block parameters, then bypasses and merges the blocks that this empties.
pub fn clean_up(function: &mut Function) {
    remove_dead_values(function);
    bypass_empty_blocks(function);
    merge_chains(function);
}

/// How many edges from reachable blocks enter each block. The entry counts one.
fn edge_counts(function: &Function) -> Vec<u32> {
    let mut counts = vec![0; function.blocks.len()];
    counts[0] = 1;
    let mut work = vec![Block(0)];
    while let Some(block) = work.pop() {
        for &next in function.blocks[block.index()].exit.successors() {
            counts[next.index()] += 1;
            if counts[next.index()] == 1 {
                work.push(next);
            }
        }
    }
    counts
}

fn remove_dead_values(function: &mut Function) {
    let counts = edge_counts(function);
    let mut jumps_to = vec![Vec::new(); function.blocks.len()];
    let mut param_places = rustc_hash::FxHashMap::default();
    let mut work = Vec::new();
    for (index, data) in function.blocks.iter().enumerate().filter(|(index, _)| counts[*index] > 0) {
        param_places.extend(data.params.iter().enumerate().map(|(place, &param)| (param, (index, place))));
        work.extend(data.insts.iter().filter(|&&value| function[value].op.has_effect()));
        data.exit.each_operand(|value| work.push(value));
        if let Exit::Jump(target, args) = &data.exit
            && !args.is_empty()
        {
            jumps_to[target.index()].push(args);
        }
    }
    let mut live = vec![false; function.insts.len()];
    while let Some(value) = work.pop() {
        if std::mem::replace(&mut live[value.index()], true) {
            continue;
        }
        if function[value].op != Op::Param {
            function.each_operand(value, |operand| work.push(operand));
        } else if let Some(&(block, place)) = param_places.get(&value) {
            work.extend(jumps_to[block].iter().map(|args| args[place]));
        }
    }
    for index in 0..function.blocks.len() {
        let mut exit = std::mem::take(&mut function.blocks[index].exit);
        if let Exit::Jump(target, args) = &mut exit {
            let mut params = function.blocks[target.index()].params.iter();
            args.retain(|_| params.next().is_some_and(|param| live[param.index()]));
        }
        function.blocks[index].exit = exit;
    }
    for data in &mut function.blocks {
        data.params.retain(|value: &Value| live[value.index()]);
        data.insts.retain(|value| live[value.index()]);
    }
}

fn bypass_empty_blocks(function: &mut Function) {
    /// Longer chains are rare, and a cycle of empty blocks has no end.
    const MAX_HOPS: usize = 8;
    let destination = |function: &Function, mut block: Block| {
        for _ in 0..MAX_HOPS {
            let data = &function.blocks[block.index()];
            match &data.exit {
                Exit::Jump(next, args) if args.is_empty() && data.insts.is_empty() && data.params.is_empty() => {
                    block = *next;
                }
                _ => break,
            }
        }
        block
    };
    for index in 0..function.blocks.len() {
        let mut exit = std::mem::take(&mut function.blocks[index].exit);
        let targets = match &mut exit {
            Exit::Jump(target, _) => std::slice::from_mut(target),
            Exit::Branch(_, targets) => targets,
            Exit::Table(_, targets) => targets.as_mut_slice(),
            _ => &mut [],
        };
        targets.iter_mut().for_each(|target| *target = destination(function, *target));
        function.blocks[index].exit = match exit {
            Exit::Branch(_, [taken, other]) if taken == other => Exit::Jump(taken, Vec::new()),
            exit => exit,
        };
    }
}

fn merge_chains(function: &mut Function) {
    let counts = edge_counts(function);
    for index in (0..function.blocks.len()).filter(|&index| counts[index] > 0) {
        while let Exit::Jump(next, args) = &function.blocks[index].exit
            && args.is_empty()
            && counts[next.index()] == 1
            && next.index() != index
        {
            let next = next.index();
            let tail = std::mem::take(&mut function.blocks[next]);
            let data = &mut function.blocks[index];
            data.insts.extend(tail.insts);
            (data.exit, data.exit_origin, data.likelihood) = (tail.exit, tail.exit_origin, tail.likelihood);
            data.cold |= tail.cold;
        }
    }
}
