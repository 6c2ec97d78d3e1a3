//! Matches function types against the signatures in the table, and derives attributes from them.
//!
//! A signature is `RESULT(PARAMETER, ...)`. Each part is a type pattern followed by attribute keywords:
//!
//! | pattern | matches |
//! |---|---|
//! | `void`, `i32`, `double`, `ptr`, `token`, `metadata` | that type |
//! | `Int`, `Float`, `Ptr`, `Vector`, `Any` | any such type, which becomes the next overload; `Int` and `Float` also vectors |
//! | `T0` | overload 0 |
//! | `Lane0` | the lane type of overload 0 |
//! | `Mask0` | `i1` in the shape of overload 0 |
//! | `Half0` | overload 0 with half as many lanes |
//! | `{A+B}` | a literal struct |
//! | `...` | variadic arguments |

use super::Intrinsic;
use crate::{
    AttrKind, AttrList, AttrListData, AttrSet, Attribute, Context, FloatKind, Int, MemoryEffects, Type, TypeKind,
};

/// How a function type differs from an intrinsic's signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignatureMismatch {
    /// In the return type.
    Result,
    /// In the number or types of the parameters.
    Parameters,
    /// In whether it is variadic.
    Variadic,
}

fn pattern(part: &str) -> &str {
    part.split(' ').next().unwrap_or(part)
}

impl Intrinsic {
    /// The result, then the parameters.
    fn parts(self) -> impl Iterator<Item = &'static str> {
        self.signature().split(['(', ',', ')']).map(str::trim).filter(|part| !part.is_empty())
    }

    /// Whether its name carries type suffixes.
    pub fn is_overloaded(self) -> bool {
        self.signature().contains(|letter: char| letter.is_ascii_uppercase())
    }

    /// The number of fixed parameters.
    pub fn parameter_count(self) -> usize {
        self.parts().skip(1).filter(|&part| part != "...").count()
    }

    /// Whether further arguments may follow the fixed ones.
    pub fn is_variadic(self) -> bool {
        self.signature().ends_with("...)")
    }

    /// The overloaded types that make the function type `ty` an instance of this intrinsic.
    pub fn overloads(self, ctx: &Context, ty: Type) -> Result<Vec<Type>, SignatureMismatch> {
        let (ret, params, variadic) = ctx.signature(ty);
        let mut slots: Vec<(&str, Type, SignatureMismatch)> = Vec::new();
        for (index, (part, &ty)) in self.parts().zip([ret].iter().chain(params)).enumerate() {
            let blame = if index == 0 { SignatureMismatch::Result } else { SignatureMismatch::Parameters };
            match (pattern(part).strip_prefix('{'), ctx.type_kind(ty)) {
                (None, _) => slots.push((pattern(part), ty, blame)),
                (Some(members), TypeKind::Struct { fields, packed: false })
                    if fields.len() == members.split('+').count() =>
                {
                    let members = members.trim_end_matches('}').split('+');
                    slots.extend(members.zip(fields).map(|(member, &field)| (member, field, blame)));
                }
                (Some(_), _) => return Err(blame),
            }
        }
        let is_overload = |pattern: &str| matches!(pattern, "Int" | "Float" | "Ptr" | "Vector" | "Any");
        let overloads: Vec<Type> = slots.iter().filter(|slot| is_overload(slot.0)).map(|slot| slot.1).collect();
        // A type that follows from an overload is not to blame if the overload itself is wrong.
        let is_wrong = |slot: &&(&str, Type, SignatureMismatch)| !matches(ctx, slot.0, slot.1, &overloads);
        let is_derived = |pattern: &str| pattern.starts_with(['T', 'L', 'M', 'H']);
        match slots.iter().filter(|slot| !is_derived(slot.0)).find(is_wrong).or_else(|| slots.iter().find(is_wrong)) {
            _ if params.len() < self.parameter_count() => Err(SignatureMismatch::Parameters),
            Some(slot) => Err(slot.2),
            None if params.len() != self.parameter_count() => Err(SignatureMismatch::Parameters),
            None if variadic != self.is_variadic() => Err(SignatureMismatch::Variadic),
            None => Ok(overloads),
        }
    }

    /// The attributes of its declaration with the function type `ty`.
    pub fn attributes(self, ctx: &mut Context, ty: Type) -> AttrList {
        let traits = self.traits();
        let mut function: Vec<Attribute> = traits.flags.iter().copied().map(Attribute::Flag).collect();
        function.extend((traits.memory != MemoryEffects::ANY).then(|| Attribute::memory(traits.memory)));
        let result_width = ctx.int_width(ctx.scalar_type(ctx.signature(ty).0)).unwrap_or(1);
        let attribute = |word: &str| match word {
            "nocapture" => Some(Attribute::NO_CAPTURE),
            "ordering" if result_width > 1 => {
                let range = (Int::all_ones(result_width), Int::new(result_width, 2));
                Some(Attribute::Ranges(AttrKind::Range, Box::new([range])))
            }
            _ => AttrKind::from_name(word).map(Attribute::Flag),
        };
        let sets = self.parts().map(|part| part.split(' ').skip(1).filter_map(attribute).collect::<Vec<_>>());
        let mut params: Vec<AttrSet> = sets.map(|set| ctx.attr_set(&set)).collect();
        let data = AttrListData { function: ctx.attr_set(&function), ret: params.remove(0), params };
        ctx.attr_list(data)
    }
}

fn matches(ctx: &Context, pattern: &str, ty: Type, overloads: &[Type]) -> bool {
    let scalar = ctx.scalar_type(ty);
    match pattern {
        "Int" => ctx.is_int(scalar),
        "Float" => ctx.is_float(scalar),
        "Ptr" => ctx.is_ptr(ty),
        "Vector" => ctx.is_vector(ty),
        "Any" => true,
        "void" => ty == Type::VOID,
        "ptr" => ty == Type::PTR,
        "token" => ty == Type::TOKEN,
        "metadata" => ty == Type::METADATA,
        _ if let Some(kind) = FloatKind::from_name(pattern) => ty == Type::float(kind),
        _ if let Some(width) = pattern.strip_prefix('i') => ctx.int_width(ty) == width.parse().ok(),
        _ => {
            let (relation, number) = pattern.split_at(pattern.len() - 1);
            let Some(&base) = number.parse().ok().and_then(|number: usize| overloads.get(number)) else { return false };
            let same_shape = ctx.vector_shape(ty) == ctx.vector_shape(base);
            match relation {
                "T" => ty == base,
                "Lane" => ctx.is_vector(base) && ty == ctx.scalar_type(base),

                "Half" => {
                    let doubled = ctx.vector_shape(ty).map(|(len, scalable)| (len.saturating_mul(2), scalable));
                    scalar == ctx.scalar_type(base) && doubled == ctx.vector_shape(base)
                }
                _ => same_shape && scalar == Type::I1,
            }
        }
    }
}
