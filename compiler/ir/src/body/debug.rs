//! Metadata operands and debug records.
//!
//! Debug records are not instructions and their mentions of values are not uses, so a pass that knows nothing of
//! them makes the same code with and without them.

use super::{Body, Inst, Run, Value};
use crate::{Field, Metadata};

handle! {
    /// A [`MetaValue`] in a body.
    MetaOperand
}

/// What a `metadata` operand holds. An instruction in it that has since been erased stands for `poison`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MetaValue {
    /// A node or a string.
    Metadata(Metadata),
    /// A local value or a constant.
    Value(Value),
    /// `!DIArgList(...)`
    ArgList(Box<[Value]>),
}

impl MetaValue {
    /// The values that it mentions.
    pub fn values(&self) -> &[Value] {
        match self {
            MetaValue::Metadata(_) => &[],
            MetaValue::Value(value) => std::slice::from_ref(value),
            MetaValue::ArgList(values) => values,
        }
    }

    /// The values that it mentions, to change.
    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            MetaValue::Metadata(_) => &mut [],
            MetaValue::Value(value) => std::slice::from_mut(value),
            MetaValue::ArgList(values) => values,
        }
    }
}

keywords! {
    /// The kind of a debug record, by what follows `#dbg_`.
    RecordKind {
        Value = "value": 61, Declare = "declare": 62, Assign = "assign": 63, Label = "label": 65,
        DeclareValue = "declare_value": 66,
    }
}

impl RecordKind {
    /// How many operands come before the location.
    pub fn operand_count(self) -> usize {
        match self {
            RecordKind::Label => 1,
            RecordKind::Assign => 6,
            _ => 3,
        }
    }
}

/// `#dbg_value(...)` and its kin.
#[derive(Clone, Debug)]
pub struct DebugRecord {
    /// Which kind.
    pub kind: RecordKind,
    /// The label; or the value, variable and expression, and for `assign` the ID, address and its expression.
    pub operands: Vec<MetaOperand>,
    /// The source location.
    pub location: Field,
}

impl Body {
    /// Adds a metadata operand.
    pub fn add_meta(&mut self, value: MetaValue) -> MetaOperand {
        let operand = MetaOperand::new(self.meta_values.len());
        for &mentioned in value.values().iter().filter(|value| value.as_const().is_none()) {
            self.meta_mentions.entry(mentioned).or_default().push(operand);
        }
        self.meta_values.push(value);
        operand
    }

    /// What a metadata operand holds.
    pub fn meta(&self, operand: MetaOperand) -> &MetaValue {
        &self.meta_values[operand.index()]
    }

    /// The node or string that a value wraps.
    pub fn as_metadata(&self, value: Value) -> Option<Metadata> {
        let Value::Meta(operand) = value else { return None };
        if let &MetaValue::Metadata(metadata) = self.meta(operand) { Some(metadata) } else { None }
    }

    /// Whether anything has a `metadata` operand, as debug records do.
    pub fn has_meta_operands(&self) -> bool {
        !self.meta_values.is_empty()
    }

    /// Whether any instruction has debug records.
    pub fn has_debug_records(&self) -> bool {
        !self.records.is_empty()
    }

    /// The debug records just before an instruction.
    #[inline]
    pub fn debug_records(&self, inst: Inst) -> &[DebugRecord] {
        self.records.get(&inst.into()).map_or(&[], Run::as_slice)
    }

    /// Adds a debug record just before an instruction, after those that it has.
    pub fn add_debug_record(&mut self, inst: Inst, record: DebugRecord) {
        self.records.entry(inst.into()).or_default().push(record);
    }

    /// Removes the debug records just before an instruction.
    pub fn take_debug_records(&mut self, inst: Inst) -> Vec<DebugRecord> {
        self.records.remove(&inst.into()).map(Run::into_vec).unwrap_or_default()
    }

    /// Puts the records of `from` before those of `to`.
    #[inline]
    pub(super) fn move_records(&mut self, from: Value, to: Value) {
        if !self.records.is_empty()
            && let Some(moved) = self.records.remove(&from)
        {
            let later = self.records.entry(to).or_default();
            *later = moved.followed_by(std::mem::take(later));
        }
    }

    pub(super) fn redirect_mentions(&mut self, old: Value, new: Value) {
        if self.meta_mentions.is_empty() {
            return;
        }
        let Some(operands) = self.meta_mentions.remove(&old) else { return };
        for operand in &operands {
            let values = self.meta_values[operand.index()].values_mut();
            values.iter_mut().filter(|value| **value == old).for_each(|value| *value = new);
        }
        if new.as_const().is_none() {
            self.meta_mentions.entry(new).or_default().extend(operands);
        }
    }

    /// Replaces every reference to metadata.
    pub fn map_metadata(&mut self, mut map: impl FnMut(Metadata) -> Metadata) {
        for (_, node) in &mut self.attachments {
            *node = map(*node);
        }
        for value in &mut self.meta_values {
            if let MetaValue::Metadata(metadata) = value {
                *metadata = map(*metadata);
            }
        }
        for record in self.records.values_mut().flat_map(Run::as_mut_slice) {
            record.location = record.location.md().map(&mut map).into();
        }
    }
}
