//! The attributes of parameters and results.

use flint_ir::AttrKind::{self, *};
use flint_ir::{AttrList, AttrSet, Attribute, Type, TypeKind};

use crate::report::Subject;
use crate::{Checked, Verifier};

const INCOMPATIBLE: [(AttrKind, AttrKind); 6] = [
    (InAlloca, ReadOnly),
    (StructRet, Returned),
    (ZeroExt, SignExt),
    (ReadNone, ReadOnly),
    (ReadNone, WriteOnly),
    (ReadOnly, WriteOnly),
];

impl Verifier<'_> {
    /// Checks the attributes of a function, or of a call if `owner` is an instruction.
    pub(crate) fn attribute_list(
        &mut self,
        ty: Type,
        list: AttrList,
        owner: Subject,
        is_intrinsic: bool,
        is_asm: bool,
    ) -> Checked {
        let key = (list, ty, matches!(owner, Subject::Value(_)));
        if list == AttrList::EMPTY || self.sound_attributes.contains(&key) {
            return Ok(());
        }
        let ctx = self.ctx;
        let (data, (ret, params, _)) = (ctx.attr_list_data(list), ctx.signature(ty));
        if let Some(misplaced) =
            ctx.attrs(data.ret).iter().find(|attribute| attribute.kind().is_some_and(|kind| !kind.fits_return()))
        {
            let text = self.attribute_text(misplaced);
            check!(self, false, "Attribute '{text}' does not apply to function return values", owner);
        }
        let mut sound = self.value_attributes(data.ret, ret, owner).is_ok();
        for (index, (&set, &param)) in data.params.iter().zip(params).enumerate() {
            let has = |kind| ctx.has_attr(set, kind);
            check!(self, is_intrinsic || !has(ImmArg), "immarg attribute only applies to intrinsics", owner);
            check!(
                self,
                is_intrinsic || is_asm || !has(ElementType),
                "Attribute 'elementtype' can only be applied to intrinsics and inline asm.",
                owner
            );
            sound &= self.value_attributes(set, param, owner).is_ok() && !has(ImmArg) && !has(ElementType);
            let repeats = |kind| has(kind) && data.params[..index].iter().any(|&earlier| ctx.has_attr(earlier, kind));
            for kind in [Nest, Returned] {
                let name = kind.name();
                check!(self, !repeats(kind), "More than one parameter has attribute {name}!", owner);
            }
            let same_bits =
                param == ret || ctx.is_vector(param) && ctx.is_vector(ret) && ctx.bits_of(param) == ctx.bits_of(ret);
            check!(
                self,
                !has(Returned) || same_bits,
                "Incompatible argument and return types for 'returned' attribute",
                owner
            );
            for kind in [StructRet, SwiftSelf, SwiftAsync, SwiftError] {
                let name = kind.name();
                check!(self, !repeats(kind), "Cannot have multiple '{name}' parameters!", owner);
            }
            check!(self, !has(StructRet) || index < 2, "Attribute 'sret' is not on first or second parameter!", owner);
            check!(self, !has(InAlloca) || index + 1 == params.len(), "inalloca isn't on the last parameter!", owner);
        }
        self.function_attributes(ty, list, owner)?;
        if sound {
            self.sound_attributes.insert(key);
        }
        Ok(())
    }

    pub(crate) fn value_attributes(&mut self, set: AttrSet, ty: Type, owner: Subject) -> Checked {
        let ctx = self.ctx;
        let (attributes, has) = (ctx.attrs(set), |kind| ctx.has_attr(set, kind));
        if attributes.is_empty() {
            return Ok(());
        }
        if let Some(misplaced) =
            attributes.iter().find(|attribute| attribute.kind().is_some_and(|kind| !kind.fits_parameter()))
        {
            let text = self.attribute_text(misplaced);
            check!(self, false, "Attribute '{text}' does not apply to parameters", owner);
        }
        let alone = attributes.len() == 1 + usize::from(has(Range));
        check!(
            self,
            !has(ImmArg) || alone,
            "Attribute 'immarg' is incompatible with other attributes except the 'range' attribute",
            owner
        );
        let ways = [has(ByVal), has(InAlloca), has(Preallocated), has(StructRet) || has(InReg), has(Nest), has(ByRef)];
        let one_way = ways.iter().filter(|&&way| way).count() <= 1;
        check!(
            self,
            one_way,
            "Attributes 'byval', 'inalloca', 'preallocated', 'inreg', 'nest', 'byref', and 'sret' are incompatible!",
            owner
        );
        for (first, second) in INCOMPATIBLE {
            let (a, b) = (first.name(), second.name());
            check!(self, !(has(first) && has(second)), "Attributes '{a} and {b}' are incompatible!", owner);
        }
        for kind in [ReadNone, ReadOnly] {
            let name = kind.name();
            check!(self, !(has(Writable) && has(kind)), "Attributes writable and {name} are incompatible!", owner);
        }
        for attribute in attributes {
            if !ctx.attr_fits_type(attribute, ty) {
                let text = self.attribute_text(attribute);
                let is_range = attribute.kind() == Some(Range) && ctx.is_int(ctx.scalar_type(ty));
                check!(self, !is_range, "Range bit width must match type bit width!", owner);
                check!(self, false, "Attribute '{text}' applied to incompatible type!", owner);
            }
            if let &Attribute::Type(kind @ (ByVal | ByRef | InAlloca | Preallocated), held) = attribute {
                let name = kind.name();
                check!(self, ctx.is_sized(held), "Attribute '{name}' does not support unsized types!", owner);
                check!(
                    self,
                    kind != ByVal || self.may_be_local(held),
                    "'byval' argument has illegal target extension type",
                    owner
                );
                let is_target = matches!(ctx.type_kind(held), TypeKind::Target { .. });
                check!(
                    self,
                    is_target || ctx.size_of(held) < 1 << 32,
                    "huge '{name}' arguments are unsupported",
                    owner
                );
            }
        }
        Ok(())
    }
}
