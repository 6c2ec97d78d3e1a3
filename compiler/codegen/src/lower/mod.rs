//! Lowers LLVM IR to the low-level IR, for any target.
//!
//! An IR value becomes a list of parts, as [`shape`] describes. The spare bits of an integer that is narrower than its
//! parts are unspecified and are filled only where they matter; an `i1`, however, is always 0 or 1.

mod asm;
mod atomic;
mod bits;
mod call;
mod carrier;
mod constant;
mod control;
mod convert;
mod division;
mod entry;
mod environment;
mod float;
mod frame;
mod instruction;
mod integer;
mod intrinsic;
mod lanewise;
mod lifetime;
mod memory;
mod object_size;
mod passing;
mod protector;
mod shape;
mod shuffle;
mod simd;
mod small_float;
mod stack;
mod strict;
mod tail;
mod varargs;
mod vector;
mod wide;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use flint_ir as ir;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::shape::{Scalar, Shape};
use crate::debug;
use crate::emit::Emitter;
use crate::error::{Result, unsupported};
use crate::facts::Facts;
use crate::lir::{self, Block, Builder, Origin, Sym, Ty, Value};
use crate::machine::BackEnd;
use crate::requests::Requests;
use crate::symbols::Symbols;
use crate::target::Target;

const MIN_SIZE_LIMIT: usize = 500_000;
const SIZE_PER_INSTRUCTION: usize = 256;

/// The registers' worth of values that make up one IR value, lowest first.
type Parts = SmallVec<[Value; 2]>;

/// The state of lowering one function.
struct Lowering<'a> {
    emitter: &'a Emitter<'a>,
    module: &'a ir::Module,
    ctx: &'a ir::Context,
    id: ir::GlobalId,
    function: &'a ir::Function,
    body: &'a ir::Body,
    requests: &'a Requests,
    target: &'a Target,
    symbols: &'a Symbols,
    facts: &'a Facts,
    back_end: &'a dyn BackEnd,
    b: Builder,
    word: Ty,

    args: Vec<Parts>,
    values: Vec<Parts>,
    blocks: Vec<Option<Block>>,
    /// The position of each IR block in its function.
    ranks: Vec<u32>,
    /// Blocks that have been reached and not yet lowered. Those never reached are never lowered.
    reached: BinaryHeap<(Reverse<u32>, ir::Block)>,
    /// The IR block being lowered.
    source: ir::Block,
    /// For a block with many predecessors and each of them, its place in the block's first phi.
    phi_places: FxHashMap<(ir::Block, ir::Block), usize>,
    /// The entrance of each block that `indirectbr` can reach, and the slots through which its phis get there.
    entrances: FxHashMap<ir::Block, (Block, Parts)>,
    has_one_indirect_branch: Option<bool>,
    interned: FxHashMap<Arc<str>, Sym>,

    /// The comparisons of vectors, as lanes of all ones or all zeros of the given type.
    masks: FxHashMap<ir::Inst, (Ty, Parts)>,
    /// The scalars from which each vector register was built; `None` is a lane that does not matter.
    built: FxHashMap<(Value, Ty), Vec<Option<Value>>>,
    signature: entry::Signature,
    shared_slots: lifetime::SharedSlots,
    /// A slot for moving values between register files.
    scratch: Option<Value>,
}

/// Lowers the defined function `id`, and tells its debug information what has become of the values that it mentions.
pub fn lower(emitter: &Emitter, id: ir::GlobalId, source: Option<&mut debug::Source>) -> Result<lir::Function> {
    let (module, symbols) = (emitter.module, &emitter.symbols);
    let function = module.globals[id].function().expect("only a function is lowered");
    let body = function.body.as_deref().expect("only a definition is lowered");
    let requests = emitter.requests(function)?;
    let target = &requests.target;
    let mut ranks = vec![0; body.block_count()];
    body.blocks().zip(1..).for_each(|(block, rank)| ranks[block.index()] = rank);
    let mut lowering = Lowering {
        emitter,
        module,
        ctx: &module.ctx,
        id,
        function,
        body,
        requests,
        target,
        symbols,
        facts: &target.facts,
        back_end: target.back_end,
        b: Builder::new(target.word(), target.optimise, body.inst_count()),
        word: target.word(),
        args: Vec::new(),
        values: vec![Parts::new(); body.inst_count()],
        blocks: vec![None; body.block_count()],
        ranks,
        reached: BinaryHeap::new(),
        source: body.entry(),
        phi_places: FxHashMap::default(),
        has_one_indirect_branch: None,
        entrances: FxHashMap::default(),
        interned: FxHashMap::default(),
        masks: FxHashMap::default(),
        built: FxHashMap::default(),
        signature: entry::Signature::default(),
        shared_slots: lifetime::SharedSlots::default(),
        scratch: None,
    };
    lowering.b.folds_symbol_offsets = target.facts.symbols.folds_offsets;
    lowering.enter()?;
    lowering.lower_block(body.entry())?;
    while let Some((_, block)) = lowering.reached.pop() {
        let lowered = lowering.block_for(block)?;
        lowering.b.switch_to(lowered);
        lowering.lower_block(block)?;
    }
    lowering.label_taken_blocks();
    lowering.finish_frame()?;
    lowering.check_features()?;
    if let Some(source) = source {
        source.note_values(|value| match value {
            ir::Value::Inst(inst) => &lowering.values[inst.index()][..],
            ir::Value::Arg(index) => &lowering.args[index as usize],
            _ => &[],
        });
    }
    Ok(lowering.b.function)
}

impl Lowering<'_> {
    fn lower_block(&mut self, block: ir::Block) -> Result<()> {
        self.source = block;
        for inst in self.body.insts(block) {
            let data = &self.body[inst];
            self.b.origin = Origin::of(inst);
            match data.op {
                ir::Op::Phi | ir::Op::LandingPad { .. } => {}
                ir::Op::Call(call) if self.tail_call(inst, &call)? => break,
                op if op.is_terminator() => self.terminator(inst)?,
                _ => self.values[inst.index()] = self.instruction(inst)?,
            }
            if self.is_too_large() {
                return unsupported(format_args!("an expansion to more than {} operations", self.size_limit()));
            }
        }
        Ok(())
    }

    /// Refuses a function that needs registers which its features have taken away.
    fn check_features(&self) -> Result<()> {
        let (features, insts) = (&self.target.features, &self.b.function.insts);
        if let Some(feature) = features.without_float_registers.first()
            && insts.iter().any(|inst| !inst.ty.is_int())
        {
            return unsupported(format_args!("a float or a vector under the feature '{feature}'"));
        }
        if let Some(feature) = features.without_float_stack.first()
            && insts.iter().any(|inst| matches!(inst.op, lir::Op::X87(_)))
        {
            return unsupported(format_args!("x86_fp80 under the feature '{feature}'"));
        }
        Ok(())
    }

    /// Operations on huge integers, vectors and aggregates can expand to more code than fits in memory.
    fn size_limit(&self) -> usize {
        MIN_SIZE_LIMIT + SIZE_PER_INSTRUCTION * self.body.inst_count()
    }

    fn is_too_large(&self) -> bool {
        self.b.function.insts.len() > self.size_limit()
    }

    fn type_of(&self, value: ir::Value) -> ir::Type {
        self.body.type_of(self.ctx, value)
    }

    fn parts(&mut self, value: ir::Value) -> Result<Parts> {
        Ok(match value {
            ir::Value::Inst(inst) => Parts::from_slice(&self.values[inst.index()]),
            ir::Value::Arg(index) => Parts::from_slice(&self.args[index as usize]),
            ir::Value::Const(constant) => self.constant(constant)?,
            ir::Value::Block(_) | ir::Value::Meta(_) => Parts::new(),
        })
    }

    /// An integer or a pointer, cut or extended to `bits`, which must fit one part.
    fn resized(&mut self, value: ir::Value, bits: u32, signed: bool) -> Result<Value> {
        let (parts, from) = (self.parts(value)?, self.scalar(self.type_of(value))?.bits());
        Ok(self.int_cast(&parts, from, bits, signed)[0])
    }

    /// An unsigned integer or a pointer as one word.
    fn word_value(&mut self, value: ir::Value) -> Result<Value> {
        self.resized(value, self.word.bits(), false)
    }

    fn known_int(&self, value: ir::Value) -> Option<u64> {
        self.ctx.as_int(value.as_const()?)?.to_u64()
    }

    fn intern(&mut self, symbol: lir::Symbol) -> Sym {
        *self.interned.entry(symbol.name.clone()).or_insert_with(|| {
            self.b.function.tables.symbols.push(symbol);
            Sym(self.b.function.tables.symbols.len() as u32 - 1)
        })
    }

    /// The address of 32 bytes that hold nothing between IR instructions.
    fn scratch(&mut self) -> Value {
        *self.scratch.get_or_insert_with(|| self.b.slot(32, self.target.stack_align()))
    }
}

fn one(value: Value) -> Parts {
    Parts::from_slice(&[value])
}
