//! `memcpyopt`: removes copies of memory, or makes them cheaper.

mod fills;
mod forward;
mod in_place;
mod slots;

use crate::analysis::alias::{Aliases, Location, Size};
use crate::ir::calls::BlockWrite;
use crate::prelude::*;

/// How many instructions back the writer of a copy's source is looked for.
const MAX_DISTANCE: usize = 100;

pub(crate) fn run(f: &mut Func) {
    let cfg = f.cfg();
    let insts: Vec<Inst> = cfg.reverse_postorder().iter().flat_map(|&block| f.insts(block)).collect();
    // No change here lets an address escape, so one `Aliases` serves them all.
    let aliases = Aliases::default();
    let mut context = None;
    let mut copies = Vec::new();
    for inst in insts {
        if !f.is_live(inst) {
            continue;
        }
        let mut copy = inst;
        if matches!(f[inst].op, Op::Store(_)) {
            match fills::from_aggregate_store(f, &aliases, inst) {
                Some(call) => copy = call,
                None if in_place::stores_directly(f, &aliases, &mut context, inst) => {}
                None => fills::merge(f, inst),
            }
        } else if f.as_block_write(inst).is_some_and(|write| !write.copies) {
            fills::merge(f, inst);
        } else if f[inst].op.call().is_some() && f.as_block_write(inst).is_none() {
            forward::arguments(f, &aliases, inst);
        }
        if f.is_live(copy) && plain_copy(f, copy).is_some() {
            let context = context.get_or_insert_with(|| Flow::new(f));
            fills::trim_before(f, &aliases, copy);
            forward::improve(f, &aliases, copy);
            if f.is_live(copy) && !in_place::write_directly(f, &aliases, context, copy) {
                copies.push(copy);
            }
        }
    }
    if let Some(context) = context {
        slots::merge(f, &cfg, &context, &copies);
    }
}

/// What is known of the control flow, which this pass does not change.
struct Flow {
    dominators: Rc<DominatorTree>,
    cyclic: SideTable<Block, bool>,
}

impl Flow {
    fn new(f: &Func) -> Flow {
        Flow { dominators: f.dominators(), cyclic: f.blocks_in_cycles() }
    }
}

/// A `memcpy` or `memmove` that is not volatile, and that may become a call to the library.
fn plain_copy(f: &Func, inst: Inst) -> Option<BlockWrite> {
    let is_plain = matches!(f.intrinsic(inst), Some(Intrinsic::Memcpy | Intrinsic::Memmove));
    f.as_block_write(inst).filter(|write| is_plain && !write.volatile && !f.is_must_tail(inst))
}

/// The instructions that are certain to have run just before one, nearest first.
fn preceding(f: &Func, inst: Inst) -> impl Iterator<Item = Inst> {
    let step =
        |&inst: &Inst| f.previous_inst(inst).or_else(|| f.last_inst(f.evident_single_predecessor(f.parent(inst))?));
    std::iter::successors(step(&inst), step).take(MAX_DISTANCE)
}

/// Some bytes, with no claims about them. Those of one call would not hold at the place of another.
fn bytes_at(f: &Func, pointer: Value, size: Option<u64>) -> Location {
    Location::new(f, pointer, size.map_or(Size::Onward, Size::Exact))
}

/// Drops what an instruction claims about the memory that it touches, which is about to be other memory.
fn forget_memory(f: &mut Func, inst: Inst) {
    f.filter_metadata(inst, Change::Substitute);
}

/// Points one argument of a call at other memory, which may be in the frame.
fn redirect_argument(f: &mut Func, call: Inst, index: usize, pointer: Value) {
    f.substitute_operand(call, index + 1, pointer);
    forget_memory(f, call);
    let site = f.body[call].op.call_mut().expect("only a call has arguments");
    if site.tail == Some(flint_ir::TailKind::Tail) {
        site.tail = None;
    }
}
