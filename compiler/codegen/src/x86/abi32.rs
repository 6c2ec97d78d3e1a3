//! The calling conventions of i386: C's with `inreg`, `stdcall`, `fastcall` and `thiscall`.

use flint_ir::CallConv;

use super::inst::{RAX, RBP, RBX, RCX, RDI, RDX, RSI};
use crate::lir::Ty;
use crate::machine::{Assignment, Location, Piece, PieceKind, Variant};
use crate::mir::{Reg, RegSet};
use crate::target::Target;

pub const PRESERVED: RegSet = RegSet::of(&[RBX, RBP, RSI, RDI]);
pub const CLOBBERED: RegSet = RegSet(RegSet::of(&[RAX, RCX, RDX]).0 | RegSet::floats(0xff).0);
pub const PAIR_SWAP: ([Reg; 5], [Reg; 2]) = ([RAX, RDX, RBX, RCX, RSI], [RAX, RDX]);
pub const PAIR_LOAD: (Reg, [Reg; 2]) = (RAX, [RAX, RDX]);

/// A convention in which the callee takes its arguments off the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Popping {
    Standard,
    Fast,
    This,
}

impl Popping {
    pub fn of(convention: CallConv) -> Option<Popping> {
        match convention.name()? {
            "x86_stdcallcc" => Some(Popping::Standard),
            "x86_fastcallcc" => Some(Popping::Fast),
            "x86_thiscallcc" => Some(Popping::This),
            _ => None,
        }
    }
}

/// Only vectors and 128-bit scalars are aligned to more than a word, and on Darwin `long double`.
pub fn stack_align(natural: u64) -> u64 {
    if natural >= 16 { natural } else { 4 }
}

/// The places of the arguments of a call.
pub fn arguments(target: &Target, pieces: &[Piece], variant: Variant) -> Assignment {
    let popping = Popping::of(variant.convention).filter(|_| !variant.variadic);
    let (ints, chain): (&[Reg], _) = match popping {
        _ if variant.variadic => (&[], RCX),
        Some(Popping::Fast) => (&[RCX, RDX], RAX),
        Some(Popping::This) => (&[RCX], RAX),
        Some(Popping::Standard) | None => (&[RAX, RDX, RCX], RCX),
    };
    let floats = match (variant.variadic, target.is_darwin()) {
        (true, _) => 0,
        (false, true) => 4,
        (false, false) => 3,
    };
    let (mut done, mut rest) = (Assignment::default(), pieces);
    while let Some(&first) = rest.first() {
        let group;
        (group, rest) = rest.split_at(first.count());
        let is_this = popping == Some(Popping::This) && first.kind == PieceKind::Plain;
        let (size, align) = (4 * group.len() as u64, if target.is_darwin() { 16 } else { 4 });
        let (size, align) = match first.kind {
            PieceKind::Nest => {
                done.locations.push(Location::Reg(chain));
                continue;
            }
            PieceKind::ByVal { size, align } => {
                done.copy_to_stack(size.next_multiple_of(4), align.max(4));
                continue;
            }
            PieceKind::Extended { .. } => (size.next_multiple_of(align), align),
            _ if first.ty.is_int()
                && (first.in_register || is_this)
                && done.ints_used as usize + group.len() <= ints.len() =>
            {
                done.locations
                    .extend(ints[done.ints_used as usize..][..group.len()].iter().map(|&reg| Location::Reg(reg)));
                done.ints_used += group.len() as u32;
                continue;
            }
            _ if (first.ty.bytes() >= 16 || first.in_register && !first.ty.is_int()) && done.floats_used < floats => {
                done.locations.push(Location::Reg(Reg::float(done.floats_used)));
                done.floats_used += 1;
                continue;
            }
            PieceKind::Group { align, .. } => (size, stack_align(align.into())),
            _ => (first.ty.bytes().into(), stack_align(first.ty.bytes().into())),
        };
        let start = done.reserve(size, align);
        done.locations.extend((0..group.len() as u64).map(|index| Location::Stack(start + 4 * index)));
    }
    let pops_result_address = pieces.first().is_some_and(|first| first.kind == PieceKind::ResultAddress)
        && done.locations[0] == Location::Stack(0);
    done.callee_pops = match popping {
        Some(_) => done.stack_bytes,
        None if pops_result_address => 4,
        None => 0,
    };
    done
}

/// `None` if the result is too large for registers.
pub fn results(pieces: &[Piece]) -> Option<Assignment> {
    let (mut ints, mut vectors, mut stacked) = ([RAX, RDX, RCX].into_iter(), (0..4).map(Reg::float), 0..2);
    let mut done = Assignment::default();
    while let Some(&piece) = pieces.get(done.locations.len()) {
        let is_plain_float = matches!(piece.ty, Ty::F32 | Ty::F64) && piece.bytes > 2 && !piece.in_register;
        if is_plain_float || matches!(piece.kind, PieceKind::Extended { .. }) {
            stacked.next()?;
            done.locations.extend(std::iter::repeat_n(Location::FloatStack, piece.count()));
        } else {
            done.locations.push(Location::Reg(if piece.ty.is_int() { ints.next() } else { vectors.next() }?));
        }
    }
    Some(done)
}
