//! The layout of a coroutine's frame, and the code that uses its fields.

use flint_ir::{MetaValue, Use};

use super::locals::{self, Uses};
use super::parts::Part;
use super::shape::Coroutine;
use super::{Refusal, debug};
use crate::prelude::*;

/// Offsets below this cannot overflow.
pub(super) const MAX_SIZE: u64 = 1 << 60;

#[derive(Clone, Copy)]
pub(super) struct Field {
    offset: u64,
    align: Align,
    /// Whether it needs more alignment than the frame has, and so starts at the next such address after `offset`.
    is_realigned: bool,
}

pub(super) struct Frame {
    pub(super) size: u64,
    pub(super) align: Align,
    /// The values that are saved, in a fixed order.
    values: Vec<Value>,
    /// The `alloca`s that are replaced.
    locals: Vec<Inst>,
    fields: FxHashMap<Value, Field>,
    idle_markers: Vec<Inst>,
}

impl Field {
    pub(super) fn address(self, f: &mut Func, frame: Value) -> Value {
        let start = f.frame_field(frame, self.offset);
        if !self.is_realigned {
            return start;
        }
        let index_type = f.module.ctx.index_type(Type::PTR);
        let number = f.cast(PtrToInt, start, index_type);
        let negated = f.neg(number);
        let padding = f.binary(And, negated, self.align.bytes() as i64 - 1);
        f.compute(Op::Gep(Type::I8), Flags::INBOUNDS, Type::PTR, &[start, padding])
    }

    pub(super) fn save(self, f: &mut Func, frame: Value, value: Value) {
        let address = self.address(f, frame);
        f.named_after(address, value, ".spill.addr");
        f.store(value, address, Access::plain(self.align));
    }

    pub(super) fn restore(self, f: &mut Func, frame: Value, value: Value) -> Value {
        let address = self.address(f, frame);
        f.named_after(address, value, ".reload.addr");
        let load = f.load(f.ty(value), address, Access::plain(self.align));
        f.named_after(load, value, ".reload")
    }
}

impl Frame {
    pub(super) fn lay_out(f: &mut Func, coroutine: &Coroutine, parts: &[Part]) -> Result<Frame, Refusal> {
        let stale = distinct(parts.iter().flat_map(|part| &part.stale_uses).map(|&(_, value)| value));
        let choice = locals::choose(f, coroutine, parts, &stale.iter().copied().collect())?;
        let mut values = Vec::new();
        for value in stale {
            if must_be_saved(f, value)? {
                values.push(value);
            }
        }
        // A coroutine that asks for its frame's alignment is trusted to provide it.
        let is_asked = f.all_insts().any(|inst| f.intrinsic(inst) == Some(Intrinsic::CoroAlign));
        let available = if is_asked { Align::MAX } else { coroutine.allocator_align };

        let mut wanted: Vec<(Value, u64, Align)> = Vec::new();
        for &value in &values {
            let ty = f.ty(value);
            wanted.push((value, f.ctx().size_of(ty), f.ctx().align_of(ty).min(coroutine.allocator_align)));
        }
        for &alloca in &choice.moved {
            // Even an empty object has an address of its own.
            let size = f.object_size(alloca.into()).expect("only fixed allocas move").max(1);
            wanted.push((alloca.into(), size, f.known_align(alloca.into())));
        }
        let mut frame = Frame {
            size: coroutine.index.1 + f.ctx().size_of(coroutine.index.0),
            align: f.ctx().align_of(Type::PTR),
            values,
            locals: choice.moved,
            fields: FxHashMap::default(),
            idle_markers: choice.idle_markers,
        };
        if let Some((promise, offset)) = coroutine.promise {
            let align = f.known_align(promise.into());
            frame.align = frame.align.max(align);
            frame.locals.push(promise);
            frame.fields.insert(promise.into(), Field { offset, align, is_realigned: false });
        }
        // The header ends with a small field, so this order wastes little.
        wanted.sort_by_key(|&(_, _, align)| align);
        for (value, size, align) in wanted {
            let placed = align.min(available);
            let offset = placed.round_up(frame.size);
            let end = (offset + (align.bytes() - placed.bytes())).checked_add(size);
            frame.size = end.filter(|&end| end < MAX_SIZE).ok_or("its frame is too large")?;
            frame.align = frame.align.max(placed);
            frame.fields.insert(value, Field { offset, align, is_realigned: placed < align });
        }
        frame.size = frame.align.round_up(frame.size);
        Ok(frame)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = (Value, Field)> {
        self.values.iter().map(|value| (*value, self.fields[value]))
    }

    pub(super) fn locals(&self) -> impl Iterator<Item = (Inst, Field)> {
        self.locals.iter().map(|&alloca| (alloca, self.fields[&alloca.into()]))
    }

    /// The field of a value that is saved.
    pub(super) fn saved_in(&self, f: &Func, value: Value) -> Option<Field> {
        self.fields.get(&value).copied().filter(|_| !f.is_alloca(value))
    }

    /// Removes the markers of the locals, and says before `place` that their variables are in the frame.
    pub(super) fn describe_locals(&self, f: &mut Func, frame: Value, place: Inst) {
        for &marker in &self.idle_markers {
            f.body.erase(marker);
        }
        let plain = self.locals().filter(|(_, field)| !field.is_realigned);
        let plain: FxHashSet<Value> = plain.map(|(alloca, _)| alloca.into()).collect();
        let mut declarations = f.take_declarations(|value| plain.contains(&value));
        for (alloca, field) in self.locals() {
            for mut record in declarations.remove(&alloca.into()).unwrap_or_default() {
                record.operands[0] = f.body.add_meta(MetaValue::Value(frame));
                debug::add_offset(f, &mut record, field.offset);
                f.body.add_debug_record(place, record);
            }
        }
    }

    /// Points the ramp at the frame for its locals, from where it has one. Until then they are on the stack.
    pub(super) fn move_locals(&self, f: &mut Func, coroutine: &Coroutine) -> Result<(), Refusal> {
        let (frame, first) = (coroutine.begin.into(), f.first_inst(coroutine.started).expect("a block ends"));
        self.describe_locals(f, frame, first);
        let dominators = f.dominators();
        let has_frame = |block| dominators.dominates(coroutine.started, block);
        let late_uses = |f: &Func, pointer: Inst| -> Vec<Use> {
            f.uses(pointer).filter(|&used| has_frame(f.use_block(used))).collect()
        };
        for (alloca, field) in self.locals() {
            let uses = Uses::of(f, alloca);
            let mut redirected = vec![(alloca, late_uses(f, alloca))];
            for &pointer in uses.derived.iter().filter(|&&pointer| !has_frame(f.parent(pointer))) {
                if dominators.dominates(f.parent(pointer), coroutine.started) {
                    redirected.push((pointer, late_uses(f, pointer)));
                }
            }
            let address = field.address(f.before(first), frame);
            let is_early = |&access: &Inst| !has_frame(f.parent(access));
            if uses.accesses.iter().any(is_early) && dominators.dominates(f.parent(alloca), coroutine.started) {
                f.copy_bytes(address, alloca.into(), f.object_size(alloca.into()).expect("only fixed allocas move"));
            }
            for (pointer, uses) in redirected.into_iter().filter(|entry| !entry.1.is_empty()) {
                let moved = rebase(f, pointer.into(), alloca.into(), address)?;
                for used in uses {
                    f.body.set_operand(used.user, used.index, moved);
                }
            }
            f.erase_if_dead(uses.derived.into_iter().map(Value::from));
            if f.is_live(alloca) && f.is_unused(alloca) {
                f.body.take_name(address, alloca);
                f.replace(alloca, address);
            }
        }
        Ok(())
    }
}

/// Whether a value that a part lacks must come from the frame.
fn must_be_saved(f: &Func, value: Value) -> Result<bool, Refusal> {
    let intrinsic = value.as_inst().and_then(|inst| f.intrinsic(inst));
    if f.is_alloca(value) || matches!(intrinsic, Some(Intrinsic::CoroSize | Intrinsic::CoroAlign)) {
        return Ok(false);
    }
    if intrinsic == Some(Intrinsic::StackSave) {
        return Err("a dynamic alloca lives across a suspension".into());
    }
    let is_special = matches!(f.op(value), Some(Op::CallBr(_))) || f.value_has(value, AttrKind::SwiftError);
    if is_special || f.fixed_size(f.ty(value)).is_none() {
        return Err("a value that cannot be stored lives across a suspension".into());
    }
    Ok(true)
}

/// The pointer that is to `new` what `pointer` is to `old`.
fn rebase(f: &mut Func, pointer: Value, old: Value, new: Value) -> Result<Value, Refusal> {
    let (base, offset, _) = f.strip_offsets(pointer);
    if base == old && f.ty(pointer) == Type::PTR {
        return Ok(f.offset_pointer(Flags::empty(), new, offset));
    }
    if f.ty(pointer) != Type::PTR || f.underlying_objects(pointer).is_none_or(|objects| objects[..] != [old]) {
        return Err("a pointer from before 'llvm.coro.begin' may or may not lead into the frame".into());
    }
    let index_type = f.module.ctx.index_type(Type::PTR);
    let [pointer, old] = [pointer, old].map(|address| f.cast(PtrToInt, address, index_type));
    let distance = f.binary(Sub, pointer, old);
    Ok(f.compute(Op::Gep(Type::I8), Flags::empty(), Type::PTR, &[new, distance]))
}
