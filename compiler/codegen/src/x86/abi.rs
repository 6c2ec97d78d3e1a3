//! The System V calling convention, and the constraints of inline assembly.

use super::inst::{INT_NAMES, R10, RAX, RBP, RBX, RCX, RDI, RDX, RSI, RSP};
use crate::machine::{Assignment, Constraint, Convention, Location, Piece, PieceKind};
use crate::mir::{Reg, RegSet};
use crate::target::Target;

pub const ARGUMENT_REGISTERS: [Reg; 6] = [RDI, RSI, RDX, RCX, Reg(8), Reg(9)];
pub const FLOAT_ARGUMENTS: u32 = 8;
/// Tells a variadic function how many float registers hold arguments.
pub const VARIADIC_COUNT_REGISTER: Reg = RAX;
pub const PRESERVED: RegSet = RegSet::of(&[RBX, RBP, Reg(12), Reg(13), Reg(14), Reg(15)]);
pub const CLOBBERED: RegSet = RegSet(!PRESERVED.0 & !RegSet::of(&[RSP]).0);

/// The convention of every x86-64 system but Windows.
pub struct SystemV;

impl Convention for SystemV {
    fn arguments(&self, _: &Target, pieces: &[Piece], _: bool) -> Assignment {
        let mut assignment = Assignment::default();
        let mut forced_to_stack = 0;
        for piece in pieces {
            let size = u64::from(piece.ty.bytes()).max(8);
            let mut align = size;
            match piece.kind {
                PieceKind::X87 => (forced_to_stack, align) = (2, 16),
                PieceKind::Group { count: 2, align: 16 } if piece.ty.is_int() && assignment.ints_used > 4 => {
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

    fn results(&self, pieces: &[Piece], _: bool) -> Option<Assignment> {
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

    fn constraint(&self, letter: u8) -> Option<Constraint> {
        Some(match letter {
            b'r' | b'q' | b'l' | b'p' => Constraint::IntRegister,
            b'x' | b'v' => Constraint::FloatRegister,
            b'a' | b'A' | b'Q' | b'R' => Constraint::Fixed(RAX),
            b'b' => Constraint::Fixed(RBX),
            b'c' => Constraint::Fixed(RCX),
            b'd' => Constraint::Fixed(RDX),
            b'S' => Constraint::Fixed(RSI),
            b'D' => Constraint::Fixed(RDI),
            b'I'..=b'O' | b'e' | b'Z' => Constraint::Constant,
            _ => return None,
        })
    }

    fn named_register(&self, name: &str) -> Option<Constraint> {
        let number = INT_NAMES.iter().find_map(|names| names.iter().position(|known| *known == name));
        let high_byte = || ["ah", "ch", "dh", "bh"].iter().position(|known| *known == name);
        if let Some(number) = number.or_else(high_byte) {
            return Some(Constraint::Fixed(Reg(number as u32)));
        }
        let number = ["xmm", "ymm", "zmm"].iter().find_map(|prefix| name.strip_prefix(prefix))?.parse().ok()?;
        (number < 16).then(|| Constraint::Fixed(Reg::float(number)))
    }
}
