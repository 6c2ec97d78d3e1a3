//! A private copy of all that a module's functions share, so that several threads can each work on a body.
//!
//! A pass interns types, constants and the like as it goes. On a fork, those are taken off again after each function,
//! so every function meets the same fork whichever thread has it and whatever that did before. The module then adopts
//! them in an order of its own choice, which makes the result independent of the number of threads.

use crate::context::Interner;
use crate::{
    AttrList, AttrListData, AttrSet, Attribute, Body, Bundles, Constant, ConstantKind, Context, Field, Function,
    Global, GlobalId, GlobalKind, Handle, IndexList, Metadata, MetadataKind, Module, Node, Op, Symbol, Type, TypeKind,
};

/// A module in which each body is empty, until one is lent to it.
pub struct Fork {
    module: Module,
}

/// The entries that were added to one arena of a fork.
struct Tail<T> {
    /// How many it had before. Handles below this mean the same in the module.
    start: usize,
    items: Vec<T>,
}

/// A function as it was left on a fork, with all that it added there.
pub struct Branch {
    id: GlobalId,
    function: Function,
    symbols: Tail<Box<[u8]>>,
    index_lists: Tail<Box<[u32]>>,
    bundles: Tail<Box<[(Symbol, u32)]>>,
    types: Tail<TypeKind>,
    attr_sets: Tail<Box<[Attribute]>>,
    attr_lists: Tail<AttrListData>,
    globals: Tail<Global>,
    constants: Tail<(Type, ConstantKind)>,
    metadata: Tail<MetadataKind>,
}

fn take_tail<T>(interner: &mut Interner<T>, start: usize) -> Tail<T> {
    let mut items = Vec::with_capacity(interner.len() - start);
    while interner.len() > start {
        items.extend(interner.pop());
    }
    items.reverse();
    Tail { start, items }
}

impl Fork {
    /// Copies all of a module but the bodies of its functions.
    pub fn new(module: &Module) -> Fork {
        let module = Module {
            ctx: module.ctx.clone(),
            globals: module.globals.clone_without_bodies(),
            comdats: module.comdats.clone(),
            named_metadata: module.named_metadata.clone(),
            triple: module.triple.clone(),
            ..Module::default()
        };
        Fork { module }
    }

    /// About how many entries [`Fork::new`] copies.
    pub fn cost(module: &Module) -> usize {
        module.ctx.constant_count() + module.ctx.metadata_count() + module.globals.count()
    }

    /// Lends a function its body while `work` runs. That may change this function and add globals, but no others.
    pub fn edit(&mut self, id: GlobalId, body: Body, work: impl FnOnce(&mut Module)) -> Branch {
        let finish = |module: &mut Module| {
            work(module);
            true
        };
        self.try_edit(id, body, finish).expect("the work was finished")
    }

    /// The same for work that says whether it was finished. If not, the fork is of no more use.
    pub fn try_edit(&mut self, id: GlobalId, body: Body, work: impl FnOnce(&mut Module) -> bool) -> Option<Branch> {
        let module = &mut self.module;
        let original = module.globals[id].function().expect("only a function has a body").clone();
        let ctx = &module.ctx;
        let (symbols, index_lists, bundles) = (ctx.symbols.len(), ctx.index_lists.len(), ctx.bundles.len());
        let (types, attr_sets, attr_lists) = (ctx.types.len(), ctx.attr_sets.len(), ctx.attr_lists.len());
        let (constants, metadata, globals) = (ctx.constants.len(), ctx.metadata.len(), module.globals.mark());
        let unbranched = (ctx.structs.len(), ctx.custom_md_kinds.len());

        *module.globals[id].body_mut().expect("the function is defined") = body;
        if !work(module) {
            return None;
        }

        let function = std::mem::replace(module.globals[id].function_mut().expect("it is still one"), original);
        let ctx = &mut module.ctx;
        assert_eq!((ctx.structs.len(), ctx.custom_md_kinds.len()), unbranched, "a fork gets no new names");
        ctx.struct_layouts.truncate(types);
        ctx.attr_kinds.truncate(attr_sets);
        Some(Branch {
            id,
            function,
            symbols: take_tail(&mut ctx.symbols, symbols),
            index_lists: take_tail(&mut ctx.index_lists, index_lists),
            bundles: take_tail(&mut ctx.bundles, bundles),
            types: take_tail(&mut ctx.types, types),
            attr_sets: take_tail(&mut ctx.attr_sets, attr_sets),
            attr_lists: take_tail(&mut ctx.attr_lists, attr_lists),
            globals: Tail { start: globals.count, items: module.globals.take_since(globals) },
            constants: take_tail(&mut ctx.constants, constants),
            metadata: Tail { start: metadata, items: ctx.take_metadata_since(metadata) },
        })
    }
}

/// What the handles that a fork gave out in one arena are in the module.
struct Renumbering<H> {
    start: usize,
    handles: Vec<H>,
}

impl<H: Handle> Renumbering<H> {
    fn of<T>(tail: &Tail<T>) -> Renumbering<H> {
        Renumbering { start: tail.start, handles: Vec::with_capacity(tail.items.len()) }
    }

    fn get(&self, handle: H) -> H {
        if handle.index() < self.start { handle } else { self.handles[handle.index() - self.start] }
    }
}

/// Each arena's entries refer only to earlier ones of their own, and to the arenas above it here. A global and its
/// address are the exception.
struct Adoption {
    symbols: Renumbering<Symbol>,
    index_lists: Renumbering<IndexList>,
    bundles: Renumbering<Bundles>,
    types: Renumbering<Type>,
    attr_sets: Renumbering<AttrSet>,
    attr_lists: Renumbering<AttrList>,
    globals: Renumbering<GlobalId>,
    constants: Renumbering<Constant>,
    metadata: Renumbering<Metadata>,
}

impl Module {
    /// Takes over a function from a fork of this module. A function that both declare by now becomes one.
    pub fn adopt(&mut self, mut branch: Branch) {
        let mut map = Adoption {
            symbols: Renumbering::of(&branch.symbols),
            index_lists: Renumbering::of(&branch.index_lists),
            bundles: Renumbering::of(&branch.bundles),
            types: Renumbering::of(&branch.types),
            attr_sets: Renumbering::of(&branch.attr_sets),
            attr_lists: Renumbering::of(&branch.attr_lists),
            globals: Renumbering::of(&branch.globals),
            constants: Renumbering::of(&branch.constants),
            metadata: Renumbering::of(&branch.metadata),
        };
        map.add_types_and_attributes(&mut self.ctx, &mut branch);
        let added = map.declare_globals(self, &branch);
        for (ty, kind) in branch.constants.items {
            map.constants.handles.push(self.ctx.intern_constant(map.types.get(ty), map.constant(kind)));
        }
        map.add_metadata(&mut self.ctx, branch.metadata.items);
        for id in added {
            self.globals[id].map_constants(|constant| map.constants.get(constant));
        }
        let mut function = branch.function;
        function.attrs = map.attr_lists.get(function.attrs);
        let body = function.body.as_mut().expect("a pass leaves a function defined");
        body.map_types(|ty| map.types.get(ty));
        body.map_ops(|op| map.op(op));
        body.map_constants(|constant| map.constants.get(constant));
        body.map_metadata(|metadata| map.metadata.get(metadata));
        self.globals[branch.id].kind = GlobalKind::Function(function);
    }
}

impl Adoption {
    fn add_types_and_attributes(&mut self, ctx: &mut Context, branch: &mut Branch) {
        for text in &branch.symbols.items {
            self.symbols.handles.push(ctx.symbol(text));
        }
        for indices in &branch.index_lists.items {
            self.index_lists.handles.push(ctx.index_list(indices));
        }
        for mut tags in branch.bundles.items.drain(..) {
            for (tag, _) in &mut tags {
                *tag = self.symbols.get(*tag);
            }
            self.bundles.handles.push(Bundles::new(ctx.bundles.insert_full(tags).0));
        }
        for kind in branch.types.items.drain(..) {
            self.types.handles.push(ctx.intern_type(self.type_kind(kind)));
        }
        for mut set in branch.attr_sets.items.drain(..) {
            for attribute in &mut set {
                match attribute {
                    Attribute::Type(_, ty) => *ty = self.types.get(*ty),
                    Attribute::String(key, value) => {
                        (*key, *value) = (self.symbols.get(*key), self.symbols.get(*value))
                    }
                    Attribute::Flag(_) | Attribute::Int(..) | Attribute::Ranges(..) => {}
                }
            }
            self.attr_sets.handles.push(ctx.attr_set(&set));
        }
        for mut list in branch.attr_lists.items.drain(..) {
            for set in [&mut list.function, &mut list.ret].into_iter().chain(&mut list.params) {
                *set = self.attr_sets.get(*set);
            }
            self.attr_lists.handles.push(ctx.attr_list(list));
        }
    }

    fn type_kind(&self, mut kind: TypeKind) -> TypeKind {
        let (first, rest): (Option<&mut Type>, &mut [Type]) = match &mut kind {
            TypeKind::Array { element, .. } | TypeKind::Vector { element, .. } => (Some(element), &mut []),
            TypeKind::Struct { fields, .. } => (None, fields),
            TypeKind::Function { ret, params, .. } => (Some(ret), params),
            TypeKind::Target { name, types, .. } => {
                *name = self.symbols.get(*name);
                (None, types)
            }
            _ => (None, &mut []),
        };
        for ty in first.into_iter().chain(rest) {
            *ty = self.types.get(*ty);
        }
        kind
    }

    /// Returns those that the module lacked. Their constants are still the fork's.
    fn declare_globals(&mut self, module: &mut Module, branch: &Branch) -> Vec<GlobalId> {
        let mut added = Vec::new();
        for global in &branch.globals.items {
            assert!(global.body().is_none() && global.attachments.is_empty(), "a fork gets only plain globals");
            if let Some(id) = module.globals.find(global.name()).filter(|_| global.is_declaration()) {
                self.globals.handles.push(id);
                continue;
            }
            let pointer = branch.constants.items[global.address.index() - branch.constants.start].0;
            let space = module.ctx.address_space(self.types.get(pointer)).expect("an address is a pointer");
            let id = module.add_global(global.name(), self.types.get(global.value_type), space, global.kind.clone());
            let ours = &mut module.globals[id];
            *ours = Global {
                name: std::mem::take(&mut ours.name),
                address: ours.address,
                value_type: ours.value_type,
                section: global.section.map(|section| self.symbols.get(section)),
                ..global.clone()
            };
            match &mut ours.kind {
                GlobalKind::Function(function) => function.attrs = self.attr_lists.get(function.attrs),
                GlobalKind::Variable(variable) => variable.attrs = self.attr_sets.get(variable.attrs),
                GlobalKind::Alias(_) | GlobalKind::IFunc(_) => {}
            }
            self.globals.handles.push(id);
            added.push(id);
        }
        added
    }

    fn constant(&self, mut kind: ConstantKind) -> ConstantKind {
        use ConstantKind::*;
        let operands: &mut [Constant] = match &mut kind {
            Aggregate(elements) => elements,
            Splat(lane) => std::slice::from_mut(lane),
            PtrAuth(parts) => &mut parts[..],
            Expr(expr) => {
                self.op(&mut expr.op);
                &mut expr.operands
            }
            Global(id) | BlockAddress(id, _) | DsoLocalEquivalent(id) | NoCfi(id) => {
                *id = self.globals.get(*id);
                &mut []
            }
            InlineAsm(asm) => {
                asm.ty = self.types.get(asm.ty);
                &mut []
            }
            Int(_) | Float(_) | Zero | Undef | Poison | Bytes(_) => &mut [],
        };
        for operand in operands {
            *operand = self.constants.get(*operand);
        }
        kind
    }

    /// A distinct node may refer to later ones, so it is filled in when all have their handles.
    fn add_metadata(&mut self, ctx: &mut Context, items: Vec<MetadataKind>) {
        let mut unfilled = Vec::new();
        for kind in items {
            if matches!(kind, MetadataKind::Node(Node { distinct: true, .. })) {
                let reserved = ctx.reserve_metadata();
                self.metadata.handles.push(reserved);
                unfilled.push((reserved, kind));
            } else {
                self.metadata.handles.push(ctx.intern_metadata(self.metadata_kind(kind)));
            }
        }
        for (reserved, kind) in unfilled {
            ctx.define_metadata(reserved, self.metadata_kind(kind));
        }
    }

    fn metadata_kind(&self, mut kind: MetadataKind) -> MetadataKind {
        match &mut kind {
            MetadataKind::String(_) => {}
            MetadataKind::Value(constant) => *constant = self.constants.get(*constant),
            MetadataKind::Node(node) => {
                for field in &mut node.fields {
                    if let Field::Md(metadata) = field {
                        *metadata = self.metadata.get(*metadata);
                    }
                }
            }
        }
        kind
    }

    fn op(&self, op: &mut Op) {
        match op {
            Op::Gep(ty) | Op::Alloca { ty, .. } => *ty = self.types.get(*ty),
            Op::ShuffleVector(list) | Op::ExtractValue(list) | Op::InsertValue(list) => {
                *list = self.index_lists.get(*list)
            }
            Op::Load(access) | Op::Store(access) | Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } => {
                access.scope = access.scope.map(|scope| self.symbols.get(scope));
            }
            Op::Fence(_, scope) => *scope = scope.map(|scope| self.symbols.get(scope)),
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                call.ty = self.types.get(call.ty);
                call.attrs = self.attr_lists.get(call.attrs);
                call.bundles = self.bundles.get(call.bundles);
            }
            _ => {}
        }
    }
}
