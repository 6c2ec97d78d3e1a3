//! The walk over an allocated function in which a target turns each of its instructions into real ones.

use crate::branches;
use crate::emit::Writer;
use crate::error::Result;
use crate::lir::Block;
use crate::mir::{Flags, Function, Inst};

/// A target's part of the walk.
pub trait Expander<'w> {
    type Op: Eq;

    fn writer(&mut self) -> &mut Writer<'w>;
    /// Comes before the labels of the block at this place in the layout.
    fn prepare_block(&mut self, _place: usize) {}
    fn inst(&mut self, inst: &Inst<Self::Op>) -> Result<()>;
    /// Leaves the block at this place: by the conditional jump if there is one, and then by the plain one.
    fn jumps(&mut self, place: usize, conditional: Option<(Flags, Block)>, plain: Option<Block>);
    fn trap(&mut self);
}

/// Expands everything between the prologue and the end of the function.
pub fn body<'w, E: Expander<'w>>(function: &Function<E::Op>, expander: &mut E) -> Result<()> {
    let labelled = branches::labelled_blocks(function);
    for (place, block) in function.blocks.iter().enumerate() {
        expander.prepare_block(place);
        expander.writer().start_block(block.name, labelled[block.name.index()]);
        for inst in function.insts_of(block) {
            expander.writer().pass_point();
            expander.inst(inst)?;
        }
        let (conditional, plain) = branches::jumps(&function.blocks, place);
        expander.writer().pass_point();
        expander.jumps(place, conditional, plain);
    }
    // A label or a return address just past the end would seem to belong to the next function.
    if function.blocks.last().is_some_and(|block| branches::runs_off_the_end(function, block)) {
        expander.trap();
    }
    expander.writer().pass_point();
    Ok(())
}
