//! The loop that runs the common steps of one frame.

use flint_ir::BinaryOp;

use crate::code::{Code, Step, Three, Transfer};
use crate::memory::{Access, Memory};
use crate::shape::{mask, signed};

#[inline]
fn wrap(value: u64, bits: u8) -> u64 {
    value & u64::MAX >> (64 - bits)
}

#[inline]
fn to_f64(word: u64, bits: u8) -> f64 {
    if bits == 32 { f32::from_bits(word as u32).into() } else { f64::from_bits(word) }
}

/// Rounding an exact `double` result of `float` operands again gives the `float` result.
#[inline]
fn from_f64(value: f64, bits: u8) -> u64 {
    if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

/// `None` where the result is undefined.
fn divide(op: BinaryOp, a: u64, b: u64, bits: u8) -> Option<u64> {
    let (left, right) = (signed(a, bits.into()), signed(b, bits.into()));
    let overflows = right == -1 && a == 1 << (bits - 1);
    match op {
        BinaryOp::UDiv => a.checked_div(b),
        BinaryOp::URem => a.checked_rem(b),
        BinaryOp::SDiv => left.checked_div(right).filter(|_| !overflows).map(|quotient| quotient as u64),
        _ => left.checked_rem(right).filter(|_| !overflows).map(|remainder| remainder as u64),
    }
}

#[inline]
fn load<const N: usize>(memory: &Memory, r: &mut [u64], Transfer { value, address, offset }: Transfer) -> Access<()> {
    let (mut word, address) = ([0; 8], r[address as usize].wrapping_add(offset.into()));
    match memory.bytes(address, N as u64) {
        Ok(bytes) => word[..N].copy_from_slice(bytes),
        // String functions read the aligned word that holds the terminator, which no hardware can object to.
        Err(bad) => match memory.rest(address) {
            last @ [_, ..] if address.is_multiple_of(N as u64) && last.contains(&0) => {
                word[..last.len()].copy_from_slice(last)
            }
            _ => return Err(bad),
        },
    }
    r[value as usize] = u64::from_le_bytes(word);
    Ok(())
}

#[inline]
fn store<const N: usize>(memory: &mut Memory, r: &[u64], Transfer { value, address, offset }: Transfer) -> Access<()> {
    memory
        .bytes_mut(r[address as usize].wrapping_add(offset.into()), N as u64)?
        .copy_from_slice(&r[value as usize].to_le_bytes()[..N]);
    Ok(())
}

/// Runs from `next` to a step that needs more than registers and memory, and leaves `next` just past that step.
pub(crate) fn run(code: &Code, next: &mut usize, r: &mut [u64], memory: &mut Memory) -> Access<Step> {
    macro_rules! compute {
        ($operands:expr, |$a:ident, $b:ident, $bits:pat_param| $value:expr) => {{
            let Three { to, a, b, bits } = $operands;
            let ($a, $b, $bits) = (r[a as usize], r[b as usize], bits);
            r[to as usize] = wrap($value, bits);
        }};
    }
    loop {
        let step = code.steps[*next];
        *next += 1;
        match step {
            Step::Add(operands) => compute!(operands, |a, b, _| a.wrapping_add(b)),
            Step::Sub(operands) => compute!(operands, |a, b, _| a.wrapping_sub(b)),
            Step::Mul(operands) => compute!(operands, |a, b, _| a.wrapping_mul(b)),
            Step::And(operands) => compute!(operands, |a, b, _| a & b),
            Step::Or(operands) => compute!(operands, |a, b, _| a | b),
            Step::Xor(operands) => compute!(operands, |a, b, _| a ^ b),
            Step::Shl(operands) => compute!(operands, |a, b, _| a.wrapping_shl(b as u32)),
            Step::LShr(operands) => compute!(operands, |a, b, _| a.wrapping_shr(b as u32)),
            Step::AShr(operands) => {
                compute!(operands, |a, b, bits| signed(a, bits.into()).wrapping_shr(b as u32) as u64)
            }
            Step::Divide(op, operands) => compute!(operands, |a, b, bits| match divide(op, a, b, bits) {
                Some(result) => result,
                None => return Ok(step),
            }),
            Step::Compare(predicate, operands) => compute!(operands, |a, b, bits| {
                let flip = u64::from(predicate.is_signed()) << (bits - 1);
                predicate.holds_for((a ^ flip).cmp(&(b ^ flip))).into()
            }),
            Step::Float(op, operands) => compute!(operands, |a, b, bits| {
                let (a, b) = (to_f64(a, bits), to_f64(b, bits));
                let result = match op {
                    BinaryOp::FAdd => a + b,
                    BinaryOp::FSub => a - b,
                    BinaryOp::FMul => a * b,
                    BinaryOp::FDiv => a / b,
                    _ => a % b,
                };
                from_f64(result, bits)
            }),
            Step::FloatCompare(predicate, operands) => compute!(operands, |a, b, bits| predicate
                .holds_for(to_f64(a, bits).partial_cmp(&to_f64(b, bits)))
                .into()),
            Step::Set { to, low, high } => r[to as usize] = u64::from(high) << 32 | u64::from(low),
            Step::Copy { to, from } => r[to as usize] = r[from as usize],
            Step::Truncate { to, from, bits } => r[to as usize] = wrap(r[from as usize], bits),
            Step::SignExtend { to, from, from_bits, bits } => {
                r[to as usize] = wrap(signed(r[from as usize], from_bits.into()) as u64, bits)
            }
            Step::Convert { to, from, from_bits, bits, from_float, to_float } => {
                let value = r[from as usize];
                r[to as usize] = match (from_float, to_float) {
                    (true, true) => from_f64(to_f64(value, from_bits), bits),
                    (true, false) => wrap(to_f64(value, from_bits) as i64 as u64, bits),
                    _ if bits == 32 => (signed(value, from_bits.into()) as f32).to_bits().into(),
                    _ => (signed(value, from_bits.into()) as f64).to_bits(),
                };
            }
            Step::Select { to, condition, then, otherwise } => {
                r[to as usize] = r[if r[condition as usize] != 0 { then } else { otherwise } as usize]
            }
            Step::Offset { to, base, offset, bits } => {
                r[to as usize] = wrap(r[base as usize].wrapping_add_signed(offset.into()), bits)
            }
            Step::Index { to, base, index, scale, index_bits } => {
                r[to as usize] = r[base as usize]
                    .wrapping_add_signed(signed(r[index as usize], index_bits.into()).wrapping_mul(scale.into()));
            }
            Step::Load1(transfer) => load::<1>(memory, r, transfer)?,
            Step::Load2(transfer) => load::<2>(memory, r, transfer)?,
            Step::Load4(transfer) => load::<4>(memory, r, transfer)?,
            Step::Load8(transfer) => load::<8>(memory, r, transfer)?,
            Step::Store1(transfer) => store::<1>(memory, r, transfer)?,
            Step::Store2(transfer) => store::<2>(memory, r, transfer)?,
            Step::Store4(transfer) => store::<4>(memory, r, transfer)?,
            Step::Store8(transfer) => store::<8>(memory, r, transfer)?,
            Step::Load(Transfer { value, address, offset }, bits) => {
                let address = r[address as usize].wrapping_add(offset.into());
                let words = &mut r[value as usize..][..bits.div_ceil(64) as usize];
                memory.load(address, bits.div_ceil(8).into(), words)?;
                words.last_mut().into_iter().for_each(|top| *top &= mask((bits - 1) % 64 + 1));
            }
            Step::Store(Transfer { value, address, offset }, bits) => {
                memory.store(
                    r[address as usize].wrapping_add(offset.into()),
                    bits.div_ceil(8).into(),
                    &r[value as usize..],
                )?;
            }
            Step::Jump(target) => *next = target as usize,
            Step::Branch { condition, then, otherwise } => {
                *next = if r[condition as usize] != 0 { then } else { otherwise } as usize
            }
            Step::Switch(value, table) => {
                let table = &code.switches[table as usize];
                *next = table
                    .cases
                    .binary_search_by_key(&r[value as usize], |case| case.0)
                    .map_or(table.default, |at| table.cases[at].1) as usize;
            }
            Step::Alloca { .. } | Step::Call(_) | Step::Return { .. } | Step::Resume { .. } | Step::General(_) => {
                return Ok(step);
            }
        }
    }
}
