//! Copies globals into the destination, each when it is first reached.

use flint_ir::{
    CastOp, ComdatId, Constant, Flags, Function, GlobalId, GlobalKind, Linkage, Metadata, Module, Op, SideTable,
    TypeKind, Variable, fold,
};
use rustc_hash::FxHashMap;

use crate::resolve::{Chosen, counterpart, is_only_declared};
use crate::types::TypeMap;
use crate::{Options, Result};

pub(crate) struct Mover<'d> {
    pub to: &'d mut Module,
    pub from: Module,
    pub options: Options,
    pub types: TypeMap,
    pub constants: SideTable<Constant, Option<Constant>>,
    pub metadata: SideTable<Metadata, Option<Option<Metadata>>>,
    /// The destination's debug-info types, by their identifiers.
    pub debug_types: FxHashMap<Metadata, Metadata>,
    /// Once set, a global that has not been reached is no longer copied.
    pub globals_done: bool,
    source_has_aliases: bool,
    chosen: Chosen,
    wins: SideTable<GlobalId, bool>,
    globals: SideTable<GlobalId, Option<GlobalId>>,
    private_copies: SideTable<GlobalId, Option<GlobalId>>,
    /// The destination's globals that were made from the source's.
    made: SideTable<GlobalId, bool>,
    /// Globals of the source whose counterparts still lack their contents.
    unfilled: Vec<(GlobalId, GlobalId)>,
    /// The addresses of the destination that moved to another address space, with the casts that stand for them.
    moved: FxHashMap<Constant, Constant>,
}

impl<'d> Mover<'d> {
    pub fn new(to: &'d mut Module, from: Module, chosen: Chosen, options: Options) -> Mover<'d> {
        let mut wins = SideTable::new();
        chosen.roots.iter().for_each(|&id| wins[id] = true);
        let (types, debug_types) = (TypeMap::new(to), crate::translate::debug_types(&to.ctx));
        let source_has_aliases = from.globals.aliases().chain(from.globals.ifuncs()).next().is_some();
        let (constants, metadata, globals, private_copies, made, unfilled, moved) = Default::default();
        Mover {
            to,
            from,
            options,
            types,
            constants,
            metadata,
            debug_types,
            globals_done: false,
            source_has_aliases,
            chosen,
            wins,
            globals,
            private_copies,
            made,
            unfilled,
            moved,
        }
    }

    pub fn move_globals(&mut self) -> Result<()> {
        self.drop_unlinked_constructors();
        let mut next = 0;
        while let Some(&id) = self.chosen.roots.get(next) {
            next += 1;
            let appends = |global: &flint_ir::Global| global.linkage == Linkage::Appending;
            match counterpart(self.to, &self.from.globals[id]) {
                // Another initialiser has reached it already.
                _ if self.globals[id].is_some_and(|ours| self.made[ours]) => {}
                Some(ours) if appends(&self.to.globals[ours]) || appends(&self.from.globals[id]) => {
                    self.append(id, ours)?
                }
                _ => _ = self.global(id),
            }
            while let Some((theirs, ours)) = self.unfilled.pop() {
                self.fill(theirs, ours);
            }
        }
        // Variables keep the order that they had in the source.
        for (id, global) in self.from.globals.variables().filter(|(_, global)| global.linkage != Linkage::Appending) {
            if let Some(ours) = self.globals[id].or_else(|| counterpart(self.to, global)) {
                self.to.globals.move_to_end(ours);
            }
        }
        self.globals_done = true;
        Ok(())
    }

    pub fn finish(self) {
        let lists = ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| self.to.globals.find(name));
        let kept = lists
            .flat_map(|list| self.to.globals[list].constants())
            .flat_map(|list| self.to.ctx.constant(list).operands());
        let kept: rustc_hash::FxHashSet<Constant> = kept.copied().collect();
        for &theirs in self.chosen.roots.iter().filter(|_| self.options.internalize) {
            let Some(global) = self.globals[theirs].map(|ours| &mut self.to.globals[ours]) else { continue };
            if !is_only_declared(global)
                && !global.has_reserved_name()
                && !global.linkage.is_local()
                && !kept.contains(&global.address)
            {
                (global.linkage, global.visibility, global.dll_storage) =
                    (Linkage::Internal, flint_ir::Visibility::Default, None);
            }
        }
        self.to.replace_constants(&self.moved);
        self.to.unique_metadata();
    }

    /// Whether the source's definition is the one to keep. Being asked makes a discardable one needed.
    fn takes_definition(&mut self, id: GlobalId, ours: Option<GlobalId>) -> bool {
        let global = &self.from.globals[id];
        let open = ours.is_none_or(|ours| is_only_declared(&self.to.globals[ours])) && !global.is_declaration();
        if !self.wins[id] && !(open && (global.linkage.is_discardable() || self.options.only_needed)) {
            return false;
        }
        let companions = global.comdat.and_then(|comdat| self.chosen.companions.remove(&comdat)).unwrap_or_default();
        for member in
            companions.into_iter().chain([id]).filter(|&member| !std::mem::replace(&mut self.wins[member], true))
        {
            self.chosen.roots.push(member);
        }
        true
    }

    /// The destination's global that stands for one of the source, unless it is too late to make one.
    pub fn global(&mut self, id: GlobalId) -> Option<GlobalId> {
        let ours = counterpart(self.to, &self.from.globals[id]);
        if self.globals[id].is_none() && !self.globals_done {
            let defined = self.takes_definition(id, ours);
            let created = if defined || ours.is_none() { Some(self.create(id, ours, defined)) } else { ours };
            self.globals[id] = created;
        }
        self.globals[id].or(ours)
    }

    /// Makes a global like the source's `id`, without contents, in place of `replaced`.
    fn create(&mut self, id: GlobalId, replaced: Option<GlobalId>, defined: bool) -> GlobalId {
        let (ty, pointer) = (
            self.ty(self.from.globals[id].value_type),
            self.ty(self.from.ctx.constant_type(self.from.globals[id].address)),
        );
        let (name, local) = (self.from.globals[id].name().to_vec(), self.from.globals[id].linkage.is_local());
        let kind = match self.from.globals[id].kind {
            GlobalKind::Variable(ref variable) => {
                let variable = variable.clone();
                GlobalKind::Variable(Variable { initializer: None, attrs: self.attr_set(variable.attrs), ..variable })
            }
            GlobalKind::Function(Function { conv, attrs, gc, .. }) => GlobalKind::Function(Function {
                conv,
                attrs: self.attr_list(attrs),
                gc: gc.map(|gc| self.symbol(gc)),
                ..Function::default()
            }),
            _ if self.to.ctx.is_function(ty) => GlobalKind::Function(Function::default()),
            _ => GlobalKind::Variable(Variable::default()),
        };
        let reused = replaced.filter(|&ours| self.to.ctx.constant_type(self.to.globals[ours].address) == pointer);
        let ours = reused.unwrap_or_else(|| {
            // A symbol that other modules can see must have its name, so a local one gives way.
            let holder = self.to.globals.find(&name).filter(|_| !local);
            let ours = self.to.add_global(&name, ty, self.to.ctx.address_space(pointer).unwrap_or(0), kind.clone());
            if let Some(holder) = holder {
                [(holder, &[][..]), (ours, &name), (holder, &name)]
                    .into_iter()
                    .for_each(|(id, name)| self.to.globals.rename(id, name));
            }
            ours
        });
        if let Some(old) = replaced.filter(|_| reused.is_none()) {
            let (old_address, address) = (self.to.globals[old].address, self.to.globals[ours].address);
            let cast = self.cast(address, self.to.ctx.constant_type(old_address));
            self.moved.insert(old_address, cast);
            self.to.globals.remove(old);
        }
        self.to.globals.move_to_end(ours);
        self.made[ours] = true;
        let (section, partition, comdat) =
            (self.from.globals[id].section, self.from.globals[id].partition, self.from.globals[id].comdat);
        let [section, partition] = [section, partition].map(|name| name.map(|name| self.symbol(name)));
        let comdat = comdat.filter(|_| defined).map(|comdat| self.comdat(comdat));
        let (theirs, global) = (&self.from.globals[id], &mut self.to.globals[ours]);
        global.linkage =
            if defined || theirs.linkage == Linkage::ExternWeak { theirs.linkage } else { Linkage::External };
        (global.kind, global.value_type, global.section, global.partition, global.comdat) =
            (kind, ty, section, partition, comdat);
        (global.visibility, global.dso_local, global.dll_storage) =
            (theirs.visibility, theirs.dso_local, theirs.dll_storage);
        (global.thread_local, global.unnamed_addr, global.align) =
            (theirs.thread_local, theirs.unnamed_addr, theirs.align);
        global.attachments.clear();
        self.unfilled.extend((defined || theirs.is_declaration()).then_some((id, ours)));
        ours
    }

    pub fn cast(&mut self, address: Constant, ty: flint_ir::Type) -> Constant {
        let op = if self.to.ctx.constant_type(address) == ty { CastOp::BitCast } else { CastOp::AddrSpaceCast };
        fold::constant(&mut self.to.ctx, Op::Cast(op), Flags::empty(), ty, &[address]).unwrap_or(address)
    }

    fn comdat(&mut self, id: ComdatId) -> ComdatId {
        *self.chosen.comdats[id.index()]
            .get_or_insert_with(|| self.to.add_comdat(self.from.comdats[id.index()].clone()))
    }

    fn fill(&mut self, theirs: GlobalId, ours: GlobalId) {
        let attachments = self.from.globals[theirs].attachments.clone();
        self.to.globals[ours].attachments = self.attachments(&attachments);
        match self.from.globals[theirs].kind {
            GlobalKind::Alias(target) => self.to.globals[ours].kind = GlobalKind::Alias(self.aliasee(target)),
            GlobalKind::IFunc(resolver) => self.to.globals[ours].kind = GlobalKind::IFunc(self.aliasee(resolver)),
            GlobalKind::Variable(Variable { initializer, .. }) => {
                let initializer = initializer.and_then(|value| self.constant(value));
                self.to.globals[ours]
                    .variable_mut()
                    .into_iter()
                    .for_each(|variable| variable.initializer = initializer);
            }
            GlobalKind::Function(Function { personality, prefix, prologue, ref mut body, .. }) => {
                // An alias may need a second copy. Otherwise an empty body stays, so that the function still counts as defined.
                let mut body = if self.source_has_aliases { body.clone() } else { body.as_mut().map(std::mem::take) };
                let [personality, prefix, prologue] =
                    [personality, prefix, prologue].map(|held| held.and_then(|held| self.constant(held)));
                body.iter_mut().for_each(|body| self.body(body));
                if let Some(function) = self.to.globals[ours].function_mut() {
                    (function.personality, function.prefix, function.prologue, function.body) =
                        (personality, prefix, prologue, body);
                }
            }
        }
    }

    /// An alias must name the source's own definition, so one that lost to the destination's is kept as a private copy.
    fn aliasee(&mut self, target: Constant) -> Constant {
        let loser = self
            .from
            .ctx
            .as_global(target)
            .filter(|&id| !self.takes_definition(id, counterpart(self.to, &self.from.globals[id])));
        match loser.filter(|&id| !self.from.globals[id].is_declaration()) {
            Some(id) if let Some(copy) = self.private_copies[id] => self.to.globals[copy].address,
            Some(id) => {
                let linkage = std::mem::replace(&mut self.from.globals[id].linkage, Linkage::Internal);
                let copy = self.create(id, None, true);
                self.from.globals[id].linkage = linkage;
                self.private_copies[id] = Some(copy);
                self.to.globals[copy].visibility = flint_ir::Visibility::Default;
                // It may stay in its comdat only if that is the source's own, and so is linked with the alias.
                if self.from.globals[id].comdat.is_some_and(|comdat| self.chosen.lost_comdats.contains(&comdat)) {
                    self.to.globals[copy].comdat = None;
                }
                self.to.globals[copy].address
            }
            None => self.constant(target).unwrap_or(Constant::NULL),
        }
    }

    fn append(&mut self, theirs: GlobalId, ours: GlobalId) -> Result<()> {
        let (ty, name) = (
            self.ty(self.from.globals[theirs].value_type),
            self.from.globals[theirs].name().escape_ascii().to_string(),
        );
        let (a, b, ctx) = (&self.to.globals[ours], &self.from.globals[theirs], &self.to.ctx);
        let section =
            |ctx: &flint_ir::Context, global: &flint_ir::Global| global.section.map(|name| ctx.text(name).to_vec());
        let differences = [
            (
                a.variable().map(|variable| variable.constant) != b.variable().map(|variable| variable.constant),
                "linked with different const'ness!",
            ),
            (a.align != b.align, "with different alignment need to be linked!"),
            (a.visibility != b.visibility, "with different visibility need to be linked!"),
            (a.unnamed_addr != b.unnamed_addr, "with different unnamed_addr need to be linked!"),
            (section(ctx, a) != section(&self.from.ctx, b), "with different section name need to be linked!"),
            (
                ctx.address_space(ctx.constant_type(a.address))
                    != self.from.ctx.address_space(self.from.ctx.constant_type(b.address)),
                "with different address spaces need to be linked!",
            ),
            (ctx.element_type(a.value_type, 0) != ctx.element_type(ty, 0), "with different element types!"),
        ];
        if a.is_declaration() {
            self.global(theirs);
            return Ok(());
        } else if a.linkage != b.linkage {
            return Err(format!(
                "Linking globals named '{name}': can only link appending global with another appending global!"
            ));
        } else if let Some((_, difference)) = differences.iter().find(|difference| difference.0) {
            return Err(format!("Appending variables {difference}"));
        }
        let (old, new) = (a.constants().next(), b.constants().next());
        self.globals[theirs] = Some(ours);
        let new = new.and_then(|list| self.constant(list));
        let lists = [old, new].map(|list| list.and_then(|list| self.to.ctx.elements(list)));
        let (&TypeKind::Array { element, .. }, [Some(old), Some(new)]) = (self.to.ctx.type_kind(ty), lists) else {
            return Err(format!("Linking globals named '{name}': the appending variable is too large"));
        };
        let (ctx, entries) = (&mut self.to.ctx, [old, new].concat());
        let ty = ctx.array_type(element, entries.len() as u64);
        let (list, global) = (ctx.aggregate(ty, &entries), &mut self.to.globals[ours]);
        global.value_type = ty;
        global.map_constants(|_| list);
        Ok(())
    }

    /// Drops the constructors and destructors whose key, a global in a comdat, is not linked.
    fn drop_unlinked_constructors(&mut self) {
        for name in ["llvm.global_ctors", "llvm.global_dtors"] {
            let Some(id) = self.from.globals.find(name) else { continue };
            let Some(mut entries) =
                self.from.globals[id].constants().next().and_then(|list| self.from.ctx.elements(list))
            else {
                continue;
            };
            entries.retain(|&entry| {
                match self.from.ctx.constant(entry).operands().get(2).and_then(|&key| self.from.ctx.as_global(key)) {
                    Some(key) => self.takes_definition(key, counterpart(self.to, &self.from.globals[key])),
                    None => true,
                }
            });
            let (ctx, global) = (&mut self.from.ctx, &mut self.from.globals[id]);
            let Some(element) = ctx.element_type(global.value_type, 0) else { continue };
            global.value_type = ctx.array_type(element, entries.len() as u64);
            let list = ctx.aggregate(global.value_type, &entries);
            global.map_constants(|_| list);
        }
    }
}
