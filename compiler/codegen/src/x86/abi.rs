//! The System V calling convention, and the constraints of inline assembly.

use super::inst::{HIGH_BYTE_NAMES, INT_NAMES, R10, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP};
use crate::machine::{Assignment, Constraint, Convention, Location, Piece, PieceKind, Variant};
use crate::mir::{Reg, RegSet};
use crate::target::Target;

pub const ARGUMENT_REGISTERS: [Reg; 6] = [RDI, RSI, RDX, RCX, Reg(8), Reg(9)];
pub const FLOAT_ARGUMENTS: u32 = 8;
/// Tells a variadic function how many float registers hold arguments.
pub const VARIADIC_COUNT_REGISTER: Reg = RAX;
/// Tells a function that probes the stack how far to go.
pub const PROBE_SIZE_REGISTER: Reg = RAX;
pub const PRESERVED: RegSet = RegSet::of(&[RBX, RBP, Reg(12), Reg(13), Reg(14), Reg(15)]);
pub const CLOBBERED: RegSet = RegSet(!PRESERVED.0 & !RegSet::of(&[RSP]).0);

/// The convention of every x86-64 system but Windows.
pub struct SystemV;

impl Convention for SystemV {
    fn arguments(&self, pieces: &[Piece], _: Variant) -> Assignment {
        let mut assignment = Assignment::default();
        let mut forced_to_stack = 0;
        for piece in pieces {
            let size = u64::from(piece.ty.bytes()).max(8);
            let mut align = size;
            match piece.kind {
                PieceKind::X87 => (forced_to_stack, align) = (2, 16),
                PieceKind::Group { count: 2, align: 16, .. } if piece.ty.is_int() && assignment.ints_used > 4 => {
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
                _ if forced_to_stack > 0 => {
                    forced_to_stack -= 1;
                    Location::Stack(assignment.reserve(size, align))
                }
                _ if piece.ty.is_int() && assignment.ints_used < 6 => {
                    assignment.ints_used += 1;
                    Location::Reg(ARGUMENT_REGISTERS[assignment.ints_used as usize - 1])
                }
                _ if !piece.ty.is_int() && assignment.floats_used < FLOAT_ARGUMENTS => {
                    assignment.floats_used += 1;
                    Location::Reg(Reg::float(assignment.floats_used - 1))
                }
                _ => Location::Stack(assignment.reserve(size, align)),
            };
            assignment.locations.push(location);
        }
        assignment
    }

    fn results(&self, pieces: &[Piece], _: Variant) -> Option<Assignment> {
        let (mut ints, mut floats) = ([RAX, RDX, RCX].into_iter(), (0..4).map(Reg::float));
        let (mut x87_places, mut assignment) = (0..2, Assignment::default());
        let mut pieces = pieces.iter();
        while let Some(piece) = pieces.next() {
            if piece.kind == PieceKind::X87 {
                x87_places.next().and(pieces.next())?;
                assignment.locations.extend([Location::X87; 2]);
            } else {
                assignment.locations.push(Location::Reg(if piece.ty.is_int() { ints.next() } else { floats.next() }?));
            }
        }
        Some(assignment)
    }

    fn exception_registers(&self) -> [Reg; 2] {
        [RAX, RDX]
    }

    fn frame_register(&self, _: &Target) -> Reg {
        RBP
    }

    fn constraint(&self, code: &str) -> Option<Constraint> {
        Some(match code {
            "r" | "q" | "l" => Constraint::IntRegister,
            "x" | "v" | "Yi" | "Yt" | "Y2" => Constraint::FloatRegister,
            "Yz" => Constraint::Fixed(Reg::float(0)),
            "A" => Constraint::Among(RegSet::of(&[RAX, RDX])),
            "Q" => Constraint::Among(RegSet::of(&[RAX, RCX, RDX, RBX])),
            "R" => Constraint::Among(RegSet::of(&[RAX, RCX, RDX, RBX, RSI, RDI])),
            "a" => Constraint::Fixed(RAX),
            "b" => Constraint::Fixed(RBX),
            "c" => Constraint::Fixed(RCX),
            "d" => Constraint::Fixed(RDX),
            "S" => Constraint::Fixed(RSI),
            "D" => Constraint::Fixed(RDI),
            "I" => Constraint::Unsigned(|number| number < 32),
            "J" => Constraint::Unsigned(|number| number < 64),
            "K" => Constraint::Signed(|number| i8::try_from(number).is_ok()),
            "L" => Constraint::Unsigned(|number| matches!(number, 0xff | 0xffff | 0xffff_ffff)),
            "M" => Constraint::Unsigned(|number| number < 4),
            "N" => Constraint::Unsigned(|number| number < 256),
            "O" => Constraint::Unsigned(|number| number < 128),
            "e" => Constraint::Signed(|number| i32::try_from(number).is_ok()),
            "Z" => Constraint::Unsigned(|number| u32::try_from(number).is_ok()),
            "Ws" => Constraint::Symbol,
            _ => return None,
        })
    }

    fn named_register(&self, name: &str) -> Option<Constraint> {
        if let Some(number) = INT_NAMES.iter().find_map(|names| names.iter().position(|known| *known == name)) {
            return Some(Constraint::Fixed(Reg(number as u32)));
        }
        if let Some(number) = HIGH_BYTE_NAMES.iter().position(|known| *known == name) {
            return Some(Constraint::HighByte(Reg(number as u32)));
        }
        let number = ["xmm", "ymm", "zmm"].iter().find_map(|prefix| name.strip_prefix(prefix))?.parse().ok()?;
        (number < 16).then(|| Constraint::Fixed(Reg::float(number)))
    }
}
