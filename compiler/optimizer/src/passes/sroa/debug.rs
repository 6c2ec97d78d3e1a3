//! Hands the declaration of a variable on to the pieces of its slot, as fragments.

use std::ops::Range;

use flint_ir::debug_info::NodeKind;
use flint_ir::debug_info::dwarf::OP_FRAGMENT;
use flint_ir::{DebugRecord, Field, MetaValue, MetadataKind, Node, RecordKind};

use crate::ir::locations::declared_bits;
use crate::prelude::*;

/// For each `alloca` that was cut, its pieces and the bytes that they hold.
pub(super) type Splits = FxHashMap<Value, Vec<(Inst, Range<u64>)>>;

pub(super) fn redeclare(f: &mut Func, splits: &Splits) {
    if splits.is_empty() {
        return;
    }
    for inst in f.all_insts().collect::<Vec<_>>() {
        for record in f.body.take_debug_records(inst) {
            let pieces = match f.meta(record.operands[0]).values() {
                [slot] if record.kind == RecordKind::Declare => splits.get(slot),
                _ => None,
            };
            let Some((pieces, (whole, is_fragment))) = pieces.zip(declared_bits(f, &record)) else {
                f.body.add_debug_record(inst, record);
                continue;
            };
            for (alloca, bytes) in pieces {
                let [start, end] =
                    [bytes.start, bytes.end].map(|byte| whole.start.saturating_add(8 * byte).min(whole.end));
                if start < end {
                    let fragment = if is_fragment || (start..end) != whole { Some(start..end) } else { None };
                    declare(f, inst, record.clone(), *alloca, fragment);
                }
            }
        }
    }
}

fn declare(f: &mut Func, inst: Inst, mut record: DebugRecord, alloca: Inst, fragment: Option<Range<u64>>) {
    record.operands[0] = f.body.add_meta(MetaValue::Value(alloca.into()));
    if let Some(bits) = fragment {
        let fields = [OP_FRAGMENT, bits.start, bits.end - bits.start].map(Field::Int).into();
        let node = Node { kind: NodeKind::Expression, distinct: false, fields };
        let expression = f.module.ctx.intern_metadata(MetadataKind::Node(node));
        record.operands[2] = f.body.add_meta(MetaValue::Metadata(expression));
    }
    f.body.add_debug_record(inst, record);
}
