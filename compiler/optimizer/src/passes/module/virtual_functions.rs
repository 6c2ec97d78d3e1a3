//! Finds which entries of virtual tables can be called, in a module that promises to load them only by type.

use super::references::globals_in;
use crate::prelude::*;

/// The `!vcall_visibility` of a table whose every call is in this module.
const TRANSLATION_UNIT: u64 = 2;

#[derive(Default)]
pub(super) struct VirtualTables {
    /// The tables that do not keep their functions alive.
    closed: FxHashSet<GlobalId>,
    /// For each function, those that it may load from a table.
    calls: FxHashMap<GlobalId, Vec<GlobalId>>,
}

impl VirtualTables {
    pub(super) fn find(module: &Module) -> Option<VirtualTables> {
        let ctx = &module.ctx;
        ctx.md_as_int(module.flag("Virtual Function Elim")?).filter(|flag| !flag.is_zero())?;
        let number = |node| ctx.md_as_int(ctx.md_operand(node, 0)?)?.to_u64();
        let mut tables = VirtualTables::default();
        let mut by_type = FxHashMap::<Metadata, Vec<(GlobalId, u64)>>::default();
        for (id, global) in module.globals.variables().filter(|(_, global)| !global.is_declaration()) {
            let visibility = global.attachment(MdKind::VCALL_VISIBILITY).and_then(number);
            for &(_, node) in global.attachments.iter().filter(|attachment| attachment.0 == MdKind::TYPE) {
                by_type.entry(ctx.md_operand(node, 1)?).or_default().push((id, number(node)?));
                if visibility == Some(TRANSLATION_UNIT) {
                    tables.closed.insert(id);
                }
            }
        }
        for (id, body) in module.globals.bodies() {
            for load in body.all_insts() {
                let intrinsic = body.callee(load).and_then(|callee| module.as_intrinsic(callee));
                if !matches!(intrinsic, Some(Intrinsic::TypeCheckedLoad | Intrinsic::TypeCheckedLoadRelative)) {
                    continue;
                }
                let &[_, offset, ty] = body.call_args(load) else { unreachable!("the verifier checks the signature") };
                let offset = offset.as_const().and_then(|offset| ctx.as_int(offset)?.to_u64());
                for &(table, start) in by_type.get(&body.as_metadata(ty)?).into_iter().flatten() {
                    match offset.and_then(|offset| function_at(module, table, start.checked_add(offset)?)) {
                        Some(callee) => tables.calls.entry(id).or_default().push(callee),
                        None => _ = tables.closed.remove(&table),
                    }
                }
            }
        }
        Some(tables)
    }

    pub(super) fn is_closed(&self, id: GlobalId) -> bool {
        self.closed.contains(&id)
    }

    pub(super) fn called_by(&self, id: GlobalId) -> &[GlobalId] {
        self.calls.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Puts zeros in the entries that name a function which is about to go.
    pub(super) fn clear_slots(&self, module: &mut Module, dead: &[GlobalId]) {
        let dead: FxHashSet<GlobalId> = dead.iter().copied().collect();
        for id in module.globals.ids().filter(|id| self.closed.contains(id) && !dead.contains(id)).collect::<Vec<_>>() {
            let variable = module.globals[id].variable_mut().expect("a table is a variable");
            variable.initializer = variable.initializer.map(|table| without(&mut module.ctx, table, &dead));
        }
    }
}

/// The one function that the entry at an offset names, as a pointer or as a distance from the table.
fn function_at(module: &Module, table: GlobalId, mut offset: u64) -> Option<GlobalId> {
    let (ctx, mut entry) = (&module.ctx, module.globals[table].variable()?.initializer?);
    while let ConstantKind::Aggregate(elements) = ctx.constant(entry) {
        let ty = ctx.constant_type(entry);
        let start = |index: usize| {
            if ctx.is_struct(ty) { ctx.field_offset(ty, index) } else { index as u64 * ctx.stride_in(ty) }
        };
        let index = if ctx.is_struct(ty) {
            (0..elements.len()).rfind(|&index| start(index) <= offset)?
        } else {
            usize::try_from(offset.checked_div(ctx.stride_in(ty))?).ok()?
        };
        (entry, offset) = (*elements.get(index)?, offset - start(index));
    }
    let mut named = Vec::new();
    globals_in(ctx, entry, &mut named);
    named.retain(|&id| id != table);
    match named[..] {
        [id] if offset == 0 && module.globals[id].function().is_some() => Some(id),
        _ => None,
    }
}

fn without(ctx: &mut Context, constant: Constant, dead: &FxHashSet<GlobalId>) -> Constant {
    if let ConstantKind::Aggregate(elements) = ctx.constant(constant) {
        let mut elements = elements.to_vec();
        for element in &mut elements {
            *element = without(ctx, *element, dead);
        }
        return ctx.with_operands(constant, &elements);
    }
    let mut named = Vec::new();
    globals_in(ctx, constant, &mut named);
    if named.iter().any(|id| dead.contains(id)) { ctx.zero(ctx.constant_type(constant)) } else { constant }
}
