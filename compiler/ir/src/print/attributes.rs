//! Prints attributes.

use super::Printer;
use crate::{AttrKind, AttrSet, Attribute, Captures, MemoryEffects, MemoryLocation, ModRef};

impl Printer<'_> {
    /// Appends a set of attributes, with spaces between them.
    pub fn attrs(&mut self, set: AttrSet) -> &mut Self {
        self.joined(" ", self.ctx.attrs(set), Self::attribute)
    }

    pub(super) fn spaced_attrs(&mut self, set: AttrSet) -> &mut Self {
        if set == AttrSet::EMPTY { self } else { self.text(" ").attrs(set) }
    }

    /// ` #N`, unless the set is empty.
    pub(super) fn group_reference(&mut self, set: AttrSet) -> &mut Self {
        if set == AttrSet::EMPTY {
            return self;
        }
        match self.numbers().attr_groups.get_index_of(&set) {
            Some(number) => self.text(" #").number(number as u64),
            None => self.spaced_attrs(set),
        }
    }

    pub(super) fn group_definitions(&mut self) {
        let groups: Vec<AttrSet> = self.numbers().attr_groups.iter().copied().collect();
        self.text_if(!groups.is_empty(), "\n");
        for (number, set) in groups.into_iter().enumerate() {
            self.text("attributes #").number(number as u64).text(" = { ");
            self.joined(" ", self.ctx.attrs(set), |p, attribute| match *attribute {
                Attribute::Int(kind @ (AttrKind::Align | AttrKind::AlignStack), bytes) => {
                    p.text(kind.name()).text("=").number(bytes)
                }
                _ => p.attribute(attribute),
            });
            self.text(" }\n");
        }
    }

    /// Appends one attribute.
    pub fn attribute(&mut self, attribute: &Attribute) -> &mut Self {
        match *attribute {
            Attribute::Flag(kind) => self.text(kind.name()),
            Attribute::Type(kind, ty) => self.text(kind.name()).text("(").ty(ty).text(")"),
            Attribute::Int(AttrKind::Align, bytes) => self.text("align ").number(bytes),
            Attribute::Int(AttrKind::UwTable, kind) => self.text(if kind == 1 { "uwtable(sync)" } else { "uwtable" }),
            Attribute::Int(kind, value) => self.text(kind.name()).text("(").attribute_value(kind, value).text(")"),
            Attribute::Ranges(AttrKind::Range, ref ranges) => self
                .joined("", ranges, |p, (low, high)| p.format(format_args!("range(i{} {low}, {high})", low.width()))),
            Attribute::Ranges(kind, ref ranges) => {
                self.text(kind.name()).text("(");
                self.joined(", ", ranges, |p, (low, high)| p.format(format_args!("({low}, {high})"))).text(")")
            }
            Attribute::String(key, value) => match self.ctx.text(value) {
                [] => self.quoted(self.ctx.text(key)),
                value => self.quoted(self.ctx.text(key)).text("=").quoted(value),
            },
        }
    }

    fn attribute_value(&mut self, kind: AttrKind, value: u64) -> &mut Self {
        let (high, low) = (value >> 32, value & u64::from(u32::MAX));
        match kind {
            AttrKind::AllocSize if low == u64::from(u32::MAX) => self.number(high),
            AttrKind::AllocSize | AttrKind::VScaleRange => self.number(high).text(",").number(low),
            AttrKind::AllocKind => {
                let words = AttrKind::ALLOC_KINDS.iter().enumerate().filter(|(bit, _)| value >> bit & 1 == 1);
                self.text("\"").joined(",", words, |p, (_, word)| p.text(word)).text("\"")
            }
            AttrKind::NoFpClass => self.bit_names(" ", AttrKind::FLOAT_CLASSES, value),
            AttrKind::Memory => self.memory_effects(MemoryEffects(value as u16)),
            AttrKind::Captures => {
                let (other, returned) = (value >> 4 & 15, value & 15);
                if other != 0 || returned == 0 {
                    self.captures(other).text_if(other != returned, ", ");
                }
                if other == returned { self } else { self.text("ret: ").captures(returned) }
            }
            _ => self.number(value),
        }
    }

    /// The names whose masks make up `bits`, taken greedily in order.
    pub(super) fn bit_names<'n>(
        &mut self,
        separator: &str,
        names: impl IntoIterator<Item = (&'n str, u64)>,
        mut bits: u64,
    ) -> &mut Self {
        let present = names.into_iter().filter(|&(_, mask)| {
            let present = bits & mask == mask;
            bits &= if present { !mask } else { u64::MAX };
            present
        });
        self.joined(separator, present, |p, (name, _)| p.text(name))
    }

    fn captures(&mut self, bits: u64) -> &mut Self {
        let names = Captures::KEYWORDS.map(|(name, mask)| (name, mask.bits().into()));
        self.text_if(bits == 0, "none").bit_names(", ", names, bits)
    }

    fn memory_effects(&mut self, effects: MemoryEffects) -> &mut Self {
        let default = effects.at(MemoryLocation::Other);
        let shows_default = !default.is_empty() || effects == MemoryEffects::NONE;
        let exceptions = MemoryLocation::ALL.iter().copied().filter(|&location| effects.at(location) != default);
        let shown = shows_default.then_some(MemoryLocation::Other).into_iter().chain(exceptions);
        self.joined(", ", shown, |p, location| {
            if location != MemoryLocation::Other {
                p.text(location.name()).text(": ");
            }
            p.text(ModRef::NAMES[usize::from(effects.at(location).bits())])
        })
    }
}
