//! Maps the source's types to the destination's, merging identified structs that have the same members.

use flint_ir::{Context, Module, SideTable, Type, TypeKind};
use rustc_hash::FxHashMap;

pub(crate) struct TypeMap {
    mapped: SideTable<Type, Option<Type>>,
    /// The destination's identified structs, by the literal struct of their members.
    by_members: FxHashMap<Type, Type>,
}

fn literal_form(ctx: &mut Context, ty: Type) -> Option<Type> {
    ctx.fields(ty).map(<[Type]>::to_vec).map(|fields| ctx.struct_type(&fields, ctx.is_packed(ty)))
}

/// A name without the number that keeps it apart from another of the same name.
fn stem(name: &[u8]) -> &[u8] {
    let digits = name.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    name[..name.len() - digits].strip_suffix(b".").filter(|stem| digits > 0 && !stem.is_empty()).unwrap_or(name)
}

impl TypeMap {
    pub fn new(destination: &mut Module) -> TypeMap {
        let structs = destination.used_structs().into_iter().rev();
        TypeMap {
            mapped: SideTable::new(),
            by_members: structs.filter_map(|ty| Some((literal_form(&mut destination.ctx, ty)?, ty))).collect(),
        }
    }

    /// Recursion is bounded by the readers' limit on nesting.
    pub fn map(&mut self, to: &mut Context, from: &Context, ty: Type) -> Type {
        if let Some(mapped) = self.mapped[ty] {
            return mapped;
        }
        let inner: Vec<Type> = from.contained_types(ty).map(|inner| self.map(to, from, inner)).collect();
        let kind = match *from.type_kind(ty) {
            TypeKind::Array { len, .. } => TypeKind::Array { element: inner[0], len },
            TypeKind::Vector { len, scalable, .. } => TypeKind::Vector { element: inner[0], len, scalable },
            TypeKind::Struct { packed, .. } => TypeKind::Struct { fields: inner.into(), packed },
            TypeKind::Function { variadic, .. } => {
                TypeKind::Function { ret: inner[0], params: inner[1..].into(), variadic }
            }
            TypeKind::Target { name, ref ints, .. } => {
                TypeKind::Target { name: to.symbol(from.text(name)), types: inner.into(), ints: ints.clone() }
            }
            TypeKind::Named(_) => {
                let mapped = self.identified(to, from, ty, &inner);
                return *self.mapped[ty].insert(mapped);
            }
            ref simple => simple.clone(),
        };
        *self.mapped[ty].insert(to.intern_type(kind))
    }

    fn identified(&mut self, to: &mut Context, from: &Context, ty: Type, fields: &[Type]) -> Type {
        let (name, packed) = (from.struct_name(ty).unwrap_or(&[]), from.is_packed(ty));
        let namesake = to.named_struct(name).or_else(|| to.named_struct(stem(name)));
        if from.fields(ty).is_none() {
            return namesake.unwrap_or_else(|| to.new_named_struct(name));
        }
        let literal = to.struct_type(fields, packed);
        let fits = |to: &mut Context, known: Type| match literal_form(to, known) {
            Some(members) => members == literal,
            None => !to.holds_type(literal, |inner| inner == known),
        };
        let known = namesake.filter(|&known| fits(to, known)).or(self.by_members.get(&literal).copied());
        let mapped = known.unwrap_or_else(|| to.new_named_struct(name));
        to.set_struct_body(mapped, fields, packed);
        self.by_members.entry(literal).or_insert(mapped);
        mapped
    }
}
