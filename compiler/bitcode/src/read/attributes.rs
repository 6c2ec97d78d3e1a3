//! Reads attribute groups and lists.

use flint_ir::{AttrKind, AttrListData, AttrPayload, Attribute, MemoryEffects, MemoryLocation, ModRef};

use super::constants::range;
use super::stream::Record;
use super::{Error, Reader, Result, decode, ensure};
use crate::codes::{FUNCTION_INDEX, attribute, bit, block};

/// More parameters than this cannot have attributes.
const MOST_PARAMETERS: u64 = 1 << 16;

/// The limit on memory access that a function attribute of LLVM 15 and before stands for.
fn old_memory_attribute(code: u64) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::only(location, ModRef::all());
    Some(match (code, AttrKind::from_code(code)) {
        (_, Some(AttrKind::ReadNone)) => MemoryEffects::NONE,
        (_, Some(AttrKind::ReadOnly)) => MemoryEffects::everywhere(ModRef::READ),
        (_, Some(AttrKind::WriteOnly)) => MemoryEffects::everywhere(ModRef::WRITE),
        (45, _) => only(MemoryLocation::Arguments),
        (49, _) => only(MemoryLocation::Inaccessible),
        (50, _) => only(MemoryLocation::Arguments).union(only(MemoryLocation::Inaccessible)),
        _ => return None,
    })
}

/// Before LLVM 21 there were three locations, and the third held all the others.
fn memory_effects(bits: u64) -> MemoryEffects {
    let effects = MemoryEffects(bits as u16).intersect(MemoryEffects::ANY);
    if bits >> bit::MEMORY_VERSION != 0 {
        return effects;
    }
    let (arguments, hidden) = (MemoryLocation::Arguments, MemoryLocation::Inaccessible);
    MemoryEffects::everywhere(effects.at(MemoryLocation::Errno))
        .with(arguments, effects.at(arguments))
        .with(hidden, effects.at(hidden))
}

impl Reader<'_> {
    pub(super) fn attribute_groups(&mut self) -> Result<()> {
        self.records(block::ATTRIBUTE_GROUPS, |reader, record| {
            let (id, index) = (record.next()?, record.next()?);
            ensure(index == FUNCTION_INDEX || index <= MOST_PARAMETERS, "an attribute's position is out of range")?;
            let (mut attributes, mut memory) = (Vec::new(), MemoryEffects::ANY);
            while let Some(form) = record.optional() {
                let old = record.rest().first().filter(|_| form == attribute::FLAG && index == FUNCTION_INDEX);
                match old.copied().and_then(old_memory_attribute) {
                    Some(limit) => memory = record.next().map(|_| memory.intersect(limit))?,
                    None => attributes.push(reader.attribute(form, record)?),
                }
            }
            attributes.extend((memory != MemoryEffects::ANY).then(|| Attribute::memory(memory)));
            reader.attr_groups.insert(id, (index, reader.module.ctx.attr_set(&attributes)));
            Ok(())
        })
    }

    fn attribute(&mut self, form: u64, record: &mut Record<'_>) -> Result<Attribute> {
        const NO_CAPTURE: u64 = 11;
        if matches!(form, attribute::KEY | attribute::KEY_VALUE) {
            let mut text = |present: bool| {
                let bytes = std::iter::from_fn(|| record.optional()).take(if present { usize::MAX } else { 0 });
                self.module.ctx.symbol(&bytes.take_while(|&byte| byte != 0).map(|byte| byte as u8).collect::<Vec<u8>>())
            };
            return Ok(Attribute::String(text(true), text(form == attribute::KEY_VALUE)));
        }
        let kind = match record.next()? {
            NO_CAPTURE => return Ok(Attribute::NO_CAPTURE),
            code => decode(AttrKind::from_code, "attribute", code)?,
        };
        Ok(match (form, kind.payload()) {
            (attribute::FLAG, AttrPayload::None) => Attribute::Flag(kind),
            (attribute::FLAG, _) if kind == AttrKind::UwTable => Attribute::Int(kind, 2),
            (attribute::INT, _) if kind == AttrKind::Memory => Attribute::memory(memory_effects(record.next()?)),
            (attribute::INT, AttrPayload::Int) => Attribute::Int(kind, record.next()?),
            (attribute::TYPE, AttrPayload::Type) => Attribute::Type(kind, self.ty(record)?),
            (attribute::RANGE | attribute::RANGE_LIST, AttrPayload::Ranges) => {
                let (count, width) = (if form == attribute::RANGE { 1 } else { record.next()? }, record.next()?);
                Attribute::Ranges(kind, (0..count).map(|_| range(record, width)).collect::<Result<_>>()?)
            }
            _ => return Err(Error::Malformed("an attribute has the wrong form")),
        })
    }

    pub(super) fn attribute_lists(&mut self) -> Result<()> {
        self.records(block::ATTRIBUTE_LISTS, |reader, record| {
            let mut data = AttrListData::default();
            for id in record.rest() {
                match *reader.attr_groups.get(id).ok_or(Error::Malformed("an attribute group is not defined"))? {
                    (FUNCTION_INDEX, set) => data.function = set,
                    (0, set) => data.ret = set,
                    (index, set) => *data.param_mut(index as usize - 1) = set,
                }
            }
            reader.attr_lists.push(reader.module.ctx.attr_list(data));
            Ok(())
        })
    }
}
