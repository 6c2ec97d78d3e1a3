//! Finds what a module uses and numbers it. All constants and nodes are numbered for the module as a whole.

use flint_ir::debug_info::FieldName;
use flint_ir::{
    AttrList, AttrListData, AttrSet, Attribute, Block, Body, ConstExpr, Constant, ConstantKind, Context, Flags,
    GlobalId, GlobalKind, IndexList, Inst, MdKind, Metadata, MetadataKind, Module, Op, SideTable, Symbol, Type, Value,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(super) type Ordered<T> = IndexSet<T, FxBuildHasher>;

#[derive(Default)]
pub(super) struct Numbering {
    pub types: Ordered<Type>,
    pub globals: Vec<GlobalId>,
    /// The addresses of the globals, then the other constants, each after its operands.
    pub values: Ordered<Constant>,
    /// The strings, then the rest.
    pub metadata: Ordered<Metadata>,
    pub attr_lists: Ordered<AttrList>,
    /// A variable's attributes, as a list.
    pub variable_attrs: FxHashMap<AttrSet, AttrList>,
    pub scopes: Ordered<Option<Symbol>>,
    pub bundle_tags: Ordered<Symbol>,
    /// The constant form of each shuffle mask, by the mask and whether it is scalable.
    pub masks: FxHashMap<(IndexList, bool), Constant>,
    /// The expression that spells out a scalable splat of a pointer or an expression.
    pub spelled_splats: FxHashMap<Constant, Constant>,
    /// What stands for an erased instruction of each type in debug records.
    pub poisons: FxHashMap<Type, Constant>,
    /// The place of each block, in the functions that have the address of one taken.
    pub addressed_blocks: FxHashMap<GlobalId, SideTable<Block, u64>>,
    /// Whether a splat that bitcode must spell out lane by lane is too long for that.
    pub has_huge_splat: bool,
    seen_metadata: SideTable<Metadata, bool>,
    /// The types that globals and instructions have or name.
    stated_types: Ordered<Type>,
}

fn type_in(op: Op) -> Option<Type> {
    match op {
        Op::Gep(ty) | Op::Alloca { ty, .. } => Some(ty),
        _ => op.call().map(|call| call.ty),
    }
}

pub(super) fn block_places(body: &Body) -> SideTable<Block, u64> {
    let mut places = SideTable::filled(body.block_count(), 0);
    body.blocks().zip(0..).for_each(|(block, place)| places[block] = place);
    places
}

impl Numbering {
    pub fn new(module: &mut Module) -> Numbering {
        let Module { ctx, globals, named_metadata, .. } = module;
        let mut numbering = Numbering::default();
        numbering.scopes.extend([Some(ctx.symbol(b"singlethread")), None]);
        for (id, global) in
            globals.variables().chain(globals.functions()).chain(globals.aliases()).chain(globals.ifuncs())
        {
            numbering.globals.push(id);
            numbering.values.insert(global.address);
        }
        for (_, global) in globals.iter() {
            numbering.stated_types.insert(global.value_type);
            global.constants().for_each(|constant| numbering.constant(ctx, constant));
            global.attachments.iter().for_each(|&(_, node)| numbering.node(ctx, node));
            let attrs = match &global.kind {
                GlobalKind::Function(function) => function.attrs,
                GlobalKind::Variable(variable) => {
                    *(numbering.variable_attrs.entry(variable.attrs)).or_insert_with(|| {
                        ctx.attr_list(AttrListData { function: variable.attrs, ..AttrListData::default() })
                    })
                }
                _ => AttrList::EMPTY,
            };
            numbering.attr_lists.extend(Some(attrs).filter(|&attrs| attrs != AttrList::EMPTY));
            global.body().inspect(|body| body.all_insts().for_each(|inst| numbering.inst(ctx, body, inst)));
        }
        named_metadata.iter().flat_map(|named| &named.nodes).for_each(|&node| numbering.node(ctx, node));
        numbering.metadata.sort_by_key(|&metadata| ctx.md_as_string(metadata).is_none());
        numbering.all_types(ctx);
        for &constant in &numbering.values {
            if let ConstantKind::BlockAddress(id, _) = *ctx.constant(constant)
                && let Some(body) = globals[id].body()
            {
                numbering.addressed_blocks.entry(id).or_insert_with(|| block_places(body));
            }
        }
        numbering
    }

    /// Numbers the types by their first use, since the order of their handles depends on how the module was read.
    fn all_types(&mut self, ctx: &Context) {
        let mut used = std::mem::take(&mut self.stated_types);
        for &constant in &self.values {
            used.insert(ctx.constant_type(constant));
            match ctx.constant(constant) {
                ConstantKind::InlineAsm(asm) => _ = used.insert(asm.ty),
                ConstantKind::Expr(expr) => used.extend(type_in(expr.op)),
                _ => {}
            }
        }
        for set in self.attr_lists.iter().flat_map(|&list| ctx.attr_list_data(list).sets()) {
            for attribute in ctx.attrs(set) {
                if let Attribute::Type(_, ty) = *attribute {
                    used.insert(ty);
                }
            }
        }
        let mut entered: SideTable<Type, bool> = SideTable::new();
        let mut pending: Vec<Type> = used.into_iter().rev().chain([Type::METADATA, Type::LABEL]).collect();
        while let Some(&ty) = pending.last() {
            if std::mem::replace(&mut entered[ty], true) {
                self.types.extend(pending.pop());
            } else {
                pending.extend(ctx.contained_types(ty).filter(|&inner| !entered[inner]));
            }
        }
    }

    fn inst(&mut self, ctx: &mut Context, body: &Body, inst: Inst) {
        let records = body.debug_records(inst);
        let mentions = records.iter().flat_map(|record| &record.operands).map(|&operand| Value::Meta(operand));
        body.operands(inst).iter().copied().chain(mentions).for_each(|operand| self.operand(ctx, body, operand));
        records.iter().filter_map(|record| record.location.md()).for_each(|node| self.node(ctx, node));
        for &(kind, node) in body.attachments(inst) {
            // A location is written in place, so only what it refers to needs a number.
            let parts: Option<Vec<Metadata>> =
                ctx.md_node(node).filter(|_| kind == MdKind::DBG).map(|node| node.children().collect());
            parts.unwrap_or_else(|| vec![node]).into_iter().for_each(|node| self.node(ctx, node));
        }
        let op = body[inst].op;
        self.stated_types.insert(body[inst].ty);
        self.stated_types.extend(type_in(op));
        self.scopes.extend(op.access().map(|access| access.scope));
        match op {
            Op::ShuffleVector(mask) => self.mask(ctx, mask, body[inst].ty),
            Op::Fence(_, scope) => _ = self.scopes.insert(scope),
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                self.attr_lists.extend(Some(call.attrs).filter(|&attrs| attrs != AttrList::EMPTY));
                self.bundle_tags.extend(ctx.bundle_tags(call.bundles).iter().map(|bundle| bundle.0));
            }
            _ => {}
        }
    }

    fn operand(&mut self, ctx: &mut Context, body: &Body, operand: Value) {
        match operand {
            Value::Const(constant) => self.constant(ctx, constant),
            Value::Meta(meta) => {
                body.as_metadata(operand).inspect(|&node| self.node(ctx, node));
                for &value in body.meta(meta).values() {
                    let erased =
                        value.as_inst().filter(|&inst| body.block_of(inst).is_none()).map(|inst| body[inst].ty);
                    let stand_in = erased.map(|ty| *self.poisons.entry(ty).or_insert_with(|| ctx.poison(ty)));
                    stand_in.or(value.as_const()).inspect(|&constant| self.constant(ctx, constant));
                }
            }
            _ => {}
        }
    }

    fn mask(&mut self, ctx: &mut Context, mask: IndexList, result: Type) {
        let lane = |ctx: &mut Context, lane: u32| {
            if lane == IndexList::POISON_LANE { ctx.poison(Type::I32) } else { ctx.int_of(Type::I32, lane.into()) }
        };
        let lanes: Vec<Constant> = ctx.indices(mask).to_vec().into_iter().map(|index| lane(ctx, index)).collect();
        let ty = ctx.shaped_like(result, Type::I32);
        let constant = ctx.aggregate(ty, &lanes);
        self.masks.insert((mask, ctx.is_scalable(result)), constant);
        self.constant(ctx, constant);
    }

    /// Recursion is bounded by the readers' limit on nesting.
    fn constant(&mut self, ctx: &mut Context, constant: Constant) {
        if self.values.contains(&constant) {
            return;
        }
        let ty = ctx.constant_type(constant);
        let lanes = ctx.vector_shape(ty).map_or(1, |shape| shape.0);
        let spelled = match *ctx.constant(constant) {
            ConstantKind::Splat(lane) if flint_ir::fold::as_scalar(ctx, lane).is_some() => constant,
            ConstantKind::Splat(_) if lanes > IndexList::MOST_LANES => return self.has_huge_splat = true,
            ConstantKind::Splat(lane) if ctx.is_scalable(ty) => {
                let (poison, first) = (ctx.poison(ty), ctx.zero(Type::I64));
                let mask = ctx.index_list(&vec![0; lanes as usize]);
                let mut expression = |op, operands: &[Constant]| {
                    let expr = ConstExpr { op, flags: Flags::empty(), operands: operands.into(), inrange: None };
                    ctx.intern_constant(ty, ConstantKind::Expr(Box::new(expr)))
                };
                let single = expression(Op::InsertElement, &[poison, lane, first]);
                *self.spelled_splats.entry(constant).or_insert(expression(Op::ShuffleVector(mask), &[single, poison]))
            }
            _ => constant,
        };
        let kind = ctx.constant(spelled);
        let mask = if let ConstantKind::Expr(expr) = kind
            && let Op::ShuffleVector(mask) = expr.op
        {
            Some(mask)
        } else {
            None
        };
        kind.operands().to_vec().into_iter().for_each(|operand| self.constant(ctx, operand));
        mask.inspect(|&mask| self.mask(ctx, mask, ty));
        self.values.insert(constant);
    }

    fn node(&mut self, ctx: &mut Context, root: Metadata) {
        if self.seen_metadata[root] {
            return;
        }
        let mut pending = vec![root];
        while let Some(&metadata) = pending.last() {
            if std::mem::replace(&mut self.seen_metadata[metadata], true) {
                self.metadata.extend(pending.pop());
                continue;
            }
            match ctx.metadata(metadata) {
                &MetadataKind::Value(constant) => self.constant(ctx, constant),
                MetadataKind::Node(node) => {
                    let listed = node.get(FieldName::Operands).md().map_or(&[][..], |list| ctx.md_fields(list));
                    pending.extend(
                        node.fields
                            .iter()
                            .chain(listed)
                            .filter_map(|field| field.md())
                            .filter(|&child| !self.seen_metadata[child]),
                    );
                }
                MetadataKind::String(_) => {}
            }
        }
    }
}
