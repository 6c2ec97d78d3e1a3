//! The metadata attached to instructions.

use flint_ir::debug_info::NodeKind;
use flint_ir::{Field, FloatKind, Inst, Int, MdKind, Metadata, Op, Type};

use crate::report::Subject;
use crate::{Checked, Verifier};

/// Whether two half-open ranges, which may wrap, share a value.
fn overlap(a: (&Int, &Int), b: (&Int, &Int)) -> bool {
    let contains = |(low, high): (&Int, &Int), value: &Int| value.sub(low).ucmp(&high.sub(low)).is_lt();
    contains(a, b.0) || contains(b, a.0)
}

impl Verifier<'_> {
    pub(crate) fn attachments(&mut self, inst: Inst) -> Checked {
        for &(kind, node) in self.body.attachments(inst) {
            check!(self, self.ctx.md_node(node).is_some(), "attachment must be a metadata node", inst);
            if self.attachment(inst, kind, node).is_ok() {
                self.metadata(node);
            } else if kind == MdKind::TBAA {
                self.report.broken_type_tags = true;
            }
        }
        Ok(())
    }

    fn attachment(&mut self, inst: Inst, kind: MdKind, node: Metadata) -> Checked {
        let (ctx, op, ty) = (self.ctx, self.body[inst].op, self.body[inst].ty);
        let (fields, is_load, is_call) = (ctx.md_fields(node), matches!(op, Op::Load(_)), op.call().is_some());
        let only_i64 =
            || ctx.md_operand(node, 0).and_then(|operand| ctx.md_as_int(operand)).filter(|int| int.width() == 64);
        match kind {
            MdKind::TBAA => self.type_tag(inst, node)?,
            MdKind::FPMATH => {
                check!(
                    self,
                    ctx.is_float(ctx.scalar_type(ty)) || ctx.takes_fast_math(ty),
                    "fpmath requires a floating point result!",
                    inst
                );
                check!(self, fields.len() == 1, "fpmath takes one operand!", inst);
                let accuracy = fields[0].md().and_then(|operand| ctx.as_float(ctx.md_as_constant(operand)?));
                let accuracy = require!(self, accuracy, "invalid fpmath accuracy!", inst);
                check!(self, accuracy.kind() == FloatKind::Float, "fpmath accuracy must have float type", inst);
                check!(
                    self,
                    accuracy.to_f64() > 0.0 && !accuracy.is_infinite(),
                    "fpmath accuracy not a positive number!",
                    inst
                );
            }
            MdKind::RANGE => {
                check!(self, is_load || is_call, "Ranges are only for loads, calls and invokes!", inst);
                self.ranges(inst.into(), node, ctx.int_width(ctx.scalar_type(ty)), kind)?;
            }
            MdKind::NOALIAS_ADDRSPACE => {
                check!(
                    self,
                    op.access().is_some() || is_call,
                    "noalias.addrspace are only for memory operations!",
                    inst
                );
                self.ranges(inst.into(), node, Some(32), kind)?;
            }
            MdKind::INVARIANT_GROUP => check!(
                self,
                is_load || matches!(op, Op::Store(_)),
                "invariant.group metadata is only for loads and stores",
                inst
            ),
            MdKind::NONNULL => {
                check!(self, ctx.is_ptr(ty), "nonnull applies only to pointer types", inst);
                check!(
                    self,
                    is_load,
                    "nonnull applies only to load instructions, use attributes for calls or invokes",
                    inst
                );
                check!(self, fields.is_empty(), "nonnull metadata must be empty", inst);
            }
            MdKind::DEREFERENCEABLE | MdKind::DEREFERENCEABLE_OR_NULL => {
                check!(
                    self,
                    ctx.is_ptr(ty),
                    "dereferenceable, dereferenceable_or_null apply only to pointer types",
                    inst
                );
                let placed = is_load || op == Op::Cast(flint_ir::CastOp::IntToPtr);
                check!(
                    self,
                    placed,
                    "dereferenceable, dereferenceable_or_null apply only to load and inttoptr instructions, use attributes for calls or invokes",
                    inst
                );
                check!(self, fields.len() == 1, "dereferenceable, dereferenceable_or_null take one operand!", inst);
                check!(
                    self,
                    only_i64().is_some(),
                    "dereferenceable, dereferenceable_or_null metadata value must be an i64!",
                    inst
                );
            }
            MdKind::ALIGN => {
                check!(self, ctx.is_ptr(ty), "align applies only to pointer types", inst);
                check!(
                    self,
                    is_load,
                    "align applies only to load instructions, use attributes for calls or invokes",
                    inst
                );
                check!(self, fields.len() == 1, "align takes one operand!", inst);
                let bytes = require!(self, only_i64(), "align metadata value must be an i64!", inst).low_u64();
                check!(self, bytes.is_power_of_two(), "align metadata value must be a power of 2!", inst);
                check!(
                    self,
                    bytes <= flint_ir::Align::MAX.bytes(),
                    "alignment is larger that implementation defined limit",
                    inst
                );
            }
            MdKind::NOALIAS | MdKind::ALIAS_SCOPE => self.scope_list(node)?,
            MdKind::ACCESS_GROUP => {
                let is_group =
                    |group: Metadata| ctx.md_node(group).is_some_and(|group| group.distinct && group.fields.is_empty());
                for field in fields {
                    let member = require!(
                        self,
                        field.md().filter(|&member| ctx.md_node(member).is_some()),
                        "Access scope list must consist of MDNodes",
                        node
                    );
                    check!(self, is_group(member), "Access scope list contains invalid access scope", node);
                }
            }
            MdKind::PROF => self.profile(inst, node)?,
            MdKind::MEMPROF => self.memory_profile(inst, node)?,
            MdKind::CALLSITE => {
                check!(self, is_call, "!callsite metadata should only exist on calls", inst);
                self.call_stack(node)?;
            }
            MdKind::CALLEE_TYPE => check!(self, is_call, "!callee_type metadata should only exist on calls", inst),
            MdKind::MMRA => {
                check!(
                    self,
                    op.access().is_some() || is_call || matches!(op, Op::Fence(..)),
                    "!mmra metadata attached to unexpected instruction kind",
                    inst,
                    node
                );
            }
            MdKind::ANNOTATION => {
                check!(self, ctx.md_node_kind(node) == Some(NodeKind::Tuple), "annotation must be a tuple");
                check!(self, !fields.is_empty(), "annotation must have at least one operand");
                let is_string = |field: &Field| field.md().and_then(|text| ctx.md_as_string(text)).is_some();
                let is_strings = |field: &Field| {
                    field.md().and_then(|list| ctx.md_node(list)).is_some_and(|list| list.fields.iter().all(is_string))
                };
                check!(
                    self,
                    fields.iter().all(|field| is_string(field) || is_strings(field)),
                    "operands must be a string or a tuple of strings"
                );
            }
            _ => {}
        }
        Ok(())
    }

    /// A list of ranges of integers that are `width` bits wide.
    pub(crate) fn ranges(&mut self, owner: Subject, node: Metadata, width: Option<u32>, kind: MdKind) -> Checked {
        let (ctx, fields) = (self.ctx, self.ctx.md_fields(node));
        check!(self, fields.len() % 2 == 0, "Unfinished range!", node);
        check!(self, !fields.is_empty(), "It should have at least one range!", node);
        let mut ranges: Vec<(&Int, &Int)> = Vec::new();
        for pair in fields.chunks(2) {
            let low =
                require!(self, pair[0].md().and_then(|low| ctx.md_as_int(low)), "The lower limit must be an integer!");
            let high = require!(
                self,
                pair[1].md().and_then(|high| ctx.md_as_int(high)),
                "The upper limit must be an integer!"
            );
            check!(self, low.width() == high.width(), "Range pair types must match!", owner);
            check!(
                self,
                kind != MdKind::NOALIAS_ADDRSPACE || Some(low.width()) == width,
                "noalias.addrspace type must be i32!",
                owner
            );
            check!(self, Some(low.width()) == width, "Range types must match instruction type!", owner);
            check!(
                self,
                low != high || low.is_zero() || low.is_all_ones(),
                "The upper and lower limits cannot be the same value",
                owner
            );
            check!(
                self,
                low != high || kind == MdKind::ABSOLUTE_SYMBOL && low.is_all_ones(),
                "Range must not be empty!",
                node
            );
            check!(
                self,
                ranges.last().is_none_or(|&last| overlap(last, (low, high)) || low.scmp(last.0).is_gt()),
                "Intervals are not in order",
                node
            );
            let is_last = 2 * ranges.len() + 2 == fields.len();
            for &other in ranges.last().into_iter().chain(ranges.first().filter(|_| is_last)) {
                check!(self, !overlap(other, (low, high)), "Intervals are overlapping", node);
                check!(self, other.1 != low && other.0 != high, "Intervals are contiguous", node);
            }
            ranges.push((low, high));
        }
        Ok(())
    }

    pub(crate) fn scope_list(&mut self, list: Metadata) -> Checked {
        let ctx = self.ctx;
        let node_at = |field: Field| field.md().filter(|&node| ctx.md_node(node).is_some());
        let is_string = |field: Field| field.md().and_then(|text| ctx.md_as_string(text)).is_some();
        for &field in ctx.md_fields(list) {
            let scope = require!(self, node_at(field), "scope list must consist of MDNodes", list);
            let fields = ctx.md_fields(scope);
            check!(self, matches!(fields.len(), 2 | 3), "scope must have two or three operands", scope);
            check!(
                self,
                fields[0] == Field::Md(scope) || is_string(fields[0]),
                "first scope operand must be self-referential or string",
                scope
            );
            check!(
                self,
                fields.get(2).is_none_or(|&name| is_string(name)),
                "third scope operand must be string (if used)",
                scope
            );
            let domain = require!(self, node_at(fields[1]), "second scope operand must be MDNode", scope);
            let fields = ctx.md_fields(domain);
            check!(self, matches!(fields.len(), 1 | 2), "domain must have one or two operands", domain);
            check!(
                self,
                fields[0] == Field::Md(domain) || is_string(fields[0]),
                "first domain operand must be self-referential or string",
                domain
            );
            check!(
                self,
                fields.get(1).is_none_or(|&name| is_string(name)),
                "second domain operand must be string (if used)",
                domain
            );
        }
        Ok(())
    }

    fn profile(&mut self, inst: Inst, node: Metadata) -> Checked {
        let (ctx, op) = (self.ctx, self.body[inst].op);
        let fields = ctx.md_fields(node);
        check!(self, !fields.is_empty(), "!prof annotations should have at least 1 operand", node);
        let first = require!(self, fields[0].md(), "first operand should not be null", node);
        let name = require!(self, ctx.md_as_string(first), "expected string with name of the !prof annotation", node);
        check!(self, fields.len() >= 2, "!prof annotations should have no less than 2 operands", node);
        if name == b"VP" {
            return self.value_profile(inst, node);
        } else if name != b"branch_weights" {
            return Ok(());
        }
        let weights = &fields[1 + usize::from(fields[1].md().and_then(|origin| ctx.md_as_string(origin)).is_some())..];
        match op {
            Op::Invoke(_) => {
                check!(self, matches!(weights.len(), 1 | 2), "Wrong number of InvokeInst branch_weights operands", node)
            }
            Op::Br | Op::Switch | Op::IndirectBr | Op::CallBr(_) => {
                check!(self, weights.len() == self.body.targets(inst).count(), "Wrong number of operands", node)
            }
            Op::Call(_) | Op::Select => {
                check!(self, weights.len() == 1 + usize::from(op == Op::Select), "Wrong number of operands", node)
            }
            _ => check!(self, false, "!prof branch_weights are not allowed for this instruction", node),
        }
        for weight in weights {
            let weight = require!(self, weight.md(), "second operand should not be null", node);
            check!(self, ctx.md_as_int(weight).is_some(), "!prof brunch_weights operand is not a const int");
        }
        Ok(())
    }

    /// `!{"VP", kind, total, value, count, ...}`
    fn value_profile(&mut self, inst: Inst, node: Metadata) -> Checked {
        // The kinds are the targets of calls, the sizes of copies, and virtual tables.
        const VIRTUAL_TABLES: u64 = 2;
        let (ctx, fields) = (self.ctx, self.ctx.md_fields(node));
        check!(self, fields.len() >= 5, "invalid value profiling metadata", node);
        let kind = fields[1].md().and_then(|kind| ctx.md_as_int(kind));
        let kind = require!(self, kind, "VP !prof missing kind argument", node).low_u64();
        check!(self, kind <= VIRTUAL_TABLES, "Invalid VP !prof kind", node);
        check!(self, fields.len() % 2 == 1, "VP !prof should have an even number of arguments after 'VP'", node);
        check!(
            self,
            kind == VIRTUAL_TABLES || self.body[inst].op.call().is_some(),
            "VP !prof indirect call or memop size expected to be applied to CallBase instructions only",
            node
        );
        Ok(())
    }

    fn memory_profile(&mut self, inst: Inst, node: Metadata) -> Checked {
        let ctx = self.ctx;
        check!(self, self.body[inst].op.call().is_some(), "!memprof metadata should only exist on calls", inst);
        check!(
            self,
            !ctx.md_fields(node).is_empty(),
            "!memprof annotations should have at least 1 metadata operand (MemInfoBlock)",
            node
        );
        for &block in ctx.md_fields(node) {
            let fields = block.md().map_or(&[][..], |block| ctx.md_fields(block));
            check!(self, fields.len() >= 2, "Each !memprof MemInfoBlock should have at least 2 operands", block);
            let stack = require!(self, fields[0].md(), "!memprof MemInfoBlock first operand should not be null", block);
            check!(
                self,
                ctx.md_node(stack).is_some(),
                "!memprof MemInfoBlock first operand should be an MDNode",
                block
            );
            let _ = self.call_stack(stack);
            let nodes = fields[2..]
                .iter()
                .skip_while(|field| field.md().and_then(|tag| ctx.md_as_string(tag)).is_some())
                .all(|field| field.md().and_then(|sizes| ctx.md_node(sizes)).is_some());
            check!(self, nodes, "Not all !memprof MemInfoBlock operands 2 to N are MDNode", block);
        }
        Ok(())
    }

    fn call_stack(&mut self, stack: Metadata) -> Checked {
        let (ctx, frames) = (self.ctx, self.ctx.md_fields(stack));
        check!(self, !frames.is_empty(), "call stack metadata should have at least 1 operand", stack);
        for &frame in frames {
            let is_id = frame
                .md()
                .and_then(|id| ctx.md_as_constant(id))
                .is_some_and(|id| ctx.as_int(id).is_some() && ctx.constant_type(id) != Type::I1);
            check!(self, is_id, "call stack metadata operand should be constant integer", frame);
        }
        Ok(())
    }
}
