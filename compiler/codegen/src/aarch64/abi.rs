//! AAPCS64, and Darwin's variant of it.

use flint_ir::CallConv;

use super::inst::LR;
use super::{AArch64, asm};
use crate::facts::{ListRecord, SaveArea};
use crate::lir::Ty;
use crate::machine::{Assignment, Constraint, Convention, Location, Piece, PieceKind, Variant};
use crate::mir::{Reg, RegSet};
use crate::target::Target;

const INT_ARGUMENTS: [Reg; 8] = [Reg(0), Reg(1), Reg(2), Reg(3), Reg(4), Reg(5), Reg(6), Reg(7)];
const FLOAT_ARGUMENTS: [Reg; 8] = Reg::first_floats();
/// With nothing to preserve, the registers that C's functions keep come first.
#[rustfmt::skip]
const UNPRESERVED_ARGUMENTS: [Reg; 23] = [
    Reg(20), Reg(21), Reg(22), Reg(23), Reg(24), Reg(25), Reg(26), Reg(27), Reg(28), Reg(0), Reg(1), Reg(2), Reg(3),
    Reg(4), Reg(5), Reg(6), Reg(7), Reg(10), Reg(11), Reg(12), Reg(13), Reg(14), Reg(9),
];
const RESULT_ADDRESS: Reg = Reg(8);
const STATIC_CHAIN: Reg = Reg(15);

/// `x19` to `x28`, and the lower halves of `v8` to `v15`.
pub const PRESERVED: RegSet = RegSet(0x1ff8_0000 | RegSet::floats(0xff00).0);
pub const CLOBBERED: RegSet = RegSet(0x7_ffff | RegSet::of(&[LR]).0 | RegSet::floats(0xffff_00ff).0);
/// See [`Atomics::pair_swap`](crate::facts::Atomics::pair_swap).
pub const PAIR_SWAP: ([Reg; 5], [Reg; 2]) = ([Reg(0), Reg(1), Reg(2), Reg(3), Reg(4)], [Reg(8), Reg(9)]);

/// Each counter is a negative offset from the end of its area.
pub const LIST: ListRecord = ListRecord {
    bytes: 32,
    stack_field: 0,
    ints: SaveArea { registers: &INT_ARGUMENTS, ty: Ty::I64, pointer_field: 8, counter_field: 24, origin: -64 },
    floats: SaveArea { registers: &FLOAT_ARGUMENTS, ty: Ty::V128, pointer_field: 16, counter_field: 28, origin: -128 },
    is_strictly_ordered: true,
};

/// Places pieces of one type that go all in registers or all on the stack.
fn place_together(done: &mut Assignment, pieces: &[Piece], align: u64, ints: &[Reg], is_darwin: bool) {
    let (first, count) = (pieces[0], pieces.len() as u32);
    let is_on_stack = is_darwin && first.is_variable;
    let (used, registers) = match first.ty.is_int() {
        true => (&mut done.ints_used, ints),
        false => (&mut done.floats_used, &FLOAT_ARGUMENTS[..]),
    };
    let start = if first.ty.is_int() && align == 16 && !is_darwin { used.next_multiple_of(2) } else { *used };
    if !is_on_stack && start + count <= registers.len() as u32 {
        *used = start + count;
        return done.locations.extend((start..start + count).map(|number| Location::Reg(registers[number as usize])));
    }
    *used = registers.len() as u32;
    let is_packed = is_darwin && !first.is_variable;
    let (size, least_align) = (u64::from(first.bytes), if is_packed { 1 } else { 8 });
    let stack = done.reserve(size * u64::from(count), align.max(least_align));
    let location = if size < 4 && (is_packed || count > 1) { Location::Packed } else { Location::Stack };
    done.locations.extend((0..u64::from(count)).map(|index| location(stack + size * index)));
    done.stack_bytes = done.stack_bytes.next_multiple_of(least_align);
}

/// What a convention other than C's preserves.
fn preserved(convention: CallConv) -> Option<RegSet> {
    match convention.name()? {
        // Also `x9` to `x15`.
        "preserve_mostcc" => Some(PRESERVED.with(RegSet(0xfe00))),
        "preserve_nonecc" => Some(RegSet::default()),
        _ => None,
    }
}

impl Convention for AArch64 {
    fn has_convention(&self, convention: CallConv) -> bool {
        preserved(convention).is_some()
    }

    fn arguments(&self, target: &Target, mut pieces: &[Piece], variant: Variant) -> Assignment {
        let preserved = if variant.convention == CallConv::C { None } else { preserved(variant.convention) };
        let preserves_none = preserved == Some(RegSet::default()) && !variant.variadic;
        let ints: &[Reg] = if preserves_none { &UNPRESERVED_ARGUMENTS } else { &INT_ARGUMENTS };
        let mut done = Assignment { preserved, ..Assignment::default() };
        while let Some(first) = pieces.first() {
            let (count, align) = match first.kind {
                PieceKind::Group { count, align, .. } if first.ty != Ty::I32 => (count as usize, align.into()),
                _ => (1, first.bytes.into()),
            };
            match first.kind {
                PieceKind::Nest => done.locations.push(Location::Reg(STATIC_CHAIN)),
                PieceKind::ResultAddress => done.locations.push(Location::Reg(RESULT_ADDRESS)),
                PieceKind::ByVal { size, align } => done.copy_to_stack(size.next_multiple_of(8), align.max(8)),
                _ => place_together(&mut done, &pieces[..count], align, ints, target.is_darwin()),
            }
            pieces = &pieces[count..];
        }
        done.stack_bytes = done.stack_bytes.next_multiple_of(8);
        done
    }

    fn results(&self, target: &Target, pieces: &[Piece], _: Variant) -> Option<Assignment> {
        Some(self.arguments(target, pieces, Variant::default())).filter(|assignment| assignment.stack_bytes == 0)
    }

    fn constraint(&self, code: &str) -> Option<Constraint> {
        asm::constraint(code)
    }

    fn named_register(&self, name: &str) -> Option<Constraint> {
        asm::named_register(name)
    }
}
