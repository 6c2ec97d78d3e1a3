//! What the attributes of two functions say of inlining one into the other.

use flint_ir::AttrSet;

use super::table::{Inlining, of_attribute};
use crate::analysis::denormals::Denormals;
use crate::ir::calls::{attributes_of, edit_attributes};
use crate::prelude::*;

/// The levels of stack protection, weakest first.
const PROTECTORS: [AttrKind; 3] = [AttrKind::Ssp, AttrKind::SspStrong, AttrKind::SspReq];

const VECTOR_WIDTH: &str = "min-legal-vector-width";

/// The attributes of a set that follow a rule. A string attribute whose value is `"false"` is as good as absent.
fn following(ctx: &Context, set: AttrSet, rule: Inlining) -> impl Iterator<Item = &Attribute> {
    ctx.attrs(set).iter().filter(move |attribute| {
        let is_off = matches!(attribute, Attribute::String(_, value) if ctx.text(*value) == b"false");
        !is_off && of_attribute(ctx, attribute).1 == rule
    })
}

/// Whether the callee's code computes the same in the caller. Not even `alwaysinline` overrides this.
pub(crate) fn keeps_meaning(f: &Func, callee: GlobalId) -> bool {
    let (ctx, [ours, theirs]) = (f.ctx(), [f.id, callee].map(|id| attributes_of(f.module, id).function));
    Denormals::of(ctx, theirs).holds_in(Denormals::of(ctx, ours))
        && (ctx.has_attr(ours, AttrKind::StrictFp) || !ctx.has_attr(theirs, AttrKind::StrictFp))
}

/// Whether the callee is compiled for the same target and instrumentation as the caller.
pub(crate) fn agree(f: &Func, callee: GlobalId) -> bool {
    let (ctx, [ours, theirs]) = (f.ctx(), [f.id, callee].map(|id| attributes_of(f.module, id).function));
    let features = |set| {
        let list = ctx.attr_string(set, "target-features").unwrap_or_default();
        list.split(|&byte| byte == b',').filter(|word| word.starts_with(b"+"))
    };
    let has_no_builtins = ctx.attr_string(ours, "no-builtins").is_some();
    let is_provided = |needed: &Attribute| {
        ctx.attrs(ours).contains(needed) || (has_no_builtins && matches!(needed, Attribute::String(..)))
    };
    following(ctx, ours, Inlining::Same).eq(following(ctx, theirs, Inlining::Same))
        && following(ctx, theirs, Inlining::Needed).all(is_provided)
        && features(theirs).all(|feature| features(ours).any(|own| own == feature))
        && (features(ours).eq(features(theirs)) || !passes_wide_vectors(f, callee))
}

/// Whether a function makes a call whose registers depend on its features, as with and without AVX.
fn passes_wide_vectors(f: &Func, function: GlobalId) -> bool {
    fn is_wide(ctx: &Context, ty: Type) -> bool {
        match ctx.fields(ty) {
            Some(fields) => fields.iter().any(|&field| is_wide(ctx, field)),
            None if ctx.is_aggregate(ty) => ctx.element_type(ty, 0).is_some_and(|element| is_wide(ctx, element)),
            None => ctx.is_vector(ty) && ctx.bits_of(ty) > 128,
        }
    }
    let Some(body) = f.module.globals[function].function().and_then(|function| function.body.as_deref()) else {
        return false;
    };
    body.all_insts().filter(|&inst| body[inst].op.call().is_some()).any(|call| {
        let mut types = body.call_args(call).iter().map(|&arg| body.type_of(f.ctx(), arg)).chain([body[call].ty]);
        let named = f.module.as_global(body.operand(call, 0));
        !named.is_some_and(|id| f.module.globals[id].has_reserved_name()) && types.any(|ty| is_wide(f.ctx(), ty))
    })
}

/// The value of a string attribute of a function, if it is a number.
pub(crate) fn number(module: &Module, function: GlobalId, key: &str) -> Option<u64> {
    str::from_utf8(module.ctx.attr_string(attributes_of(module, function).function, key)?).ok()?.parse().ok()
}

/// Makes the caller's attributes true of the callee's code too.
pub(crate) fn merge(f: &mut Func, callee: GlobalId) {
    let theirs = attributes_of(f.module, callee).function;
    let widths = [f.id, callee].map(|id| number(f.module, id, VECTOR_WIDTH));
    edit_attributes(f.module, f.id, |ctx, data| {
        let ours = data.function;
        let mut merged = ctx.attrs(ours).to_vec();
        for shared in following(ctx, ours, Inlining::Both) {
            let is_implied =
                shared.kind() == Some(AttrKind::MustProgress) && ctx.has_attr(theirs, AttrKind::WillReturn);
            if !is_implied && !ctx.attrs(theirs).contains(shared) {
                merged.retain(|attribute| attribute != shared);
            }
        }
        // Only `alwaysinline` gets here with something that is needed and lacking.
        for gained in following(ctx, theirs, Inlining::Either).chain(following(ctx, theirs, Inlining::Needed)) {
            match merged.iter_mut().find(|own| has_same_name(own, gained)) {
                Some(own) if is_stronger(ctx, gained, own) => *own = gained.clone(),
                Some(_) => {}
                None => merged.push(gained.clone()),
            }
        }
        // A function that does not state its widest vector may have any.
        if widths[0].is_some_and(|own| widths[1].is_none_or(|needed| needed > own)) {
            let is_width = |attribute: &Attribute| matches!(attribute, Attribute::String(key, _) if ctx.text(*key) == VECTOR_WIDTH.as_bytes());
            merged.retain(|attribute| !is_width(attribute));
            merged.extend(ctx.attrs(theirs).iter().find(|attribute| is_width(attribute)).cloned());
        }
        let level = |set| PROTECTORS.iter().rposition(|&kind| ctx.has_attr(set, kind));
        if let (Some(own), Some(needed)) = (level(ours), level(theirs)) {
            merged.retain(|attribute| of_attribute(ctx, attribute).1 != Inlining::Protector);
            merged.push(Attribute::Flag(PROTECTORS[own.max(needed)]));
        }
        data.function = ctx.attr_set(&merged);
    });
}

fn has_same_name(a: &Attribute, b: &Attribute) -> bool {
    match (a, b) {
        (Attribute::String(a, _), Attribute::String(b, _)) => a == b,
        _ => a.kind() == b.kind(),
    }
}

/// Whether one value of a string attribute asks for more than another: it is on, or it probes in smaller steps.
fn is_stronger(ctx: &Context, a: &Attribute, b: &Attribute) -> bool {
    let (&Attribute::String(_, a), &Attribute::String(_, b)) = (a, b) else { return false };
    let size = |value| str::from_utf8(ctx.text(value)).ok()?.parse::<u64>().ok();
    ctx.text(b) == b"false" || size(a).zip(size(b)).is_some_and(|(a, b)| a < b)
}
