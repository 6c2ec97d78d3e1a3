//! Which value of the IR each variable has, where all paths agree on it.

use flint_ir::debug_info::{FieldName, dwarf};
use flint_ir::{self as ir, GlobalId, MdKind, Metadata, RecordKind};
use rustc_hash::FxHashMap;

use super::files::{self, Files};
use super::node::Node;
use crate::emit::Emitter;
use crate::lir;

/// Following variables costs their number for each block and instruction. Past this product, only those that stay in
/// one slot get a location, which keeps the time linear.
const BUDGET: usize = 20_000_000;

/// A variable of the source, in one inlined call or in the function itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    pub node: Metadata,
    pub inlined_at: Option<Metadata>,
}

/// What a record says of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Binding {
    pub value: ir::Value,
    /// If the value leads to the variable's address and is not the variable itself: the expression that goes there.
    pub to_address: Option<Metadata>,
}

/// For each variable, an entry of [`Source::bindings`] or nothing.
pub type State = Vec<Option<u32>>;

/// What the IR of a function says of its source.
pub struct Source<'a> {
    pub(super) ctx: &'a ir::Context,
    pub(super) body: &'a ir::Body,
    pub(super) files: &'a Files,
    pub(super) subprogram: Node<'a>,
    pub(super) variables: Vec<Instance>,
    /// The binding of each variable that is only ever declared, at one address.
    pub(super) declared: State,
    pub(super) bindings: Vec<Binding>,
    /// The variables that change just before an instruction.
    pub(super) changes: FxHashMap<ir::Inst, Vec<(usize, Option<u32>)>>,
    /// By binding: its place in `watched`, if its value has become a single one.
    pub(super) lowered: Vec<Option<usize>>,
    watched: Vec<lir::Value>,
}

/// The operators of an expression, if they only add numbers and follow pointers.
pub fn address_steps(expression: Node) -> Option<Vec<(gimli::DwOp, u64)>> {
    let mut steps = Vec::new();
    for (operator, arguments) in dwarf::split_expression(expression.fields())? {
        let operator = gimli::DwOp(operator.try_into().ok()?);
        if !matches!(operator, gimli::DW_OP_deref | gimli::DW_OP_plus_uconst) {
            return None;
        }
        steps.push((operator, arguments.first().map_or(0, |argument| argument.int())));
    }
    Some(steps)
}

impl<'a> Source<'a> {
    /// `None` if the function has no debug information.
    pub fn of(emitter: &'a Emitter, id: GlobalId) -> Option<Source<'a>> {
        let (files, ctx, global) = (emitter.files.as_ref()?, &emitter.module.ctx, &emitter.module.globals[id]);
        let subprogram = Node::new(ctx, global.attachment(MdKind::DBG)?)?;
        subprogram.child(FieldName::Unit).filter(|&unit| files::is_wanted(unit))?;
        let mut source = Source {
            ctx,
            body: global.function()?.body.as_deref()?,
            files,
            subprogram,
            variables: Vec::new(),
            declared: Vec::new(),
            bindings: Vec::new(),
            changes: FxHashMap::default(),
            lowered: Vec::new(),
            watched: Vec::new(),
        };
        source.read_records();
        Some(source)
    }

    fn read_records(&mut self) {
        let (mut variables, mut bindings) = (FxHashMap::default(), FxHashMap::default());
        for inst in self.body.all_insts() {
            for record in self.body.debug_records(inst).iter().filter(|record| record.kind != RecordKind::Label) {
                let Some(variable) = self.operand_node(record, 1) else { continue };
                let location = record.location.md().and_then(|location| Node::new(self.ctx, location));
                let inlined_at = location.and_then(|location| location.child(FieldName::InlinedAt)).map(|call| call.id);
                let binding = self.binding(record, variable).map(|binding| {
                    *bindings.entry(binding).or_insert_with(|| {
                        self.bindings.push(binding);
                        self.bindings.len() as u32 - 1
                    })
                });
                let declared = binding.filter(|_| record.kind == RecordKind::Declare);
                let index =
                    *variables.entry(Instance { node: variable.id, inlined_at }).or_insert_with_key(|&instance| {
                        self.variables.push(instance);
                        self.declared.push(declared);
                        self.variables.len() - 1
                    });
                if self.declared[index] != declared {
                    self.declared[index] = None;
                }
                self.changes.entry(inst).or_default().push((index, binding));
            }
        }
    }

    fn operand_node(&self, record: &ir::DebugRecord, place: usize) -> Option<Node<'a>> {
        match self.body.meta(record.operands[place]) {
            ir::MetaValue::Metadata(node) => Node::new(self.ctx, *node),
            _ => None,
        }
    }

    fn operand_value(&self, record: &ir::DebugRecord, place: usize) -> Option<ir::Value> {
        match *self.body.meta(record.operands[place]) {
            ir::MetaValue::Value(ir::Value::Inst(inst)) if self.body.block_of(inst).is_none() => None,
            ir::MetaValue::Value(value) => Some(value),
            _ => None,
        }
    }

    /// `None` if the record leaves the variable's value unknown.
    fn binding(&self, record: &ir::DebugRecord, variable: Node) -> Option<Binding> {
        let (value, expression) = (self.operand_value(record, 0)?, self.operand_node(record, 2)?);
        match record.kind {
            RecordKind::Declare => {
                address_steps(expression).map(|_| Binding { value, to_address: Some(expression.id) })
            }
            // While the variable has memory, a store that no record follows may change it.
            RecordKind::Assign
                if matches!(self.operand_value(record, 4), Some(ir::Value::Inst(_) | ir::Value::Arg(_))) =>
            {
                None
            }
            _ => {
                let ty = self.body.type_of(self.ctx, value);
                let is_scalar = self.ctx.is_sized(ty) && !self.ctx.is_aggregate(ty) && !self.ctx.is_vector(ty);
                let bits = if is_scalar { self.ctx.bits_of(ty) } else { 0 };
                let is_whole = matches!(bits, 8 | 16 | 32 | 64) && variable.variable_bits()? == bits;
                (is_whole && expression.fields().is_empty()).then_some(Binding { value, to_address: None })
            }
        }
    }

    /// Learns what each value of the IR has been lowered to.
    pub fn note_values<'v>(&mut self, parts: impl Fn(ir::Value) -> &'v [lir::Value]) {
        for binding in &self.bindings {
            let place = self.watched.len();
            if let &[only] = parts(binding.value) {
                self.watched.push(only);
            }
            self.lowered.push((self.watched.len() > place).then_some(place));
        }
    }

    /// The values whose registers matter.
    pub fn watched(&self) -> &[lir::Value] {
        &self.watched
    }

    pub(super) fn apply_changes(&self, inst: ir::Inst, state: &mut State) {
        for &(variable, binding) in self.changes.get(&inst).into_iter().flatten() {
            state[variable] = binding;
        }
    }

    /// The state in which each reachable block starts, unless following `points` through them would cost too much.
    pub(super) fn entry_states(&self, points: usize) -> Option<Vec<Option<State>>> {
        if self.variables.len() * (points + self.body.inst_count()) > BUDGET {
            return None;
        }
        let (cfg, mut states) = (ir::Cfg::new(self.body), vec![None; self.body.block_count()]);
        states[self.body.entry().index()] = Some(vec![None; self.variables.len()]);
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in cfg.reverse_postorder() {
                let mut state: State = states[block.index()].clone().expect("a predecessor has come before");
                for inst in self.body.insts(block) {
                    self.apply_changes(inst, &mut state);
                }
                for next in cfg.successors(block) {
                    for (known, arriving) in
                        states[next.index()].get_or_insert_with(|| state.clone()).iter_mut().zip(&state)
                    {
                        if known.is_some() && known != arriving {
                            (*known, has_changed) = (None, true);
                        }
                    }
                }
            }
        }
        Some(states)
    }
}
