//! Keeps debug records true where a loop pass removes or copies the values that they name.

use flint_ir::debug_info::NodeKind;
use flint_ir::{DebugRecord, Field, MetaValue, MetadataKind, Node, RecordKind};

use crate::prelude::*;

/// How many instructions after a value are searched for its records.
const MAX_DISTANCE: usize = 32;
const DW_OP_STACK_VALUE: u64 = 0x9f;
const DW_OP_LLVM_ARG: u64 = 0x1005;

/// The DWARF operation that does what an instruction does to two values.
fn operation(f: &Func, inst: Inst) -> Option<u64> {
    match f[inst].op {
        _ if f.operands(inst).len() != 2 || f.is_vector(inst) || f.width(f.operand(inst, 1)) > 64 => None,
        Op::Binary(Add) | Op::Gep(Type::I8) => Some(0x22),
        Op::Binary(Sub) => Some(0x1c),
        Op::Binary(Mul) => Some(0x1e),
        Op::Binary(And) => Some(0x1a),
        Op::Binary(Or) => Some(0x21),
        Op::Binary(Xor) => Some(0x27),
        Op::ICmp(Uge | Sge) => Some(0x2a),
        Op::ICmp(Ugt | Sgt) => Some(0x2b),
        Op::ICmp(Ule | Sle) => Some(0x2c),
        Op::ICmp(Ult | Slt) => Some(0x2d),
        _ => None,
    }
}

fn edit(f: &mut Func, inst: Inst, mut change: impl FnMut(&mut Func, &mut DebugRecord)) {
    for mut record in f.body.take_debug_records(inst) {
        change(f, &mut record);
        f.body.add_debug_record(inst, record);
    }
}

/// Has the records of an instruction that is about to go compute it from its operands.
pub(super) fn salvage(f: &mut Func, inst: Inst) {
    let Some(code) = operation(f, inst).filter(|_| f.has_debug_records()) else { return };
    let later: Vec<Inst> =
        std::iter::successors(f.next_inst(inst), |&inst| f.next_inst(inst)).take(MAX_DISTANCE).collect();
    for holder in later {
        edit(f, holder, |f, record| {
            let is_plain = |f: &Func| {
                f.as_metadata(Value::Meta(record.operands[2])).is_some_and(|old| f.ctx().md_fields(old).is_empty())
            };
            if record.kind == RecordKind::Value
                && *f.meta(record.operands[0]) == MetaValue::Value(inst.into())
                && is_plain(f)
            {
                let fields = [DW_OP_LLVM_ARG, 0, DW_OP_LLVM_ARG, 1, code, DW_OP_STACK_VALUE].map(Field::Int).into();
                let expression = f.module.ctx.intern_metadata(MetadataKind::Node(Node {
                    kind: NodeKind::Expression,
                    distinct: false,
                    fields,
                }));
                record.operands[0] = f.body.add_meta(MetaValue::ArgList(f.operands(inst).into()));
                record.operands[2] = f.body.add_meta(MetaValue::Metadata(expression));
            }
        });
    }
}

fn remap(f: &mut Func, record: &mut DebugRecord, map: &dyn Fn(&mut Func, Value) -> Value) {
    let mut mention = f.meta(record.operands[0]).clone();
    for value in mention.values_mut() {
        *value = map(f, *value);
    }
    if mention != *f.meta(record.operands[0]) {
        record.operands[0] = f.body.add_meta(mention);
    }
}

/// Changes the values that the records of a block name.
pub(super) fn remap_block(f: &mut Func, block: Block, map: &dyn Fn(&mut Func, Value) -> Value) {
    for inst in f.insts(block).filter(|&inst| !f.debug_records(inst).is_empty()).collect::<Vec<_>>() {
        edit(f, inst, |f, record| remap(f, record, map));
    }
}

/// The records of a block that give a variable a value.
pub(super) fn of_block(f: &Func, block: Block) -> Vec<DebugRecord> {
    f.insts(block)
        .flat_map(|inst| f.debug_records(inst))
        .filter(|record| record.kind == RecordKind::Value)
        .cloned()
        .collect()
}

/// Puts a copy of a record before an instruction, with other values.
pub(super) fn add_copy(f: &mut Func, record: &DebugRecord, place: Inst, map: &dyn Fn(&mut Func, Value) -> Value) {
    let mut copy = record.clone();
    remap(f, &mut copy, map);
    f.body.add_debug_record(place, copy);
}

/// Says at an exit that the variables which a deleted loop set have no known value.
pub(super) fn end_variables(f: &mut Func, blocks: &[Block], exit: Block) {
    let Some(place) = f.insertion_point(exit).filter(|_| f.has_debug_records()) else { return };
    let (later, mut seen) = (f.body.take_debug_records(place), FxHashSet::default());
    for record in blocks.iter().flat_map(|&block| of_block(f, block)).collect::<Vec<_>>() {
        if seen.insert([1, 2].map(|at| f.as_metadata(Value::Meta(record.operands[at])))) {
            let is_lost = |f: &Func, value| f.home(value).is_none_or(|home| blocks.contains(&home));
            add_copy(f, &record, place, &|f, value| if is_lost(f, value) { f.poison(f.ty(value)) } else { value });
        }
    }
    for record in later {
        f.body.add_debug_record(place, record);
    }
}
