//! A module: its globals in order, its named metadata, and edits that reach across all of it.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use crate::{
    Body, Comdat, ComdatId, Constant, ConstantKind, Context, Function, Global, GlobalId, GlobalKind, Intrinsic,
    Linkage, Metadata, MetadataKind, Type, Value, Visibility,
};

/// A module's global values, indexed by [`GlobalId`]. Removing one leaves the other handles valid.
#[derive(Clone, Default)]
pub struct Globals {
    all: Vec<Global>,
    /// Each global's place in `order`, unless it was removed.
    places: Vec<Option<u32>>,
    order: Vec<Option<GlobalId>>,
    names: FxHashMap<Box<[u8]>, GlobalId>,
    last_suffix: u32,
}

impl Index<GlobalId> for Globals {
    type Output = Global;

    #[inline]
    fn index(&self, id: GlobalId) -> &Global {
        &self.all[id.index()]
    }
}

impl IndexMut<GlobalId> for Globals {
    fn index_mut(&mut self, id: GlobalId) -> &mut Global {
        &mut self.all[id.index()]
    }
}

/// The state of [`Globals`] before some were added.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    pub(crate) count: usize,
    order: usize,
    last_suffix: u32,
}

impl Globals {
    pub(crate) fn mark(&self) -> Mark {
        Mark { count: self.all.len(), order: self.order.len(), last_suffix: self.last_suffix }
    }

    /// Removes and returns the globals that were added since a mark.
    pub(crate) fn take_since(&mut self, mark: Mark) -> Vec<Global> {
        let taken = self.all.split_off(mark.count);
        for global in &taken {
            self.names.remove(&global.name);
        }
        self.places.truncate(mark.count);
        self.order.truncate(mark.order);
        self.last_suffix = mark.last_suffix;
        taken
    }

    /// A copy in which each defined function has an empty body.
    pub(crate) fn clone_without_bodies(&self) -> Globals {
        let mut all = Vec::with_capacity(self.all.len());
        for global in &self.all {
            let kind = match &global.kind {
                GlobalKind::Function(function) => {
                    GlobalKind::Function(Function { body: function.body.as_ref().map(|_| Box::default()), ..*function })
                }
                other => other.clone(),
            };
            all.push(Global { name: global.name.clone(), attachments: global.attachments.clone(), kind, ..*global });
        }
        let (places, order, names) = (self.places.clone(), self.order.clone(), self.names.clone());
        Globals { all, places, order, names, last_suffix: self.last_suffix }
    }

    /// How many handles were ever given out, for sizing side tables.
    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The globals of every kind, in the module's order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = GlobalId> {
        self.order.iter().flatten().copied()
    }

    /// The globals of every kind with their handles, in the module's order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (GlobalId, &Global)> {
        self.ids().map(|id| (id, &self[id]))
    }

    /// The functions, declared or defined.
    pub fn functions(&self) -> impl DoubleEndedIterator<Item = (GlobalId, &Global)> {
        self.iter().filter(|(_, global)| global.function().is_some())
    }

    /// The variables, declared or defined.
    pub fn variables(&self) -> impl DoubleEndedIterator<Item = (GlobalId, &Global)> {
        self.iter().filter(|(_, global)| global.variable().is_some())
    }

    /// The aliases.
    pub fn aliases(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        self.iter().filter(|(_, global)| matches!(global.kind, GlobalKind::Alias(_)))
    }

    /// The ifuncs.
    pub fn ifuncs(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        self.iter().filter(|(_, global)| matches!(global.kind, GlobalKind::IFunc(_)))
    }

    /// The defined functions with their code.
    pub fn bodies(&self) -> impl Iterator<Item = (GlobalId, &Body)> {
        self.iter().filter_map(|(id, global)| Some((id, global.body()?)))
    }

    /// The bodies of the defined functions, to change, in the order of their handles.
    pub fn bodies_mut(&mut self) -> impl Iterator<Item = &mut Body> {
        self.all.iter_mut().filter_map(|global| global.function_mut()?.body.as_deref_mut())
    }

    /// The functions in order, cut into at least one and at most `threads` runs that each are worth a thread.
    pub fn share_functions(&self, threads: usize) -> Vec<Vec<GlobalId>> {
        /// The fewest instructions that repay starting a thread.
        const SMALLEST_SHARE: usize = 5000;
        let size = |global: &Global| global.body().map_or(0, Body::inst_count);
        let total: usize = self.functions().map(|(_, global)| size(global)).sum();
        let count = threads.min(total / SMALLEST_SHARE).max(1);
        let (mut shares, mut done) = (vec![Vec::new(); count], 0);
        for (id, global) in self.functions() {
            shares[(done + size(global) / 2) * count / (total + 1)].push(id);
            done += size(global);
        }
        shares
    }

    /// The global of this name.
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<GlobalId> {
        self.names.get(name.as_ref()).copied()
    }

    /// Whether the global is still in the module.
    pub fn contains(&self, id: GlobalId) -> bool {
        self.places[id.index()].is_some()
    }

    /// Renames a global. A name that is taken gets a numeric suffix, and an empty one makes it numbered.
    pub fn rename(&mut self, id: GlobalId, name: &[u8]) {
        self.names.remove(&self.all[id.index()].name);
        let mut unique: Box<[u8]> = name.into();
        while self.names.contains_key(&unique) {
            self.last_suffix += 1;
            unique = [name, format!(".{}", self.last_suffix).as_bytes()].concat().into();
        }
        if !name.is_empty() {
            self.names.insert(unique.clone(), id);
        }
        self[id].intrinsic = Intrinsic::from_symbol(&unique);
        self[id].name = unique;
    }

    /// Moves a global to the end of the module.
    pub fn move_to_end(&mut self, id: GlobalId) {
        if let Some(place) = self.places[id.index()].replace(self.order.len() as u32) {
            self.order[place as usize] = None;
        }
        self.order.push(Some(id));
    }

    /// Exchanges the places of two globals in the module.
    pub fn swap_places(&mut self, a: GlobalId, b: GlobalId) {
        let [first, second] = [a, b].map(|id| self.places[id.index()].expect("the global is in the module"));
        self.order.swap(first as usize, second as usize);
        self.places.swap(a.index(), b.index());
    }

    /// Takes a global out of the module. Nothing that stays may refer to it.
    pub fn remove(&mut self, id: GlobalId) {
        self.rename(id, b"");
        if let Some(place) = self.places[id.index()].take() {
            self.order[place as usize] = None;
        }
        if let Some(function) = self[id].function_mut() {
            function.body = None;
        }
    }
}

keywords! {
    /// How the values of a module flag combine when modules are linked.
    FlagMerge {
        Error = "error": 1, Warning = "warning": 2, Require = "require": 3, Override = "override": 4,
        Append = "append": 5, AppendUnique = "append unique": 6, Max = "max": 7, Min = "min": 8,
    }
}

/// `!name = !{...}`
#[derive(Clone, Debug)]
pub struct NamedMetadata {
    /// The name, without its `!`.
    pub name: Box<[u8]>,
    /// The nodes.
    pub nodes: Vec<Metadata>,
}

/// A unit of compilation.
#[derive(Clone, Default)]
pub struct Module {
    /// Its types, constants, attributes, metadata and data layout.
    pub ctx: Context,
    /// Its variables, functions, aliases and ifuncs.
    pub globals: Globals,
    /// Its comdats, indexed by [`ComdatId`].
    pub comdats: Vec<Comdat>,
    /// Its named metadata, in order.
    pub named_metadata: Vec<NamedMetadata>,
    /// The name of the file that it was read from.
    pub id: String,
    /// `source_filename`
    pub source_filename: Vec<u8>,
    /// `target triple`, or empty.
    pub triple: crate::Triple,
    /// The lines of `module asm`, each ending in a newline.
    pub asm: Vec<u8>,
}

impl Module {
    /// Appends an external global with default settings. A name that is taken gets a suffix.
    pub fn add_global(&mut self, name: &[u8], value_type: Type, address_space: u32, kind: GlobalKind) -> GlobalId {
        let id = GlobalId::new(self.globals.all.len());
        let pointer = self.ctx.ptr_type(address_space);
        self.globals.all.push(Global {
            name: Box::new([]),
            intrinsic: None,
            address: self.ctx.intern_constant(pointer, ConstantKind::Global(id)),
            value_type,
            kind,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            dso_local: false,
            dll_storage: None,
            thread_local: None,
            unnamed_addr: None,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            attachments: Vec::new(),
        });
        self.globals.places.push(None);
        self.globals.move_to_end(id);
        self.globals.rename(id, name);
        id
    }

    /// The global of this name, which is declared as a function of type `ty` if there is none.
    pub fn declare_function(&mut self, name: &[u8], ty: Type) -> GlobalId {
        self.globals.find(name).unwrap_or_else(|| {
            self.add_global(name, ty, self.ctx.layout().program_space, GlobalKind::Function(Function::default()))
        })
    }

    /// Appends a comdat.
    pub fn add_comdat(&mut self, comdat: Comdat) -> ComdatId {
        self.comdats.push(comdat);
        ComdatId::new(self.comdats.len() - 1)
    }

    /// Lends a defined function's body to `edit` beside the module, where an empty body stands in for it meanwhile.
    pub fn edit_body<T>(&mut self, id: GlobalId, edit: impl FnOnce(&mut Module, &mut Body) -> T) -> Option<T> {
        let mut body = std::mem::take(self.globals[id].body_mut()?);
        let result = edit(self, &mut body);
        *self.globals[id].body_mut()? = body;
        Some(result)
    }

    /// Sets [`Body::keeps_use_order`] in every function.
    pub fn keep_use_orders(&mut self, keep: bool) {
        self.globals.bodies_mut().for_each(|body| body.keeps_use_order = keep);
    }

    /// The global that a value is the address of.
    #[inline]
    pub fn as_global(&self, value: Value) -> Option<GlobalId> {
        self.ctx.as_global(value.as_const()?)
    }

    /// The intrinsic that a callee operand names.
    #[inline]
    pub fn as_intrinsic(&self, callee: Value) -> Option<Intrinsic> {
        self.globals[self.as_global(callee)?].intrinsic
    }

    /// The nodes of a piece of named metadata, or none.
    pub fn named_nodes(&self, name: &str) -> &[Metadata] {
        self.named_metadata.iter().find(|named| *named.name == *name.as_bytes()).map_or(&[], |named| &named.nodes)
    }

    /// The nodes of a piece of named metadata, which is added if it is missing.
    pub fn named_nodes_mut(&mut self, name: &[u8]) -> &mut Vec<Metadata> {
        let at = self.named_metadata.iter().position(|named| *named.name == *name).unwrap_or_else(|| {
            self.named_metadata.push(NamedMetadata { name: name.into(), nodes: Vec::new() });
            self.named_metadata.len() - 1
        });
        &mut self.named_metadata[at].nodes
    }

    /// The value of an entry of `!llvm.module.flags`.
    pub fn flag(&self, key: &str) -> Option<Metadata> {
        self.named_nodes("llvm.module.flags").iter().find_map(|&flag| {
            let matches = self.ctx.md_as_string(self.ctx.md_operand(flag, 1)?)? == key.as_bytes();
            self.ctx.md_operand(flag, 2).filter(|_| matches)
        })
    }

    /// Replaces constants everywhere: in other constants, globals, code and metadata.
    ///
    /// This visits the whole module, so collect replacements and call it once.
    pub fn replace_constants(&mut self, replacements: &FxHashMap<Constant, Constant>) {
        if replacements.is_empty() {
            return;
        }
        // Operands come before their users, so one pass in order sees each operand's result first.
        let mut results: Vec<Constant> = Vec::with_capacity(self.ctx.constant_count());
        for constant in (0..self.ctx.constant_count()).map(Constant::new) {
            let operands: Vec<Constant> =
                self.ctx.constant(constant).operands().iter().map(|c| results[c.index()]).collect();
            let replacement = replacements.get(&constant).copied();
            results.push(replacement.unwrap_or_else(|| self.ctx.with_operands(constant, &operands)));
        }
        let result = |constant: Constant| results.get(constant.index()).copied().unwrap_or(constant);
        for global in &mut self.globals.all {
            global.map_constants(result);
            if let Some(body) = global.body_mut() {
                body.map_constants(result);
            }
        }
        let mut metadata_changed = false;
        for metadata in &mut self.ctx.metadata {
            if let MetadataKind::Value(constant) = metadata {
                metadata_changed |= result(*constant) != *constant;
                *constant = result(*constant);
            }
        }
        if metadata_changed {
            self.unique_metadata();
        }
    }
}
