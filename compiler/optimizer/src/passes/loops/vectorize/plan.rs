//! Decides whether a loop can be vectorised, and with how many lanes.

use super::overlap::{self, Check};
use super::walks::{Stepper, Walk};
use crate::analysis::evolution::Expr;
use crate::prelude::*;

const REGISTER_BITS: u64 = 128;
/// A value of the widest type may take this many registers, so that one of the narrowest can fill more of its own.
const MAX_PIECES: u64 = 2;
const MAX_INSTS: usize = 200;
const MAX_STREAMS: usize = 16;
/// A loop that is known to have fewer groups of rounds than this is not worth the code.
const MIN_GROUPS: u64 = 3;

/// A load or store that goes on to the next element in each round.
#[derive(Clone, Copy)]
pub(super) struct Stream {
    pub(super) inst: Inst,
    pub(super) pointer: Value,
    /// The address in the first round.
    pub(super) start: Expr,
    /// The bytes of one element.
    pub(super) size: i64,
    pub(super) writes: bool,
}

/// A phi that gathers a value from each round, in an order that does not matter.
pub(super) struct Reduction {
    pub(super) phi: Inst,
    /// The intrinsic that joins the lanes afterwards.
    pub(super) join: Intrinsic,
    /// The operations from the phi to its next value.
    pub(super) chain: List<Inst>,
}

pub(super) struct Plan {
    pub(super) block: Block,
    pub(super) lanes: u32,
    /// The number of the last round, in 64 bits.
    pub(super) count: Expr,
    pub(super) steppers: Vec<Stepper>,
    pub(super) reductions: Vec<Reduction>,
    pub(super) streams: Vec<Stream>,
    /// The instructions that need a vector form, in their order. What only counts or computes addresses is not here.
    pub(super) widened: Vec<Inst>,
    pub(super) checks: Vec<Check>,
}

impl Plan {
    pub(super) fn new(walk: &Walk) -> Option<Plan> {
        let (e, f, block) = (walk.e, &*walk.e.f, walk.e.header(walk.id));
        let insts: Vec<Inst> = f.insts(block).take(MAX_INSTS + 1).collect();
        if insts.len() > MAX_INSTS
            || f.conditional_branch(block).is_none()
            || insts.iter().any(|&inst| !f.always_continues(inst))
        {
            return None;
        }
        let (mut steppers, mut reductions, mut streams) = (Vec::new(), Vec::new(), Vec::new());
        for &inst in &insts[..insts.len() - 1] {
            match f[inst].op {
                Op::Phi if let Some(stepper) = walk.stepper(inst) => steppers.push(stepper),
                Op::Phi => reductions.push(Reduction::of(f, inst, block)?),
                Op::Load(_) | Op::Store(_) => streams.push(Stream::of(f, walk, inst)?),
                _ if f.touches_memory(inst) || f.has_side_effects(inst) => return None,
                _ => {}
            }
        }
        let widened = needed(f, &insts, &streams, &reductions)?;
        let sizes = widened.iter().map(|&inst| element_bits(f, inst));
        let sizes: Vec<u64> = sizes.collect::<Option<_>>().filter(|_| streams.len() <= MAX_STREAMS)?;
        let widest = sizes.iter().copied().max()?;
        let narrowest = sizes.iter().copied().filter(|&bits| bits > 1).min()?;
        let lanes = (REGISTER_BITS / narrowest).min(MAX_PIECES * REGISTER_BITS / widest) as u32;
        let (count, outside) = (e.exact_count(walk.id).filter(|&count| e.width(count) <= 64)?, f.end(walk.preheader));
        let is_short =
            e.constant_max_count(walk.id).is_some_and(|most| most.to_u64() < Some(MIN_GROUPS * u64::from(lanes)));
        if is_short || !streams.iter().map(|stream| stream.start).chain([count]).all(|expr| e.can_expand(expr, outside))
        {
            return None;
        }
        let count = e.extend(count, 64, false);
        let checks = overlap::checks(f, walk, &streams, lanes)?;
        Some(Plan { block, lanes, count, steppers, reductions, streams, widened, checks })
    }
}

impl Stream {
    fn of(f: &Func, walk: &Walk, inst: Inst) -> Option<Stream> {
        let (pointer, ty) = f.accessed(inst)?;
        let size = (lane_bits(f, ty).filter(|&bits| bits > 1)? / 8) as i64;
        let is_plain = f[inst].op.access()?.is_plain() && f.attachment(inst, MdKind::NONTEMPORAL).is_none();
        let has_plain_address = f.ctx().address_space(f.ty(pointer)) == Some(0) && f.index_width(pointer) == 64;
        let (start, stride) = walk.motion(pointer)?;
        if !is_plain || !has_plain_address || stride != size {
            return None;
        }
        Some(Stream { inst, pointer, start, size, writes: matches!(f[inst].op, Op::Store(_)) })
    }
}

impl Reduction {
    fn of(f: &Func, phi: Inst, block: Block) -> Option<Reduction> {
        let next = f.incoming_from(phi, block)?;
        let (mut chain, mut join, mut current) = (List::new(), None, Value::from(phi));
        loop {
            // No other instruction may see a partial result, since a lane's is not the loop's.
            let mut uses = f.uses(current).filter(|used| f.parent(used.user) == block);
            let used = uses.next().filter(|_| uses.next().is_none())?;
            if used.user == phi {
                return Some(Reduction { phi, join: join.filter(|_| current == next)?, chain });
            }
            let own = match f.shape(used.user) {
                Shape::Binary(Add, ..) => Intrinsic::ReduceAdd,
                Shape::Binary(Sub, ..) if used.index == 0 => Intrinsic::ReduceAdd,
                Shape::Binary(And, ..) => Intrinsic::ReduceAnd,
                Shape::Binary(Or, ..) => Intrinsic::ReduceOr,
                Shape::Binary(Xor, ..) => Intrinsic::ReduceXor,
                Shape::Intrinsic(Intrinsic::SMin, ..) => Intrinsic::ReduceSMin,
                Shape::Intrinsic(Intrinsic::SMax, ..) => Intrinsic::ReduceSMax,
                Shape::Intrinsic(Intrinsic::UMin, ..) => Intrinsic::ReduceUMin,
                Shape::Intrinsic(Intrinsic::UMax, ..) => Intrinsic::ReduceUMax,
                _ => return None,
            };
            if *join.get_or_insert(own) != own || f.width(phi) == 1 {
                return None;
            }
            chain.push(used.user);
            current = used.user.into();
        }
    }
}

/// The instructions that the stores and the reductions depend on, if each has a vector form that is quick.
fn needed(f: &Func, insts: &[Inst], streams: &[Stream], reductions: &[Reduction]) -> Option<Vec<Inst>> {
    let mut wanted: FxHashSet<Inst> = streams.iter().filter(|stream| stream.writes).map(|stream| stream.inst).collect();
    wanted.extend(reductions.iter().flat_map(|reduction| &reduction.chain));
    let mut widened = Vec::new();
    for &inst in insts.iter().rev() {
        if !wanted.contains(&inst) {
            continue;
        }
        let operands = match f[inst].op {
            Op::Load(_) | Op::Phi => &[][..],
            Op::Store(_) => &f.operands(inst)[..1],
            _ if !is_quick(f, inst) => return None,
            Op::Call(_) => f.call_args(inst),
            _ => f.operands(inst),
        };
        if operands.iter().any(|&operand| lane_bits(f, f.ty(operand)).is_none()) {
            return None;
        }
        wanted.extend(operands.iter().filter_map(|operand| operand.as_inst()));
        widened.push(inst);
    }
    widened.reverse();
    Some(widened)
}

/// Whether SSE2 and NEON both do an operation in a few instructions.
fn is_quick(f: &Func, inst: Inst) -> bool {
    use Intrinsic as I;
    let width = f.width(inst);
    match f.shape(inst) {
        Shape::Binary(Add | Sub | And | Or | Xor | FAdd | FSub | FMul | FDiv, ..) | Shape::FNeg(_) => true,
        Shape::Binary(Mul, ..) => matches!(width, 16 | 32),
        Shape::Binary(op @ (Shl | LShr | AShr), _, count) => count.as_const().is_some() && (op != AShr || width < 64),
        Shape::Cast(Trunc | ZExt | SExt, _) | Shape::Select(..) | Shape::FCmp(..) => true,
        Shape::Cast(SiToFp | FpToSi, source) => [f[inst].ty, f.ty(source)].map(|ty| lane_bits(f, ty)) == [Some(32); 2],
        Shape::ICmp(_, a, _) => f.width(a) < 64,
        Shape::Intrinsic(I::SMin | I::SMax | I::UMin | I::UMax | I::Abs, ..) => width < 64,
        Shape::Intrinsic(I::UAddSat | I::USubSat | I::SAddSat | I::SSubSat, ..) => width <= 16,
        Shape::Intrinsic(intrinsic, ..) => matches!(intrinsic, I::Fabs | I::Sqrt | I::FMulAdd),
        _ => false,
    }
}

/// The size of a type that can be a lane.
fn lane_bits(f: &Func, ty: Type) -> Option<u64> {
    match f.ctx().type_kind(ty) {
        &TypeKind::Int(bits @ (1 | 8 | 16 | 32 | 64)) => Some(bits.into()),
        TypeKind::Float(flint_ir::FloatKind::Float) => Some(32),
        TypeKind::Float(flint_ir::FloatKind::Double) => Some(64),
        _ => None,
    }
}

fn element_bits(f: &Func, inst: Inst) -> Option<u64> {
    lane_bits(f, f.accessed(inst).map_or(f[inst].ty, |access| access.1))
}
