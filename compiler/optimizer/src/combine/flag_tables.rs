//! A comparison of numbers that only two flags decide is logic on those flags.

use crate::prelude::*;
use crate::simplify::fold_constants;

const MAX_DEPTH: u32 = 3;

/// Adds the flags that a number is made from, unless it is made from anything else or from more than two.
fn find_flags(f: &Func, value: Value, flags: &mut List<Value>, depth: u32) -> Option<()> {
    let flag = match f.shape(value) {
        _ if value.as_const().is_some() => return f.int(value).map(|_| ()),
        Shape::Cast(ZExt | SExt, flag) if f.width(flag) == 1 => flag,
        Shape::Select(flag, a, b)
            if f.int(a).is_some() && f.int(b).is_some() && f.is_vector(flag) == f.is_vector(a) =>
        {
            flag
        }
        Shape::Binary(Add | Sub | And | Or | Xor, a, b) if depth > 0 => {
            find_flags(f, a, flags, depth - 1)?;
            return find_flags(f, b, flags, depth - 1);
        }
        _ => return None,
    };
    if !flags.contains(&flag) {
        flags.push(flag);
    }
    (flags.len() <= 2).then_some(())
}

/// The constant that an expression is when the first flag and any other have these truths.
fn evaluate(f: &mut Func, value: Value, first: Value, truths: [bool; 2]) -> Option<Value> {
    let Some(inst) = value.as_inst() else { return Some(value) };
    let mut operands = f.operand_list(inst);
    for operand in &mut operands {
        *operand = match f.width(*operand) {
            1 => f.constant_like(*operand, truths[usize::from(*operand != first)]),
            _ => evaluate(f, *operand, first, truths)?,
        };
    }
    fold_constants(f, f[inst].op, Flags::empty(), f[inst].ty, &operands)
}

pub(super) fn compare(f: &mut Func, inst: Inst) -> Option<Value> {
    let (left, right, mut flags) = (f.operand(inst, 0), f.operand(inst, 1), List::new());
    find_flags(f, left, &mut flags, MAX_DEPTH)?;
    find_flags(f, right, &mut flags, MAX_DEPTH)?;
    let [a, b] = flags[..] else { return None };
    let mut table = [false; 4];
    for (row, outcome) in table.iter_mut().enumerate() {
        let result = evaluate(f, inst.into(), a, [row & 2 != 0, row & 1 != 0])?;
        *outcome = f.int(result)?.is_one();
    }
    let literal = |f: &mut Func, flag: Value, truth: bool| if truth { flag } else { f.not(flag) };
    let count = table.iter().filter(|&&outcome| outcome).count();
    Some(match count {
        0 | 4 => f.constant_like(inst, table[0]),
        2 if table[0] == table[1] => literal(f, a, table[2]),
        2 if table[0] == table[2] => literal(f, b, table[1]),
        2 => {
            let differ = f.binary(Xor, a, b);
            literal(f, differ, table[1])
        }
        _ => {
            // One row differs from the others.
            let row = table.iter().position(|&outcome| outcome == (count == 1))?;
            let [a, b] = [(a, 2), (b, 1)].map(|(flag, bit)| literal(f, flag, (row & bit != 0) == (count == 1)));
            f.binary(if count == 1 { And } else { Or }, a, b)
        }
    })
}
