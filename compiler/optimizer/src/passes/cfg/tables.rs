//! Turns a switch that only picks constants into arithmetic, or into a load from a table.

use flint_ir::{GlobalKind, Linkage, UnnamedAddr};

use crate::ir::calls::attributes_of;
use crate::prelude::*;

const TABLES: Stat = Stat("simplifycfg", "Number of switch instructions turned into lookup tables");
const MIN_CASES: usize = 3;
/// The least share of a table, in percent, that cases fill.
const MIN_DENSITY: u64 = 40;
const MAX_PHIS: usize = 8;

/// The block that a target of a switch leads to without doing anything, and the block that it is entered from.
fn landing(f: &Func, switch: Block, target: Block) -> (Block, Block) {
    match f.jump_target(target) {
        Some(join) if f.first_inst(target) == Some(f.end(target)) => (join, target),
        _ => (target, switch),
    }
}

/// The constants that the phis of `join` take when the switch goes to `target`.
fn row(f: &Func, switch: Block, target: Block, join: Block) -> Option<List<Constant>> {
    let (reached, from) = if target == join { (join, switch) } else { landing(f, switch, target) };
    if reached != join {
        return None;
    }
    f.phis(join).map(|phi| f.incoming_from(phi, from)?.as_const().filter(|&value| fits_a_table(f, value))).collect()
}

fn fits_a_table(f: &Func, value: Constant) -> bool {
    let ty = f.ctx().constant_type(value);
    let is_fixed_address = |id: GlobalId| {
        let global = &f.module.globals[id];
        global.thread_local.is_none() && global.dll_storage.is_none() && !matches!(global.kind, GlobalKind::IFunc(_))
    };
    let is_scalar = f.ctx().is_ptr(ty)
        || [Type::FLOAT, Type::DOUBLE].contains(&ty)
        || f.ctx().int_width(ty).is_some_and(|width| width <= 64);
    is_scalar && (f.is_immediate(value.into()) || f.ctx().as_global(value).is_some_and(is_fixed_address))
}

pub(super) fn from_switch(f: &mut Func, block: Block) -> Option<()> {
    let switch = f.end(block);
    let (value, default) = (f.operand(switch, 0), f.operand(switch, 1).as_block()?);
    let is_barred = f.ctx().attr_string(attributes_of(f.module, f.id).function, "no-jump-tables") == Some(b"true");
    let join = landing(f, block, f.cases(switch).nth(MIN_CASES - 1)?.1).0;
    if is_barred
        || f.width(value) > 64
        || join == block
        || !(1..=MAX_PHIS).contains(&f.phis(join).take(MAX_PHIS + 1).count())
    {
        return None;
    }
    let mut cases = Vec::new();
    for (case, target) in f.cases(switch) {
        cases.push((f.int(case.into())?.to_i64()?, row(f, block, target, join)?));
    }
    let (low, high) = (cases.iter().map(|case| case.0).min()?, cases.iter().map(|case| case.0).max()?);
    let size = high.abs_diff(low).checked_add(1).filter(|&size| size <= cases.len() as u64 * 100 / MIN_DENSITY)?;
    let is_never_default = f.first_inst(default).is_some_and(|first| f[first].op == Op::Unreachable);
    let filler = match row(f, block, default, join) {
        Some(row) => row,
        None if is_never_default || size == cases.len() as u64 => cases[0].1.clone(),
        None => return None,
    };
    let mut rows = vec![&filler; size as usize];
    for (case, row) in &cases {
        rows[case.abs_diff(low) as usize] = row;
    }

    let index = f.before(switch).simplified(Sub, value, low);
    if index != value {
        f.named(index, "switch.tableidx");
    }
    let lookup = f.new_block("switch.lookup", f.next_block(block));
    let covers_all = f.width(value) < 64 && size >> f.width(value) > 0;
    if is_never_default || covers_all {
        f.jump(lookup);
    } else {
        let is_inside = f.icmp(Ult, index, size as i64);
        f.emit(Op::Br, Type::VOID, &[is_inside, lookup.into(), default.into()]);
        f.copy_edge(block, block, default);
    }
    let jump = f.at_end(lookup).jump(join);
    f.copy_metadata(jump, switch, &[MdKind::DBG]);
    for (column, phi) in f.phi_list(join).into_iter().enumerate() {
        let entries: Vec<Constant> = rows.iter().map(|row| row[column]).collect();
        let result = look_up(f.before(jump), &entries, index);
        f.body.push_operands(phi, &[result, lookup.into()]);
    }
    for target in f.targets(switch).collect::<Vec<_>>() {
        f.forget_edge(block, target);
    }
    f.body.erase(switch);
    f.count(TABLES);
    Some(())
}

/// The entry at an index that is in range, computed at the cursor.
fn look_up(f: &mut Func, entries: &[Constant], index: Value) -> Value {
    if entries.iter().all(|&entry| entry == entries[0]) {
        return entries[0].into();
    }
    let ty = f.ctx().constant_type(entries[0]);
    if let Some(numbers) = entries.iter().map(|&entry| f.int(entry.into())).collect::<Option<Vec<Int>>>() {
        let (step, width) = (numbers[1].sub(&numbers[0]), numbers[0].width());
        if numbers.windows(2).all(|pair| pair[1].sub(&pair[0]) == step) {
            let last = Int::new(width, numbers.len() as u64 - 1);
            let fits = last.to_i64() == Some(numbers.len() as i64 - 1) && !step.mul_overflows(&last, true);
            let is_monotonic = numbers.windows(2).all(|pair| !pair[0].add_overflows(&step, true));
            let flags = if fits && is_monotonic { Flags::NSW } else { Flags::empty() };
            let mut value = f.resize(ZExt, index, ty);
            if value != index {
                f.named(value, "switch.idx.cast");
            }
            if !step.is_one() {
                value = f.flagged(Mul, flags, value, step);
                f.named(value, "switch.idx.mult");
            }
            if !numbers[0].is_zero() {
                value = f.flagged(Add, flags, value, numbers[0].clone());
                f.named(value, "switch.offset");
            }
            return value;
        }
        let bits = numbers.len() as u64 * u64::from(width);
        if bits <= 64 && f.ctx().layout().native_widths.iter().any(|&native| bits <= native.into()) {
            let packed = numbers.iter().rev().fold(0, |packed, number| packed << width | number.low_u64());
            let map = f.module.ctx.int_type(bits as u32);
            let resized = f.resize(ZExt, index, map);
            if resized != index {
                f.named(resized, "switch.cast");
            }
            let position = f.flagged(Mul, Flags::NUW | Flags::NSW, resized, i64::from(width));
            f.named(position, "switch.shiftamt");
            let shifted = f.reversed(LShr, packed as i64, position);
            f.named(shifted, "switch.downshift");
            let entry = f.cast(Trunc, shifted, ty);
            return f.named(entry, "switch.masked");
        }
    }
    let (array, align) = (f.module.ctx.array_type(ty, entries.len() as u64), f.ctx().align_of(ty));
    let initializer = Some(f.module.ctx.aggregate(array, entries));
    let variable = GlobalKind::Variable(flint_ir::Variable { initializer, constant: true, ..Default::default() });
    let name = [b"switch.table.", f.module.globals[f.id].name()].concat();
    let table = f.module.add_global(&name, array, f.ctx().layout().globals_space, variable);
    let table = &mut f.module.globals[table];
    (table.linkage, table.unnamed_addr, table.align) = (Linkage::Private, Some(UnnamedAddr::Global), Some(align));
    let table = Value::Const(table.address);
    let pointer = f.ty(table);
    let index_type = f.module.ctx.index_type(pointer);
    let is_non_negative = f.width(index) > 32 || entries.len() <= 1 << (f.width(index) - 1);
    let (wide, zero) = (f.resize(ZExt, index, index_type), f.zero(index_type));
    if let Some(extension) = wide.as_inst().filter(|_| is_non_negative && f.width(wide) > f.width(index)) {
        f.body[extension].flags = Flags::NNEG;
    }
    let address = f.compute(Op::Gep(array), Flags::INBOUNDS, pointer, &[table, zero, wide]);
    f.named(address, "switch.gep");
    let load = f.load(ty, address, Access::plain(align));
    f.named(load, "switch.load")
}
