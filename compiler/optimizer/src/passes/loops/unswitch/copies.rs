//! Copies a loop, with its preheader and its exits, so that each copy runs for one outcome of a branch.

use super::{Site, assume_in, frozen, jump_instead};
use crate::ir::clone::ValueMap;
use crate::prelude::*;

impl Site<'_> {
    pub(super) fn copy_loop(&self, f: &mut Func, branch: Block) {
        let condition = self.invariant_condition(f, branch).expect("the branch has one");
        let (blocks, exits) = (&self.loops.all[self.id].blocks, self.loops.exits(f, self.id));
        let is_certain = branch == self.header && f.insts(branch).all(|inst| f.always_continues(inst));
        let (old, new) = self.split_preheader(f);
        let mut joins = List::new();
        for &exit in &exits {
            let (first, name) = (f.insertion_point(exit).expect("the exit has room"), f.name(exit).to_vec());
            f.body.set_name(exit, [&name[..], b".split"].concat());
            joins.push((exit, f.split_block(first, name)));
        }
        let (all, mut map) = ([&[new], &blocks[..], &exits].concat(), ValueMap::default());
        f.copy_blocks(&all, Some(new), &mut map, ".us");
        for (exit, join) in joins {
            let first = f.first_inst(join).expect("a block has an end");
            for inst in f.insts(exit).filter(|&inst| inst != f.end(exit)).collect::<Vec<_>>() {
                let joined = f.phi(join, f[inst].ty, []);
                f.body.place(joined, Position::Before(first));
                f.named(joined, ".us-phi");
                f.body.replace_all_uses(inst, joined);
                f.body.push_operands(joined, &[inst.into(), exit.into(), map.get(inst), map.get(exit)]);
            }
        }
        let jump = f.end(old);
        let tested = if is_certain { condition } else { frozen(f, condition, jump) };
        let early = f.before(jump).emit(Op::Br, Type::VOID, &[tested, map.get(new), new.into()]);
        f.copy_metadata(early, f.end(branch), &[MdKind::PROF]);
        f.body.erase(jump);
        let copies: Vec<Block> = blocks.iter().map(|&block| map.block(block)).collect();
        for (blocks, truth) in [(&copies, true), (blocks, false)] {
            let decided: List<Block> =
                blocks.iter().copied().filter(|&block| Self::condition(f, block) == Some(condition)).collect();
            assume_in(f, blocks, condition, truth);
            // No phi is folded, so that the loops nearby stay in closed form.
            for block in decided {
                let (_, then, otherwise) = f.conditional_branch(block).expect("it is a branch");
                jump_instead(f, block, if truth { then } else { otherwise });
                f.forget_edge(block, if truth { otherwise } else { then });
            }
        }
    }
}
