//! ARM's procedure call standards (AAPCS with either float variant, and the older APCS), and inline assembly's
//! constraints.

use super::inst::{INT_NAMES, IP, LR, is_immediate};
use crate::lir::Ty;
use crate::machine::{Assignment, Constraint, Convention, Location, Piece, PieceKind, Variant};
use crate::mir::{Reg, RegSet};
use crate::target::Target;

/// `r0` to `r3`, `r12`, `lr` and `d0` to `d7`.
pub const CLOBBERED: RegSet = RegSet(0xf | RegSet::of(&[IP, LR]).0 | 0xff << 16);
/// Where a compare-and-swap of two words leaves the old value. It takes the expected and the new value in `r0` to `r3`
/// and the address in `r4`.
pub const SWAPPED_PAIR: [Reg; 2] = [Reg(8), Reg(9)];
const INT_ARGUMENTS: u32 = 4;

/// The procedure call standard that the target names.
pub struct Aapcs;

struct Assigner {
    done: Assignment,
    /// The APCS aligns nothing to more than a word.
    max_align: u64,
    /// A bit for each `s` register that is still free. A `float` may fill a gap that a `double` left.
    free_floats: u32,
}

impl Assigner {
    fn assign(pieces: &[Piece], max_align: u64, float_registers: bool) -> Assignment {
        let mut assigner = Assigner { done: Assignment::default(), max_align, free_floats: 0xffff };
        let mut rest = pieces;
        while let Some(first) = rest.first() {
            let (count, align, quads) = match first.kind {
                PieceKind::Group { count, align, quads } => (count as usize, align, quads),
                _ => (1, first.ty.bytes(), false),
            };
            match first.kind {
                PieceKind::Nest => assigner.done.locations.push(Location::Reg(IP)),
                PieceKind::ByVal { size, align } => {
                    let (first, words, stack) = assigner.words(size.div_ceil(4), align);
                    assigner.done.locations.push(Location::Copied { first: Reg(first), words, stack });
                }
                _ if float_registers && !first.ty.is_int() => {
                    assigner.floats(first.ty, count as u32, align.into(), quads)
                }
                _ => assigner.in_core_registers(first.ty, count as u32, align.into()),
            }
            rest = &rest[count..];
        }
        assigner.done
    }

    /// Places consecutive words: the first register, how many go in registers, and where the rest start on the stack.
    /// They may be split between the two only while the stack is still empty.
    fn words(&mut self, count: u64, align: u64) -> (u32, u32, u64) {
        let align = align.clamp(4, self.max_align);
        let first = self.done.ints_used.next_multiple_of(align as u32 / 4);
        let room = u64::from(INT_ARGUMENTS - first);
        let in_registers = if count <= room || self.done.stack_bytes == 0 { count.min(room) } else { 0 };
        self.done.ints_used = if in_registers == count { first + count as u32 } else { INT_ARGUMENTS };
        let stack = if in_registers == count {
            self.done.stack_bytes
        } else {
            self.done.reserve(4 * (count - in_registers), align)
        };
        (first, in_registers as u32, stack)
    }

    fn in_core_registers(&mut self, ty: Ty, count: u32, align: u64) {
        let each = ty.bytes() / 4;
        let (first, in_registers, stack) = self.words((count * each).into(), align);
        self.done.locations.extend((0..count).map(|index| index * each).map(|word| match ty {
            _ if word >= in_registers => Location::Stack(stack + 4 * u64::from(word - in_registers)),
            Ty::F64 => Location::Pair(Reg(first + word), (word + 1 < in_registers).then_some(Reg(first + word + 1))),
            _ => Location::Reg(Reg(first + word)),
        }));
    }

    fn floats(&mut self, ty: Ty, count: u32, align: u64, quads: bool) {
        let (each, size) = (ty.bytes() / 4, u64::from(ty.bytes()));
        let wanted = (1 << (each * count)) - 1;
        let Some(start) = (0..16)
            .step_by(if quads { 4 } else { each as usize })
            .find(|start| self.free_floats >> start & wanted == wanted)
        else {
            self.free_floats = 0;
            let stack = self.done.reserve(size * u64::from(count), align.max(size));
            return self
                .done
                .locations
                .extend((0..count).map(|index| Location::Stack(stack + size * u64::from(index))));
        };
        self.free_floats &= !(wanted << start);
        let place = |single: u32| if single.is_multiple_of(2) { Location::Reg } else { Location::UpperHalf }(Reg::float(single / 2));
        self.done.locations.extend((0..count).map(|index| place(start + index * each)));
    }
}

impl Convention for Aapcs {
    fn arguments(&self, pieces: &[Piece], variant: Variant) -> Assignment {
        Assigner::assign(pieces, variant.max_align, variant.float_registers)
    }

    fn results(&self, pieces: &[Piece], variant: Variant) -> Option<Assignment> {
        Some(Assigner::assign(pieces, 4, variant.float_registers)).filter(|assignment| assignment.stack_bytes == 0)
    }

    fn frame_register(&self, target: &Target) -> Reg {
        super::frame_register(target)
    }

    fn exception_registers(&self) -> [Reg; 2] {
        [Reg(0), Reg(1)]
    }

    fn constraint(&self, code: &str) -> Option<Constraint> {
        Some(match code {
            "r" | "l" => Constraint::IntRegister,
            "w" | "t" => Constraint::FloatRegister,
            // `d0` to `d7`.
            "x" => Constraint::Among(RegSet(0xff << 16)),
            // The even registers, and the odd ones that no system reserves.
            "Te" => Constraint::Among(RegSet(0b0101_0101_0101)),
            "To" => Constraint::Among(RegSet(0b0000_0010_1010)),
            "Q" | "Um" | "Un" | "Uq" | "Us" | "Ut" | "Uv" | "Uy" => Constraint::Memory,
            "I" => Constraint::Signed(is_immediate),
            "J" => Constraint::Signed(|number| number.unsigned_abs() < 4096),
            "K" => Constraint::Signed(|number| is_immediate(!number)),
            "L" => Constraint::Signed(|number| is_immediate(number.wrapping_neg())),
            "M" => Constraint::Unsigned(|number| number <= 32 || number.is_power_of_two()),
            "j" => Constraint::Unsigned(|number| number <= 0xffff),
            _ => return None,
        })
    }

    /// An `s` register stands for the `d` register that it is half of.
    fn named_register(&self, name: &str) -> Option<Constraint> {
        let aliases = [("sb", 9), ("sl", 10), ("fp", 11), ("ip", 12), ("r13", 13), ("r14", 14)];
        let alias = || aliases.into_iter().find(|alias| alias.0 == name).map(|alias| alias.1);
        if let Some(number) = INT_NAMES.iter().position(|known| *known == name).or_else(alias) {
            return Some(Constraint::Fixed(Reg(number as u32)));
        }
        let number: u32 = name.get(1..)?.parse().ok()?;
        match name.as_bytes()[0] {
            b'd' if number < 16 => Some(Constraint::Fixed(Reg::float(number))),
            b's' if number < 32 && number.is_multiple_of(2) => Some(Constraint::Fixed(Reg::float(number / 2))),
            b's' if number < 32 => Some(Constraint::Overlaps(RegSet::of(&[Reg::float(number / 2)]))),
            b'q' if number < 8 => Some(Constraint::Overlaps(RegSet::of(&[2 * number, 2 * number + 1].map(Reg::float)))),
            _ => None,
        }
    }
}
