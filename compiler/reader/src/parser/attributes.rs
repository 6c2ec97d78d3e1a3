//! Attributes and attribute groups.

use flint_ir::{
    Align, AttrKind, AttrList, AttrPayload, AttrSet, Attribute, Captures, GlobalId, GlobalKind, Inst, Int,
    MemoryEffects, MemoryLocation, ModRef, Type,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Parser;
use super::types::Written;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};
use crate::lexer::Kind;

type Groups = SmallVec<[u32; 2]>;

/// The attributes after a parameter list.
#[derive(Default)]
pub(super) struct FunctionAttributes {
    pub own: Vec<Attribute>,
    /// Attributes of the result, which LLVM 2.6 allowed here.
    pub of_result: Vec<Attribute>,
    pub groups: Groups,
}

/// Groups are defined after their uses, so references wait here.
#[derive(Default)]
pub(super) struct AttributeGroups {
    definitions: FxHashMap<u32, Vec<Attribute>>,
    references: Vec<(GlobalId, Option<Inst>, Groups)>,
}

impl AttributeGroups {
    /// Notes that a global, or a call in it, takes the attributes of these groups.
    pub fn refer(&mut self, global: GlobalId, call: Option<Inst>, groups: Groups) {
        if !groups.is_empty() {
            self.references.push((global, call, groups));
        }
    }

    pub fn reference_count(&self) -> usize {
        self.references.len()
    }

    pub fn truncate_references(&mut self, count: usize) {
        self.references.truncate(count);
    }

    pub fn take_references(&mut self, other: AttributeGroups) {
        self.references.extend(other.references);
    }
}

/// The limit on memory access that a function attribute of LLVM 15 and before stands for.
fn old_memory_attribute(word: &str) -> Option<MemoryEffects> {
    let only = |location| MemoryEffects::only(location, ModRef::all());
    Some(match word {
        "readnone" => MemoryEffects::NONE,
        "readonly" => MemoryEffects::everywhere(ModRef::READ),
        "writeonly" => MemoryEffects::everywhere(ModRef::WRITE),
        "argmemonly" => only(MemoryLocation::Arguments),
        "inaccessiblememonly" => only(MemoryLocation::Inaccessible),
        "inaccessiblemem_or_argmemonly" => only(MemoryLocation::Arguments).union(only(MemoryLocation::Inaccessible)),
        _ => return None,
    })
}

impl Parser<'_> {
    /// The attributes of a parameter of type `written`, or of a result if there is none.
    #[inline]
    pub(super) fn value_attributes(&mut self, written: Option<Written>) -> Result<AttrSet> {
        if !matches!(self.token.kind, Kind::Word | Kind::String) {
            return Ok(AttrSet::EMPTY);
        }
        let mut attributes: SmallVec<[Attribute; 4]> = SmallVec::new();
        while matches!(self.token.kind, Kind::Word | Kind::String) {
            let at = self.at();
            if self.token.kind == Kind::String {
                attributes.push(self.string_attribute()?);
            } else if self.eat_word("nocapture") {
                attributes.push(Attribute::NO_CAPTURE);
            } else if let Some(kind) = self.keyword(AttrKind::from_name) {
                attributes.extend(self.attribute(kind, written, false)?);
                match written {
                    Some(_) => ensure(kind.fits_parameter(), at, "this attribute does not apply to parameters")?,
                    None => ensure(kind.fits_return(), at, "this attribute does not apply to return values")?,
                }
            } else {
                break;
            }
        }
        Ok(self.module.ctx.attr_set(&attributes))
    }

    pub(super) fn function_attributes(&mut self, in_group: bool) -> Result<FunctionAttributes> {
        let mut found = FunctionAttributes::default();
        let mut memory = MemoryEffects::ANY;
        loop {
            let at = self.at();
            if self.token.kind == Kind::String {
                found.own.push(self.string_attribute()?);
            } else if self.token.kind == Kind::Number(b'#') {
                ensure(!in_group, at, "cannot have an attribute group reference in an attribute group")?;
                found.groups.push(self.advance().digits().unwrap_or(0) as u32);
            } else if let Some(limit) = self.keyword(old_memory_attribute) {
                memory = memory.intersect(limit);
            } else if self.is_old() && self.eat_word("address_safety") {
                found.own.push(Attribute::Flag(AttrKind::SanitizeAddress));
            } else if let Some(kind) = self.keyword(AttrKind::from_name) {
                let attribute = self.attribute(kind, None, in_group)?;
                if self.era == Era::Classic && matches!(kind, AttrKind::ZeroExt | AttrKind::SignExt | AttrKind::InReg) {
                    found.of_result.extend(attribute);
                    continue;
                }
                ensure(
                    kind.fits_function() || kind == AttrKind::Align,
                    at,
                    "this attribute does not apply to functions",
                )?;
                found.own.extend(attribute);
            } else {
                found.own.extend((memory != MemoryEffects::ANY).then(|| Attribute::memory(memory)));
                return Ok(found);
            }
        }
    }

    /// The whole list of a function or call.
    pub(super) fn attribute_list(
        &mut self,
        function: &FunctionAttributes,
        ret: AttrSet,
        params: Vec<AttrSet>,
    ) -> AttrList {
        let ctx = &mut self.module.ctx;
        let ret = function.of_result.iter().fold(ret, |ret, attribute| ctx.with_attr(ret, attribute.clone()));
        let function = ctx.attr_set(&function.own);
        ctx.attr_list(flint_ir::AttrListData { function, ret, params })
    }

    fn string_attribute(&mut self) -> Result<Attribute> {
        let key = self.symbol()?;
        Ok(Attribute::String(key, if self.eat(b'=') { self.symbol()? } else { self.module.ctx.symbol(b"") }))
    }

    /// What follows an attribute's keyword.
    fn attribute(&mut self, kind: AttrKind, written: Option<Written>, in_group: bool) -> Result<Option<Attribute>> {
        Ok(Some(match kind.payload() {
            AttrPayload::None => Attribute::Flag(kind),
            AttrPayload::Type => {
                match written.filter(|_| !self.is(b'(')).map(|written| self.pointee(written)).transpose()? {
                    Some(Some(pointee)) => Attribute::Type(kind, pointee),
                    _ => Attribute::Type(kind, self.parenthesised(Self::ty)?),
                }
            }
            AttrPayload::Ranges if kind == AttrKind::Range => {
                Attribute::Ranges(kind, Box::new([self.parenthesised(Self::range)?]))
            }
            AttrPayload::Ranges => Attribute::Ranges(kind, self.byte_ranges()?),
            AttrPayload::Int if in_group && matches!(kind, AttrKind::Align | AttrKind::AlignStack) => {
                self.expect(b'=', "expected '=' here")?;
                return Ok(self.alignment()?.map(|align| Attribute::Int(kind, align.bytes())));
            }
            AttrPayload::Int if kind == AttrKind::Align => {
                let align = if self.is(b'(') { self.parenthesised(Self::alignment)? } else { self.alignment()? };
                return Ok(align.map(|align| Attribute::Int(kind, align.bytes())));
            }
            AttrPayload::Int if kind == AttrKind::UwTable && !self.is(b'(') => Attribute::Int(kind, 2),
            AttrPayload::Int => Attribute::Int(kind, self.parenthesised(|p| p.attribute_number(kind))?),
        }))
    }

    fn attribute_number(&mut self, kind: AttrKind) -> Result<u64> {
        let at = self.at();
        match kind {
            AttrKind::AlignStack => {
                let bytes = self.u64()?;
                ensure(bytes.is_power_of_two(), at, "stack alignment is not a power of two").map(|()| bytes)
            }
            AttrKind::AllocSize => {
                let (size, count) = (self.u32()?, if self.eat(b',') { self.u32()? } else { u32::MAX });
                ensure(size != count, at, "'allocsize' indices can't refer to the same parameter")?;
                Ok(u64::from(size) << 32 | u64::from(count))
            }
            AttrKind::VScaleRange => {
                let least = self.u32()?;
                Ok(u64::from(least) << 32 | u64::from(if self.eat(b',') { self.u32()? } else { least }))
            }
            AttrKind::UwTable => {
                let kind = self.keyword(|word| ["sync", "async"].iter().position(|&name| name == word));
                kind.map_or_else(|| fail(at, "expected unwind table kind"), |kind| Ok(kind as u64 + 1))
            }
            AttrKind::AllocKind => self.string()?.split(|&byte| byte == b',').try_fold(0, |bits, word| {
                match AttrKind::ALLOC_KINDS.iter().position(|name| name.as_bytes() == word) {
                    Some(bit) => Ok(bits | 1 << bit),
                    None => fail(at, format!("unknown allockind {}", word.escape_ascii())),
                }
            }),
            AttrKind::NoFpClass => self.float_classes(),
            AttrKind::Memory => self.memory_effects().map(|effects| effects.0.into()),
            AttrKind::Captures => self.captures(),
            _ => {
                let bytes = self.u64()?;
                ensure(bytes != 0, at, "dereferenceable bytes must be non-zero").map(|()| bytes)
            }
        }
    }

    fn float_classes(&mut self) -> Result<u64> {
        if self.token.kind == Kind::Integer && self.token.text[0] != b'-' {
            let mask = self.u64()?;
            return ensure((1..1024).contains(&mask), self.at(), "invalid mask value for 'nofpclass'").map(|()| mask);
        }
        let mut mask = 0;
        while mask == 0 || !self.is(b')') {
            let class = self.keyword(|word| AttrKind::FLOAT_CLASSES.iter().find(|class| class.0 == word));
            mask |= class.map_or_else(|| self.fail("expected nofpclass test mask"), |class| Ok(class.1))?;
        }
        Ok(mask)
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        const EXPECTED: &str = "expected memory location (argmem, inaccessiblemem, errnomem) or access kind (none, read, write, readwrite)";
        let (mut effects, mut located) = (MemoryEffects::NONE, false);
        loop {
            let name = std::str::from_utf8(self.token.text).unwrap_or("");
            let location = MemoryLocation::from_name(name).filter(|&location| location != MemoryLocation::Other);
            if location.is_some() && self.advance().kind != Kind::Label {
                self.expect(b':', "expected ':' after location")?;
            }
            let Some(access) = self.keyword(|word| ModRef::NAMES.iter().position(|&name| name == word)) else {
                return self.fail(if location.is_some() {
                    "expected access kind (none, read, write, readwrite)"
                } else {
                    EXPECTED
                });
            };
            let access = ModRef::from_bits_truncate(access as u8);
            ensure(location.is_some() || !located, self.at(), "default access kind must be specified first")?;
            effects = location.map_or(MemoryEffects::everywhere(access), |location| effects.with(location, access));
            located |= location.is_some();
            if !self.eat(b',') {
                return ensure(self.is(b')'), self.at(), "unterminated memory attribute").map(|()| effects);
            }
        }
    }

    fn captures(&mut self) -> Result<u64> {
        let (mut other, mut returned) = (Captures::empty(), None);
        let (mut seen_any, mut seen_none) = (false, false);
        loop {
            if self.token.text == b"ret" {
                if self.advance().kind != Kind::Label {
                    self.expect(b':', "expected ':'")?;
                }
                ensure(returned.is_none(), self.at(), "duplicate 'ret' location")?;
                (returned, seen_any, seen_none) = (Some(Captures::empty()), false, false);
            }
            let none = self.eat_word("none");
            ensure(!(seen_none || none && seen_any), self.at(), "cannot use 'none' with other component")?;
            if !none {
                let Some((_, part)) = self.keyword(|word| Captures::KEYWORDS.into_iter().find(|part| part.0 == word))
                else {
                    return self.fail(
                        "expected one of 'none', 'address', 'address_is_null', 'provenance' or 'read_provenance'",
                    );
                };
                *returned.as_mut().unwrap_or(&mut other) |= part;
            }
            (seen_any, seen_none) = (true, none);
            if !self.eat(b',') {
                ensure(self.is(b')'), self.at(), "expected ',' or ')'")?;
                return Ok(u64::from(other.bits() << 4 | returned.unwrap_or(other).bits()));
            }
        }
    }

    fn range(&mut self) -> Result<(Int, Int)> {
        let (at, ty) = (self.at(), self.ty()?);
        let Some(width) = self.ctx().int_width(ty) else { return fail(at, "the range must have integer type!") };
        let (low, high) = self.int_pair(width)?;
        ensure(low != high || low.is_zero(), self.at(), "the range represent the empty set but limits aren't 0!")?;
        Ok((low, high))
    }

    pub(super) fn int_pair(&mut self, width: u32) -> Result<(Int, Int)> {
        let bound = |p: &mut Self| -> Result<Int> {
            let value = p.big_integer("expected integer")?;
            ensure(value.bits() <= width.into(), p.at(), "integer is too large for the bit width of specified type")?;
            Ok(Int::from_big(width, &value))
        };
        let low = bound(self)?;
        self.expect(b',', "expected ','")?;
        Ok((low, bound(self)?))
    }

    fn byte_ranges(&mut self) -> Result<Box<[(Int, Int)]>> {
        self.expect(b'(', "expected '('")?;
        ensure(!self.is(b')'), self.at(), "expected '('")?;
        let ranges = self.list(b')', "expected ')'", |p| {
            p.parenthesised(|p| {
                let (low, high) = p.int_pair(64)?;
                ensure(low != high, p.at(), "the range should not represent the full or empty set!")
                    .map(|()| (low, high))
            })
        })?;
        let bounds: Vec<i64> = ranges.iter().flat_map(|(low, high)| [low.low_i64(), high.low_i64()]).collect();
        ensure(bounds.is_sorted_by(|a, b| a < b), self.at(), "Invalid (unordered or overlapping) range list")?;
        Ok(ranges.into())
    }

    /// `attributes #0 = { ... }`
    pub(super) fn attribute_group(&mut self) -> Result<()> {
        let at = self.advance().at;
        ensure(self.token.kind == Kind::Number(b'#'), self.at(), "expected attribute group id")?;
        let number = self.advance().digits().unwrap_or(0) as u32;
        self.expect(b'=', "expected '=' here")?;
        self.expect(b'{', "expected '{' here")?;
        let attributes = self.function_attributes(true)?.own;
        self.expect(b'}', "unterminated attribute group")?;
        ensure(!attributes.is_empty(), at, "attribute group has no attributes")?;
        self.groups.definitions.entry(number).or_default().extend(attributes);
        Ok(())
    }

    /// Gives functions, calls and variables the attributes of the groups that they name.
    pub(super) fn finish_attribute_groups(&mut self) {
        let AttributeGroups { definitions, references } = std::mem::take(&mut self.groups);
        let ctx = &mut self.module.ctx;
        let mut merged: FxHashMap<(AttrList, Groups), AttrList> = FxHashMap::default();
        for (id, call, groups) in references {
            let members =
                |groups: &Groups| groups.iter().filter_map(|group| definitions.get(group)).flatten().cloned().collect();
            let global = &mut self.module.globals[id];
            let list = match (&mut global.kind, call) {
                (GlobalKind::Function(function), None) => Some(&mut function.attrs),
                (GlobalKind::Function(function), Some(call)) => {
                    function.body.as_mut().and_then(|body| body[call].op.call_mut()).map(|call| &mut call.attrs)
                }
                (GlobalKind::Variable(variable), _) => {
                    variable.attrs = ctx.attr_set(&[ctx.attrs(variable.attrs).to_vec(), members(&groups)].concat());
                    None
                }
                _ => None,
            };
            let Some(list) = list else { continue };
            *list = *merged.entry((*list, groups)).or_insert_with_key(|(list, groups)| {
                let mut data = ctx.attr_list_data(*list).clone();
                data.function = ctx.attr_set(&[ctx.attrs(data.function).to_vec(), members(groups)].concat());
                ctx.attr_list(data)
            });
            if call.is_none()
                && let Some(align) = take_alignment(ctx, list)
            {
                global.align = Some(align);
            }
        }
    }
}

/// Removes `align` from a function's attributes, where it stands for the alignment of the function itself.
pub(super) fn take_alignment(ctx: &mut flint_ir::Context, list: &mut AttrList) -> Option<Align> {
    let align = ctx.attr_align(ctx.attr_list_data(*list).function)?;
    let mut data = ctx.attr_list_data(*list).clone();
    data.function = ctx.without_attr(data.function, AttrKind::Align);
    *list = ctx.attr_list(data);
    Some(align)
}

/// `elementtype(ty)`
pub(super) fn element_type(ty: Type) -> Attribute {
    Attribute::Type(AttrKind::ElementType, ty)
}
