//! The System V calling convention of x86-64, and LLVM's two that differ from it in what they preserve.

use flint_ir::CallConv;

use super::inst::{R10, R11, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP};
use crate::facts::{ListRecord, SaveArea};
use crate::lir::Ty;
use crate::machine::{Assignment, Location, Piece, PieceKind, Variant};
use crate::mir::{Reg, RegSet};

const ARGUMENT_REGISTERS: [Reg; 6] = [RDI, RSI, RDX, RCX, Reg(8), Reg(9)];
const FLOAT_ARGUMENTS: [Reg; 8] = Reg::first_floats();
pub const PRESERVED: RegSet = RegSet::of(&[RBX, RBP, Reg(12), Reg(13), Reg(14), Reg(15)]);
pub const CLOBBERED: RegSet = RegSet(0xffff | RegSet::floats(0xffff).0).without(PRESERVED).without(RegSet::of(&[RSP]));

/// Both counters are offsets into one area.
pub const LIST: ListRecord = ListRecord {
    bytes: 24,
    stack_field: 8,
    ints: SaveArea { registers: &ARGUMENT_REGISTERS, ty: Ty::I64, pointer_field: 16, counter_field: 0, origin: 0 },
    floats: SaveArea { registers: &FLOAT_ARGUMENTS, ty: Ty::V128, pointer_field: 16, counter_field: 4, origin: 48 },
    is_strictly_ordered: false,
};

/// With nothing to preserve, the registers that C's functions keep come first.
const UNPRESERVED_ARGUMENTS: [Reg; 12] =
    [Reg(12), Reg(13), Reg(14), Reg(15), RDI, RSI, RDX, RCX, Reg(8), Reg(9), R11, RAX];

/// A convention of x86-64.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    SystemV,
    PreserveMost,
    PreserveNone,
    Microsoft,
}

impl Kind {
    pub fn of(convention: CallConv) -> Option<Kind> {
        match convention.name()? {
            "x86_64_sysvcc" => Some(Kind::SystemV),
            "preserve_mostcc" => Some(Kind::PreserveMost),
            "preserve_nonecc" => Some(Kind::PreserveNone),
            "win64cc" => Some(Kind::Microsoft),
            _ => None,
        }
    }
}

/// The places of the arguments of a call.
pub fn arguments(pieces: &[Piece], variant: Variant) -> Assignment {
    let kind = if variant.convention == CallConv::C { None } else { Kind::of(variant.convention) };
    let (ints, preserved): (&[Reg], _) = match kind {
        None | Some(Kind::SystemV) => (&ARGUMENT_REGISTERS, None),
        Some(Kind::PreserveMost) => (&ARGUMENT_REGISTERS, Some(RegSet(0xffff).without(RegSet::of(&[RSP, R11])))),
        Some(Kind::PreserveNone) if variant.variadic => (&ARGUMENT_REGISTERS, Some(RegSet::of(&[RBP]))),
        Some(Kind::PreserveNone) => (&UNPRESERVED_ARGUMENTS, Some(RegSet::of(&[RBP]))),
        Some(Kind::Microsoft) => return super::win64::arguments(pieces, variant.variadic),
    };
    let mut assignment = Assignment { preserved, ..Assignment::default() };
    let mut forced_to_stack = 0;
    for piece in pieces {
        let size = u64::from(piece.ty.bytes()).max(8);
        let mut align = size;
        match piece.kind {
            PieceKind::Extended { .. } => (forced_to_stack, align) = (2, 16),
            PieceKind::Group { count: 2, align: 16, .. }
                if piece.ty.is_int() && assignment.ints_used as usize + 2 > ints.len() =>
            {
                (forced_to_stack, align) = (2, 16);
            }
            _ => {}
        }
        let location = match piece.kind {
            PieceKind::Nest => Location::Reg(R10),
            PieceKind::ByVal { size, align } => Location::Copied {
                first: RAX,
                words: 0,
                stack: assignment.reserve(size.next_multiple_of(8), align.max(8)),
            },
            _ if piece.ty == Ty::V256 && variant.variadic => Location::Stack(assignment.reserve(size, align)),
            _ if forced_to_stack > 0 => {
                forced_to_stack -= 1;
                Location::Stack(assignment.reserve(size, align))
            }
            _ if piece.ty.is_int() && (assignment.ints_used as usize) < ints.len() => {
                assignment.ints_used += 1;
                Location::Reg(ints[assignment.ints_used as usize - 1])
            }
            _ if !piece.ty.is_int() && assignment.floats_used < FLOAT_ARGUMENTS.len() as u32 => {
                assignment.floats_used += 1;
                Location::Reg(Reg::float(assignment.floats_used - 1))
            }
            _ => Location::Stack(assignment.reserve(size, align)),
        };
        assignment.locations.push(location);
    }
    assignment
}

/// `None` if the result is too large for registers.
pub fn results(pieces: &[Piece]) -> Option<Assignment> {
    let (mut ints, mut floats) = ([RAX, RDX, RCX].into_iter(), (0..4).map(Reg::float));
    let (mut x87_places, mut assignment) = (0..2, Assignment::default());
    let mut pieces = pieces.iter();
    while let Some(piece) = pieces.next() {
        if matches!(piece.kind, PieceKind::Extended { .. }) {
            x87_places.next().and(pieces.next())?;
            assignment.locations.extend([Location::FloatStack; 2]);
        } else {
            assignment.locations.push(Location::Reg(if piece.ty.is_int() { ints.next() } else { floats.next() }?));
        }
    }
    Some(assignment)
}
