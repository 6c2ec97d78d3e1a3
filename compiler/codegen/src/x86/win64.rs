//! Microsoft's calling convention for x86-64, which C calls `ms_abi`.

use super::inst::{RAX, RBP, RBX, RCX, RDI, RDX, RSI};
use crate::lir::Ty;
use crate::machine::{Assignment, Location, Piece, PieceKind};
use crate::mir::{Reg, RegSet};

const ARGUMENT_REGISTERS: [Reg; 4] = [RCX, RDX, Reg(8), Reg(9)];
/// With `xmm6` to `xmm15`.
const PRESERVED: RegSet =
    RegSet::of(&[RBX, RBP, RSI, RDI, Reg(12), Reg(13), Reg(14), Reg(15)]).with(RegSet::floats(0xffc0));

/// Front ends pass what is larger than a word by its address, and leave only vectors to us.
pub fn can_pass(piece: &Piece) -> bool {
    !matches!(piece.kind, PieceKind::ByVal { .. } | PieceKind::Extended { .. })
}

/// Each argument has a word of the stack, and the first four travel in the register of their place.
pub fn arguments(pieces: &[Piece], is_variadic: bool) -> Assignment {
    let mut done =
        Assignment { preserved: Some(PRESERVED), home_registers: &ARGUMENT_REGISTERS, ..Assignment::default() };
    for piece in pieces {
        if piece.kind == PieceKind::Nest {
            done.locations.push(Location::Reg(super::inst::R10));
            continue;
        }
        let (stack, int) = (done.reserve(8, 8), ARGUMENT_REGISTERS.get(done.ints_used as usize).copied());
        done.locations.push(match (piece.ty, int) {
            (Ty::V128 | Ty::V256, _) => Location::Indirect(int, stack),
            (_, None) => Location::Stack(stack),
            (Ty::F32 | Ty::F64, Some(int)) if is_variadic => Location::Both(Reg::float(done.ints_used), int),
            (Ty::F32 | Ty::F64, _) => Location::Reg(Reg::float(done.ints_used)),
            (_, Some(int)) => Location::Reg(int),
        });
        done.ints_used += u32::from(int.is_some());
    }
    done.stack_bytes = done.stack_bytes.max(8 * ARGUMENT_REGISTERS.len() as u64);
    debug_assert!(!done.locations.contains(&Location::Reg(RAX)), "a variadic call counts its floats there");
    done
}
