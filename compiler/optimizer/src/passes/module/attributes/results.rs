//! What is true of everything that a function returns.

use flint_ir::Captures;

use super::parameters::Usage;
use crate::facts::is_poison_source;
use crate::ir::calls::attributes_of;
use crate::prelude::*;

pub(super) fn infer(f: &Func) -> List<AttrKind> {
    let ends = f.blocks().map(|block| f.end(block)).filter(|&end| f[end].op == Op::Ret);
    let results: List<Value> = ends.filter_map(|end| f.operands(end).first().copied()).collect();
    let mut found = List::new();
    let Some(&first) = results.first() else { return found };
    if f.is_pointer(first) {
        if results.iter().all(|&result| is_fresh(f, result)) {
            found.push(AttrKind::NoAlias);
        }
        if results.iter().all(|&result| f.is_non_zero(result)) {
            found.push(AttrKind::NonNull);
        }
    }
    // An attribute that was there already may turn a result into poison. A sanitizer checks `noundef` at the call.
    let declared = f.ctx().attrs(attributes_of(f.module, f.id).ret);
    let may_poison = declared.iter().any(|attribute| {
        is_poison_source(f.ctx(), attribute) && attribute.kind().is_none_or(|kind| !found.contains(&kind))
    });
    let is_defined = |&result: &Value| f.is_well_defined(result);
    if !may_poison && !f.is_marked(AttrKind::SanitizeMemory) && results.iter().all(is_defined) {
        found.push(AttrKind::NoUndef);
    }
    found
}

/// Whether a pointer is null, or into memory that was allocated here and is known nowhere else.
fn is_fresh(f: &Func, pointer: Value) -> bool {
    let is_fresh_object = |&object: &Value| match object {
        Value::Inst(_) if f.value_has(object, AttrKind::NoAlias) => {
            !Usage::of(f, object).captures.intersects(Captures::PROVENANCE)
        }
        // An offset from null is not based on any object, and cannot be used to reach one.
        _ => f.is_zero(object) && !f.null_is_valid(object),
    };
    f.underlying_objects(pointer).is_some_and(|objects| objects.iter().all(is_fresh_object))
}
