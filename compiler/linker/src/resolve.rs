//! Symbol resolution: which of two definitions of one name wins, by linkage and by comdat.

use flint_ir::{
    ComdatId, ComdatKind, DllStorage, Function, Global, GlobalId, GlobalKind, Linkage, Metadata, Module, UnnamedAddr,
    Variable, Visibility,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Options, Result};

/// The source's definitions that win.
#[derive(Default)]
pub(crate) struct Chosen {
    /// Those that are copied in any case.
    pub roots: Vec<GlobalId>,
    /// Those that are copied as soon as another member of their comdat is.
    pub companions: FxHashMap<ComdatId, Vec<GlobalId>>,
    /// For each comdat of the source, the destination's of the same name.
    pub comdats: Vec<Option<ComdatId>>,
    /// The source's comdats that give way to the destination's.
    pub lost_comdats: FxHashSet<ComdatId>,
}

/// The destination's global that a source's global links against.
pub(crate) fn counterpart(destination: &Module, global: &Global) -> Option<GlobalId> {
    let id = destination.globals.find(global.name()).filter(|_| !global.linkage.is_local())?;
    (!destination.globals[id].linkage.is_local()).then_some(id)
}

pub(crate) fn is_only_declared(global: &Global) -> bool {
    global.is_declaration() || global.linkage == Linkage::AvailableExternally
}

pub(crate) fn resolve(destination: &mut Module, source: &mut Module, options: Options) -> Result<Chosen> {
    let by_name: FxHashMap<&[u8], usize> = destination.comdats.iter().map(|ours| &*ours.name).zip(0..).collect();
    let comdats =
        Vec::from_iter(source.comdats.iter().map(|theirs| by_name.get(&*theirs.name).copied().map(ComdatId::new)));
    let wins = |(index, ours): (usize, &Option<ComdatId>)| {
        ours.map_or(Ok(true), |ours| resolve_comdat(destination, ours.index(), source, ComdatId::new(index)))
    };
    let comdat_wins = comdats.iter().enumerate().map(wins).collect::<Result<Vec<_>>>()?;
    let won = (0..comdats.len()).filter(|&index| comdat_wins[index]).filter_map(|index| comdats[index]);
    let replaced = won.filter(|ours| destination.comdats[ours.index()].kind == ComdatKind::Largest).collect();
    drop_members(destination, &replaced);
    let globals = &source.globals;
    let order: Vec<GlobalId> = globals
        .variables()
        .chain(globals.functions())
        .chain(globals.aliases())
        .chain(globals.ifuncs())
        .map(|(id, _)| id)
        .collect();
    let lost_comdats = (0..comdats.len()).filter(|&index| !comdat_wins[index]).map(ComdatId::new).collect();
    let mut chosen = Chosen { comdats, lost_comdats, ..Chosen::default() };
    for id in order {
        let other = counterpart(destination, &source.globals[id]);
        let appends = source.globals[id].linkage == Linkage::Appending;
        let wanted =
            !options.only_needed || appends || other.is_some_and(|other| destination.globals[other].is_declaration());
        if let Some(other) = other.filter(|_| wanted && !appends) {
            reconcile(&mut destination.globals[other], &mut source.globals[id]);
        }
        let global = &source.globals[id];
        if global.is_declaration() || global.comdat.is_some_and(|comdat| !comdat_wins[comdat.index()]) {
            continue;
        }
        let wins = |other| Ok::<bool, String>(options.overrides || source_wins(destination, other, source, id)?);
        if wanted && other.map_or(Ok(options.overrides || !global.linkage.is_discardable()), wins)? {
            chosen.roots.push(id);
        } else if let Some(comdat) = global.comdat.filter(|_| global.linkage.is_link_once() && other.is_none()) {
            chosen.companions.entry(comdat).or_default().push(id);
        }
    }
    Ok(chosen)
}

/// Makes two globals of one name promise only what both do.
fn reconcile(ours: &mut Global, theirs: &mut Global) {
    let both_declared = ours.is_declaration() && theirs.is_declaration();
    if let (Some(a), Some(b), true) = (ours.variable_mut(), theirs.variable_mut(), both_declared) {
        (a.constant, b.constant) = (a.constant && b.constant, a.constant && b.constant);
    }
    if ours.linkage == Linkage::Common && theirs.linkage == Linkage::Common {
        (ours.align, theirs.align) = (ours.align.max(theirs.align), ours.align.max(theirs.align));
    }
    let visibility = [Visibility::Hidden, Visibility::Protected]
        .into_iter()
        .find(|least| [ours.visibility, theirs.visibility].contains(least));
    let unnamed: Option<UnnamedAddr> = ours.unnamed_addr.min(theirs.unnamed_addr);
    for global in [ours, theirs] {
        (global.visibility, global.unnamed_addr) = (visibility.unwrap_or(Visibility::Default), unnamed);
    }
}

fn source_wins(destination: &Module, ours: GlobalId, source: &Module, theirs: GlobalId) -> Result<bool> {
    use Linkage::*;
    let (ours, theirs) = (&destination.globals[ours], &source.globals[theirs]);
    Ok(match (ours.linkage, theirs.linkage) {
        (Appending, _) | (_, Appending) => true,
        _ if is_only_declared(theirs) && theirs.dll_storage == Some(DllStorage::Import) => is_only_declared(ours),
        _ if is_only_declared(theirs) => ours.is_declaration(),
        _ if is_only_declared(ours) => true,
        (Common, Common) => source.ctx.size_of(theirs.value_type) > destination.ctx.size_of(ours.value_type),
        (held, Common) => held.is_weak_for_linker(),
        (held, offered) if offered.is_weak_for_linker() => held.is_link_once() && !offered.is_link_once(),
        (held, _) if held.is_weak_for_linker() => true,
        _ => return Err(format!("Linking globals named '{}': symbol multiply defined!", theirs.name().escape_ascii())),
    })
}

/// The global that an aliasee is an address in.
fn base_of(module: &Module, aliasee: flint_ir::Constant) -> Option<GlobalId> {
    let innermost =
        std::iter::successors(Some(aliasee), |&outer| module.ctx.constant(outer).operands().first().copied()).last()?;
    module.ctx.as_global(innermost)
}

/// The variable whose size or contents decide among comdats of this name.
fn comdat_leader<'m>(module: &'m Module, name: &[u8]) -> std::result::Result<&'m Global, &'static str> {
    let aliasee = |global: &&'m Global| match global.kind {
        GlobalKind::Alias(target) => base_of(module, target).map(|id| &module.globals[id]),
        _ => None,
    };
    let named = module.globals.find(name).map(|id| &module.globals[id]);
    match std::iter::successors(named, aliasee).take(module.globals.count()).last() {
        Some(global) if global.variable().is_some() => Ok(global),
        Some(Global { kind: GlobalKind::Alias(_), .. }) => Err("COMDAT key involves incomputable alias size."),
        _ => Err("GlobalVariable required for data dependent selection!"),
    }
}

/// Whether the members of a source's comdat are linked.
fn resolve_comdat(destination: &mut Module, index: usize, source: &mut Module, id: ComdatId) -> Result<bool> {
    use ComdatKind::*;
    let theirs = source.comdats[id.index()].clone();
    let fail = |problem: &str| format!("Linking COMDATs named '{}': {problem}", theirs.name.escape_ascii());
    let kind = match (destination.comdats[index].kind, theirs.kind) {
        (Any, Largest) | (Largest, Any) => Largest,
        (ours, theirs) if ours == theirs => ours,
        _ => return Err(fail("invalid selection kinds!")),
    };
    (destination.comdats[index].kind, source.comdats[id.index()].kind) = (kind, kind);
    if matches!(kind, Any | NoDeduplicate) {
        return Ok(kind == NoDeduplicate);
    }
    let describe = |module: &Module| {
        let leader = comdat_leader(module, &theirs.name).map_err(fail)?;
        let contents =
            leader.constants().next().map(|value| flint_ir::print::Printer::new(module).typed(value.into()).take());
        Ok::<_, String>((module.ctx.size_of(leader.value_type), contents))
    };
    let (ours, theirs) = (describe(destination)?, describe(source)?);
    match kind {
        ExactMatch if ours != theirs => return Err(fail("ExactMatch violated!")),
        SameSize if ours.0 != theirs.0 => return Err(fail("SameSize violated!")),
        _ => {}
    }
    Ok(kind == Largest && theirs.0 > ours.0)
}

/// Removes the members of comdats that are replaced, and leaves declarations of those that something names.
fn drop_members(module: &mut Module, comdats: &FxHashSet<ComdatId>) {
    if comdats.is_empty() {
        return;
    }
    let in_comdat = |id: GlobalId| module.globals[id].comdat.is_some_and(|comdat| comdats.contains(&comdat));
    let is_member = |&id: &GlobalId| match module.globals[id].kind {
        GlobalKind::Alias(target) => base_of(module, target).is_some_and(in_comdat),
        _ => in_comdat(id),
    };
    let members: Vec<GlobalId> = module.globals.ids().filter(is_member).collect();
    for &id in &members {
        let global = &mut module.globals[id];
        global.kind = match &global.kind {
            GlobalKind::Variable(variable) => GlobalKind::Variable(Variable { initializer: None, ..variable.clone() }),
            GlobalKind::Function(function) => {
                GlobalKind::Function(Function { conv: function.conv, attrs: function.attrs, ..Function::default() })
            }
            _ if module.ctx.is_function(global.value_type) => GlobalKind::Function(Function::default()),
            _ => GlobalKind::Variable(Variable::default()),
        };
        (global.linkage, global.comdat) = (Linkage::External, None);
        global.attachments.clear();
    }
    let used = mentioned_globals(module);
    for id in members.into_iter().filter(|id| !used.contains(id)) {
        module.globals.remove(id);
    }
}

/// The globals that code, initialisers or metadata name.
fn mentioned_globals(module: &Module) -> FxHashSet<GlobalId> {
    let ctx = &module.ctx;
    let mut roots: Vec<_> = (0..ctx.metadata_count()).filter_map(|at| ctx.md_as_constant(Metadata::new(at))).collect();
    for (_, global) in module.globals.iter() {
        roots.extend(global.constants());
    }
    for (_, body) in module.globals.bodies() {
        for inst in body.all_insts() {
            roots.extend(body.operands(inst).iter().filter_map(|operand| operand.as_const()));
            let described = body.debug_records(inst).iter().flat_map(|record| &record.operands);
            roots.extend(
                described.flat_map(|&operand| body.meta(operand).values()).filter_map(|value| value.as_const()),
            );
        }
    }
    let (mut seen, mut globals) = (FxHashSet::default(), FxHashSet::default());
    for root in roots {
        ctx.walk_constant(root, |constant| {
            globals.extend(ctx.constant(constant).global());
            seen.insert(constant)
        });
    }
    globals
}
