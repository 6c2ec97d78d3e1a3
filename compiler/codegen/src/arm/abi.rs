//! ARM's procedure call standards (AAPCS with either float variant, and the older APCS).

use flint_ir::CallConv;

use super::inst::{IP, LR};
use super::{Arm, asm};
use crate::lir::Ty;
use crate::machine::{Assignment, Constraint, Convention, Location, Piece, PieceKind, Variant};
use crate::mir::{Reg, RegSet};
use crate::target::{FloatAbi, Target};

/// `r0` to `r3`, `r12`, `lr` and `d0` to `d7`.
pub const CLOBBERED: RegSet = RegSet(0xf | RegSet::of(&[IP, LR]).0 | RegSet::floats(0xff).0);
/// Where a compare-and-swap of two words leaves the old value. It takes the expected and the new value in `r0` to `r3`
/// and the address in `r4`.
pub const SWAPPED_PAIR: [Reg; 2] = [Reg(8), Reg(9)];
pub const INT_ARGUMENTS: u32 = 4;

/// Whether floats travel in float registers, and the most that an argument is aligned to.
fn rules(target: &Target, variant: Variant) -> (bool, u64) {
    match variant.convention {
        CallConv::ARM_APCS => (false, 4),
        CallConv::ARM_AAPCS => (false, 8),
        CallConv::ARM_AAPCS_VFP => (!variant.variadic, 8),
        _ => (target.float_abi == FloatAbi::Hard && !variant.variadic, target.stack_align()),
    }
}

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
                PieceKind::Group { count, align, quads } => (count as usize, align.clamp(4, 8), quads),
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

impl Convention for Arm {
    fn has_convention(&self, convention: CallConv) -> bool {
        matches!(convention, CallConv::ARM_APCS | CallConv::ARM_AAPCS | CallConv::ARM_AAPCS_VFP)
    }

    fn arguments(&self, target: &Target, pieces: &[Piece], variant: Variant) -> Assignment {
        let (float_registers, max_align) = rules(target, variant);
        Assigner::assign(pieces, max_align, float_registers)
    }

    fn results(&self, target: &Target, pieces: &[Piece], variant: Variant) -> Option<Assignment> {
        Some(Assigner::assign(pieces, 4, rules(target, variant).0)).filter(|assignment| assignment.stack_bytes == 0)
    }

    fn variable_argument_align(&self, target: &Target, natural: u64) -> u64 {
        natural.min(target.stack_align())
    }

    fn constraint(&self, code: &str) -> Option<Constraint> {
        asm::constraint(code)
    }

    fn named_register(&self, name: &str) -> Option<Constraint> {
        asm::named_register(name)
    }
}
