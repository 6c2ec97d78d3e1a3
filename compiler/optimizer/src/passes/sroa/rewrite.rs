//! Gives each piece an `alloca` of its own, and points every access at the pieces that it touches.

use std::ops::Range;

use super::slices::{Layout, Piece, Slice, overlapping};
use crate::prelude::*;

/// With more pieces in memory than this, they get no lifetime markers, which would multiply.
const MAX_MARKED_PIECES: usize = 16;

/// A piece with its `alloca`.
struct Home<'a> {
    piece: &'a Piece,
    alloca: Inst,
    align: Align,
}

/// Returns the `alloca`s that stand for the old one, and whether anything changed.
pub(super) fn run(f: &mut Func, alloca: Inst, layout: &Layout) -> (Vec<Inst>, bool) {
    let Op::Alloca { align, ty: old_type, .. } = f[alloca].op else { return (Vec::new(), false) };
    let size = f.object_size(alloca.into()).unwrap_or(0);
    if matches!(&layout.pieces[..], [only] if !only.is_register && only.bytes == (0..size)) {
        return (vec![alloca], false);
    }
    let homes = layout.pieces.iter().enumerate().map(|(index, piece)| {
        if piece.ty == old_type && piece.bytes == (0..size) {
            return Home { piece, alloca, align };
        }
        let (align, one) = (align.at_offset(piece.bytes.start), f.constant(Type::I32, 1));
        let new = f.body.build(Position::Before(alloca), Op::alloca(piece.ty, align), f[alloca].ty, &[one]);
        f.named_after(new, alloca, &format!(".sroa.{index}"));
        Home { piece, alloca: new, align }
    });
    let homes: Vec<Home> = homes.collect();
    copy_lifetimes(f, layout, &homes);
    let mut pointers = vec![alloca.into()];
    for &used in &layout.assumed {
        pointers.push(f.operand(used.user, used.index));
        crate::passes::mem2reg::ignore_bundle(f, used);
    }
    for &inst in &layout.dead {
        pointers.extend(f.operands(inst));
        f.discard(inst);
    }
    for slice in &layout.slices {
        pointers.extend(f.operands(slice.inst));
        f.before(slice.inst);
        rewrite(f, slice, &homes[overlapping(&homes, |home| &home.piece.bytes, &slice.bytes)]);
    }
    f.erase_if_dead(pointers);
    (homes.iter().map(|home| home.alloca).collect(), true)
}

/// Gives the lifetime of the whole to each piece that stays in memory, so that it can still share its slot.
fn copy_lifetimes(f: &mut Func, layout: &Layout, homes: &[Home]) {
    let markers: Vec<Inst> = layout.dead.iter().copied().filter(|&inst| f.is_lifetime_marker(inst)).collect();
    let in_memory: Vec<Inst> = homes.iter().filter(|home| !home.piece.is_register).map(|home| home.alloca).collect();
    if in_memory.len() > MAX_MARKED_PIECES {
        return;
    }
    for marker in markers {
        for &alloca in &in_memory {
            let copy = f.clone_inst(marker);
            f.body.place(copy, Position::Before(marker));
            f.substitute_operand(copy, 1, alloca.into());
        }
    }
}

fn rewrite(f: &mut Func, slice: &Slice, homes: &[Home]) {
    let inst = slice.inst;
    if let [home] = homes
        && (!home.piece.is_register
            || (slice.bytes == home.piece.bytes && f.accessed(inst).is_some_and(|a| a.1 == home.piece.ty)))
    {
        let (pointer, align) = home.address(f, slice.bytes.start);
        f.body.set_operand(inst, slice.operand, pointer);
        match &mut f.body[inst].op {
            Op::Load(access) | Op::Store(access) => access.align = align,
            _ => {
                f.set_param_align(inst, slice.operand - 1, align);
                if f.as_block_write(inst).is_some_and(|write| write.copies) {
                    let other = 2 - slice.operand;
                    f.set_param_align(inst, other, f.param_align(inst, other));
                }
            }
        }
        return;
    }
    let size = slice.bytes.end - slice.bytes.start;
    let mut loaded = None;
    for home in homes {
        let bytes = slice.bytes.start.max(home.piece.bytes.start)..slice.bytes.end.min(home.piece.bytes.end);
        let (offset, length) = (bytes.start - slice.bytes.start, bytes.end - bytes.start);
        let Some((_, ty)) = f.accessed(inst) else {
            rewrite_block_write(f, slice, home, bytes);
            continue;
        };
        let part_type = if length == size { ty } else { f.module.ctx.int_type(8 * length as u32) };
        if f[inst].ty == Type::VOID {
            let part = f.extract_bytes(f.operand(inst, 0), offset, part_type);
            home.write(f, bytes, part);
        } else {
            let (part, so_far) = (home.read(f, bytes, part_type), loaded.unwrap_or_else(|| f.undef(ty)));
            loaded = Some(f.insert_bytes(so_far, offset, part));
        }
    }
    match loaded {
        Some(value) => f.replace(inst, value),
        None => f.body.erase(inst),
    }
}

/// Does the part of a `memcpy`, `memmove` or `memset` that falls in one piece.
fn rewrite_block_write(f: &mut Func, slice: &Slice, home: &Home, bytes: Range<u64>) {
    let (inst, Some(write)) = (slice.inst, f.as_block_write(slice.inst)) else { return };
    let (ours, length, offset) = (slice.operand - 1, bytes.end - bytes.start, bytes.start - slice.bytes.start);
    let other = write.copies.then(|| {
        let pointer = f.offset_pointer(Flags::INBOUNDS, [write.target, write.source][1 - ours], offset as i64);
        (pointer, f.param_align(inst, 1 - ours).at_offset(offset))
    });
    if !home.piece.is_register {
        let ends = [(ours, Some(home.address(f, bytes.start))), (1 - ours, other)];
        let (copy, length) = (f.clone_inst(inst), f.constant_like(write.length, length as i64));
        f.body.place(copy, Position::Before(inst));
        f.body.set_attachments(copy, &[]);
        f.copy_metadata(copy, inst, &[MdKind::DBG]);
        f.edit_call_attributes(copy, |_, attributes| attributes.params.clear());
        f.body.set_operand(copy, 3, length);
        for (index, (pointer, align)) in ends.into_iter().filter_map(|(index, end)| Some((index, end?))) {
            f.body.set_operand(copy, index + 1, pointer);
            f.set_param_align(copy, index, align);
        }
        return;
    }
    let ty = if bytes == home.piece.bytes { home.piece.ty } else { f.module.ctx.int_type(8 * length as u32) };
    let value = match other {
        None => f.repeat_byte(write.source, ty),
        Some((pointer, align)) if ours == 0 => {
            let load = f.load(ty, pointer, Access::plain(align));
            describe_part(f, load, inst, offset, length);
            f.named_after(load, home.alloca, ".copyload")
        }
        Some((pointer, align)) => {
            let value = home.read(f, bytes, ty);
            let store = f.store(value, pointer, Access::plain(align));
            describe_part(f, store, inst, offset, length);
            return;
        }
    };
    home.write(f, bytes, value);
}

/// Gives an access that does a part of a copy the copy's alias metadata, and the type tag of the field that it is.
fn describe_part(f: &mut Func, part: Inst, copy: Inst, offset: u64, length: u64) {
    f.copy_metadata(part, copy, &super::prepare::PART_KINDS);
    let Some(fields) = f.attachment(copy, MdKind::TBAA_STRUCT) else { return };
    let number = |field: flint_ir::Field| f.ctx().md_as_int(field.md()?)?.to_u64();
    let mut rows = f.ctx().md_fields(fields).as_chunks::<3>().0.iter();
    // The members of a union overlap, and no one tag speaks for them all.
    let overlaps = |&&[start, size, _]: &&[flint_ir::Field; 3]| {
        number(start)
            .zip(number(size))
            .is_none_or(|(start, size)| start < offset + length && offset < start.saturating_add(size))
    };
    if let (Some(&[start, size, tag]), None) = (rows.find(overlaps), rows.find(overlaps))
        && (number(start), number(size)) == (Some(offset), Some(length))
        && let Some(tag) =
            tag.md().filter(|&tag| f.ctx().md_operand(tag, 0).is_some_and(|base| f.ctx().md_node(base).is_some()))
    {
        f.body.set_attachment(part, MdKind::TBAA, Some(tag));
    }
}

impl Home<'_> {
    /// A pointer to a byte of the old `alloca`, and its alignment.
    fn address(&self, f: &mut Func, byte: u64) -> (Value, Align) {
        let offset = byte - self.piece.bytes.start;
        let pointer = f.offset_pointer(Flags::INBOUNDS, self.alloca.into(), offset as i64);
        (f.named_after(pointer, self.alloca, ".sroa_idx"), self.align.at_offset(offset))
    }

    fn read(&self, f: &mut Func, bytes: Range<u64>, ty: Type) -> Value {
        if !self.piece.is_register {
            let (pointer, align) = self.address(f, bytes.start);
            return f.load(ty, pointer, Access::plain(align)).into();
        }
        let whole = f.load(self.piece.ty, self.alloca.into(), Access::plain(self.align)).into();
        let offset = bytes.start - self.piece.bytes.start;
        let value = f.extract_bytes(whole, offset, ty);
        f.named_after(value, self.alloca, ".extract")
    }

    fn write(&self, f: &mut Func, bytes: Range<u64>, mut value: Value) {
        let (mut pointer, mut align) = (self.alloca.into(), self.align);
        if !self.piece.is_register {
            (pointer, align) = self.address(f, bytes.start);
        } else if bytes == self.piece.bytes {
            value = f.reinterpret(value, self.piece.ty);
        } else {
            let old = f.load(self.piece.ty, pointer, Access::plain(align)).into();
            value = f.insert_bytes(old, bytes.start - self.piece.bytes.start, value);
            f.named_after(value, self.alloca, ".insert");
        }
        f.store(value, pointer, Access::plain(align));
    }
}
