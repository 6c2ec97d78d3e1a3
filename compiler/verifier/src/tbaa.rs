//! The structure of type-based alias analysis tags.

use flint_ir::{Field, Inst, Int, Metadata, Op, SideTable};

use crate::{Checked, Reported, Verifier};

#[derive(Default)]
pub(crate) struct Cache {
    sound_tags: SideTable<Metadata, bool>,
    /// For each type node that was checked: whether it is sound, and the width of its offsets if it has any.
    type_nodes: SideTable<Metadata, Option<(bool, Option<u32>)>>,
}

impl<'a> Verifier<'a> {
    fn int_at(&self, field: Field) -> Option<&'a Int> {
        self.ctx.md_as_int(field.md()?)
    }

    fn node_at(&self, node: Metadata, index: usize) -> Option<Metadata> {
        self.ctx.md_operand(node, index).filter(|&operand| self.ctx.md_node(operand).is_some())
    }

    fn is_scalar_type(&self, mut node: Metadata) -> bool {
        // A chain longer than all metadata together is a cycle.
        for _ in 0..self.ctx.metadata_count() {
            let fields = self.ctx.md_fields(node);
            let named = fields.first().and_then(|name| self.ctx.md_as_string(name.md()?)).is_some();
            let shaped = fields.len() == 2 || fields.len() == 3 && self.int_at(fields[2]).is_some_and(Int::is_zero);
            match self.node_at(node, 1).filter(|_| named && shaped) {
                Some(parent) if self.ctx.md_fields(parent).len() < 2 => return true,
                Some(parent) => node = parent,
                None => break,
            }
        }
        false
    }

    pub(crate) fn type_tag(&mut self, inst: Inst, tag: Metadata) -> Checked {
        let (op, fields) = (self.body[inst].op, self.ctx.md_fields(tag));
        check!(self, !fields.is_empty(), "TBAA metadata cannot have 0 operands", inst, tag);
        check!(
            self,
            op.access().is_some() || matches!(op, Op::Call(_) | Op::VaArg),
            "This instruction shall not have a TBAA access tag!",
            inst
        );
        if self.tbaa.sound_tags[tag] {
            return Ok(());
        }
        let base = self.node_at(tag, 0).filter(|_| fields.len() >= 3);
        let base = require!(self, base, "Old-style TBAA is no longer allowed, use struct-path TBAA instead", inst);
        let access = self.node_at(tag, 1);
        // In the sized format a type node starts with its parent.
        let sized =
            access.is_some_and(|access| self.ctx.md_fields(access).len() >= 3 && self.node_at(access, 0).is_some());
        if sized {
            check!(
                self,
                matches!(fields.len(), 4 | 5),
                "Access tag metadata must have either 4 or 5 operands",
                inst,
                tag
            );
            check!(self, self.int_at(fields[3]).is_some(), "Access size field must be a constant", inst, tag);
        } else {
            check!(self, fields.len() < 5, "Struct tag metadata must have either 3 or 4 operands", inst, tag);
        }
        if let Some(&immutable) = fields.get(3 + usize::from(sized)) {
            let immutable = require!(
                self,
                self.int_at(immutable),
                "Immutability tag on struct tag metadata must be a constant",
                inst,
                tag
            );
            check!(
                self,
                immutable.is_zero() || immutable.is_one(),
                "Immutability part of the struct tag metadata must be either 0 or 1",
                inst,
                tag
            );
        }
        let access = require!(
            self,
            access,
            "Malformed struct tag metadata: base and access-type should be non-null and point to Metadata nodes",
            inst,
            tag,
            base
        );
        check!(
            self,
            sized || self.is_scalar_type(access),
            "Access type node must be a valid scalar type",
            inst,
            tag,
            access
        );
        let offset = require!(self, self.int_at(fields[2]), "Offset must be constant integer", inst, tag);
        self.access_path(inst, tag, (base, access), offset.clone(), sized)?;
        self.tbaa.sound_tags[tag] = true;
        Ok(())
    }

    /// Follows the offset from the base type down to the root, which must pass the access type.
    fn access_path(
        &mut self,
        inst: Inst,
        tag: Metadata,
        (base, access): (Metadata, Metadata),
        mut offset: Int,
        sized: bool,
    ) -> Checked {
        let (mut node, mut seen_access, mut path) = (base, false, rustc_hash::FxHashSet::default());
        while self.ctx.md_fields(node).len() >= 2 && !(sized && seen_access) {
            check!(self, path.insert(node), "Cycle detected in struct path", inst, tag);
            if self.tbaa.type_nodes[node].is_none() {
                let checked = self.type_node(inst, node, sized);
                self.tbaa.type_nodes[node] = Some((checked.is_ok(), checked.unwrap_or(None)));
            }
            let Some((true, width)) = self.tbaa.type_nodes[node] else { return Err(Reported) };
            seen_access |= node == access;
            let is_scalar = node == access || self.is_scalar_type(node);
            check!(self, !is_scalar || offset.is_zero(), "Offset not zero at the point of scalar access", inst, tag);
            let same_width = width.map_or(sized || offset.is_zero(), |width| width == offset.width());
            check!(self, same_width, "Access bit-width not the same as description bit-width", inst, tag);
            let fields = self.ctx.md_fields(node);
            let (first, stride) = if sized { (3, 3) } else { (1, 2) };
            let mut members = fields[first..]
                .chunks_exact(stride)
                .filter_map(|member| Some((member[0].md()?, self.int_at(member[1])?)));
            let inner = match width {
                None => fields[usize::from(!sized)].md(),
                Some(_) => members
                    .rfind(|member| member.1.ucmp(&offset).is_le())
                    .map(|(inner, start)| (inner, offset = offset.sub(start)).0),
            };
            let Some(inner) = inner else {
                let _: Checked = self
                    .fail(format_args!("Could not find TBAA parent in struct type node"), &[inst.into(), node.into()]);
                break;
            };
            node = inner;
        }
        check!(self, seen_access, "Did not see access type in access path!", inst, tag);
        Ok(())
    }

    /// Checks a type node, and gives the width of its members' offsets.
    fn type_node(&mut self, inst: Inst, node: Metadata, sized: bool) -> Checked<Option<u32>> {
        let fields = self.ctx.md_fields(node);
        if fields.len() == 2 {
            check!(self, self.is_scalar_type(node), "Access type node must be a valid scalar type", inst, node);
            return Ok(None);
        } else if sized {
            check!(
                self,
                fields.len().is_multiple_of(3),
                "Access tag nodes must have the number of operands that is a multiple of 3!",
                node
            );
            check!(self, self.int_at(fields[1]).is_some(), "Type size nodes must be constants!", inst, node);
        } else {
            check!(self, fields.len() % 2 == 1, "Struct tag nodes must have an odd number of operands!", node);
            check!(
                self,
                fields[0].md().and_then(|name| self.ctx.md_as_string(name)).is_some(),
                "Struct tag nodes have a string as their first operand",
                node
            );
        }
        let (first, stride) = if sized { (3, 3) } else { (1, 2) };
        let mut previous: Option<&Int> = None;
        for at in (first..fields.len()).step_by(stride) {
            check!(self, self.node_at(node, at).is_some(), "Incorrect field entry in struct type node!", inst, node);
            let offset = require!(self, self.int_at(fields[at + 1]), "Offset entries must be constants!", inst, node);
            let same_width = previous.is_none_or(|previous| previous.width() == offset.width());
            check!(self, same_width, "Bitwidth between the offsets and struct type entries must match", inst, node);
            check!(
                self,
                previous.is_none_or(|previous| previous.ucmp(offset).is_le()),
                "Offsets must be increasing!",
                inst,
                node
            );
            check!(
                self,
                !sized || self.int_at(fields[at + 2]).is_some(),
                "Member size entries must be constants!",
                inst,
                node
            );
            previous = Some(offset);
        }
        Ok(previous.map(Int::width))
    }
}
