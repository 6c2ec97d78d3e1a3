//! Translates constants, attributes, metadata and code from the source's context to the destination's.

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{
    Access, AttrList, AttrListData, AttrSet, Attribute, Body, ConstExpr, Constant, ConstantKind, Context, Field,
    InlineAsm, MdKind, Metadata, MetadataKind, Node, Op, Symbol, Type, fold,
};
use rustc_hash::FxHashMap;

use crate::mover::Mover;

/// `DIFlagFwdDecl`
const DECLARATION_FLAG: u64 = 4;

fn identifier(node: &Node) -> Option<Metadata> {
    node.get(FieldName::Identifier).md().filter(|_| node.kind == NodeKind::CompositeType)
}

/// The debug-info types that have an identifier, by that.
pub(crate) fn debug_types(ctx: &Context) -> FxHashMap<Metadata, Metadata> {
    (0..ctx.metadata_count())
        .rev()
        .map(Metadata::new)
        .filter_map(|id| Some((identifier(ctx.md_node(id)?)?, id)))
        .collect()
}

impl Mover<'_> {
    pub fn ty(&mut self, ty: Type) -> Type {
        self.types.map(&mut self.to.ctx, &self.from.ctx, ty)
    }

    pub fn symbol(&mut self, symbol: Symbol) -> Symbol {
        self.to.ctx.symbol(self.from.ctx.text(symbol))
    }

    pub fn attr_set(&mut self, set: AttrSet) -> AttrSet {
        let theirs = self.from.ctx.attrs(set).to_vec();
        let translate = |attribute| match attribute {
            Attribute::Type(kind, ty) => Attribute::Type(kind, self.ty(ty)),
            Attribute::String(key, value) => Attribute::String(self.symbol(key), self.symbol(value)),
            other => other,
        };
        let attributes: Vec<Attribute> = theirs.into_iter().map(translate).collect();
        self.to.ctx.attr_set(&attributes)
    }

    pub fn attr_list(&mut self, list: AttrList) -> AttrList {
        let AttrListData { function, ret, params } = self.from.ctx.attr_list_data(list).clone();
        let params = params.into_iter().map(|set| self.attr_set(set)).collect();
        let data = AttrListData { function: self.attr_set(function), ret: self.attr_set(ret), params };
        self.to.ctx.attr_list(data)
    }

    fn op(&mut self, mut op: Op) -> Op {
        match &mut op {
            Op::Gep(ty) | Op::Alloca { ty, .. } => *ty = self.ty(*ty),
            Op::ShuffleVector(list) | Op::ExtractValue(list) | Op::InsertValue(list) => {
                *list = self.to.ctx.index_list(self.from.ctx.indices(*list))
            }
            Op::Load(Access { scope, .. })
            | Op::Store(Access { scope, .. })
            | Op::AtomicRmw(_, Access { scope, .. })
            | Op::CmpXchg { access: Access { scope, .. }, .. }
            | Op::Fence(_, scope) => *scope = scope.map(|scope| self.symbol(scope)),
            Op::Call(call) | Op::Invoke(call) | Op::CallBr(call) => {
                (call.ty, call.attrs) = (self.ty(call.ty), self.attr_list(call.attrs));
                let bundles = self.from.ctx.bundle_tags(call.bundles).to_vec();
                let bundles: Vec<_> = bundles.into_iter().map(|(tag, count)| (self.symbol(tag), count)).collect();
                self.to.ctx.set_bundles(call, &bundles);
            }
            _ => {}
        }
        op
    }

    /// `None` if it names a global that is not linked. Recursion is bounded by the readers' limit on nesting.
    pub fn constant(&mut self, constant: Constant) -> Option<Constant> {
        if let Some(known) = self.constants[constant] {
            return Some(known);
        }
        let (ty, kind) = (self.ty(self.from.ctx.constant_type(constant)), self.from.ctx.constant(constant).clone());
        let operands = kind.operands().iter().map(|&operand| self.constant(operand)).collect::<Option<Box<[_]>>>()?;
        let kind = match kind {
            ConstantKind::Global(id) => {
                let address = self.global(id).map(|ours| self.to.globals[ours].address)?;
                return Some(self.cast(address, ty));
            }
            ConstantKind::Expr(expr) => {
                let expr = ConstExpr { op: self.op(expr.op), operands, ..*expr };
                return Some(*self.constants[constant].insert(fold::expression(&mut self.to.ctx, ty, expr)));
            }
            ConstantKind::BlockAddress(id, block) => ConstantKind::BlockAddress(self.global(id)?, block),
            ConstantKind::DsoLocalEquivalent(id) => ConstantKind::DsoLocalEquivalent(self.global(id)?),
            ConstantKind::NoCfi(id) => ConstantKind::NoCfi(self.global(id)?),
            ConstantKind::Aggregate(_) => ConstantKind::Aggregate(operands),
            ConstantKind::Splat(_) => ConstantKind::Splat(operands[0]),
            ConstantKind::PtrAuth(_) => ConstantKind::PtrAuth(Box::new(std::array::from_fn(|at| operands[at]))),
            ConstantKind::InlineAsm(asm) => {
                ConstantKind::InlineAsm(Box::new(InlineAsm { ty: self.ty(asm.ty), ..*asm }))
            }
            simple => simple,
        };
        Some(*self.constants[constant].insert(self.to.ctx.intern_constant(ty, kind)))
    }

    /// `None` if it wraps a global that is not linked.
    pub fn metadata(&mut self, root: Metadata) -> Option<Metadata> {
        let mut unfilled = Vec::new();
        let result = self.metadata_without_filling(root, &mut unfilled);
        while let Some((mut node, ours)) = unfilled.pop() {
            for field in &mut node.fields {
                if let Field::Md(child) = *field {
                    *field = self.metadata_without_filling(child, &mut unfilled).into();
                }
            }
            self.to.ctx.define_metadata(ours, MetadataKind::Node(node));
        }
        result
    }

    fn metadata_without_filling(
        &mut self,
        metadata: Metadata,
        unfilled: &mut Vec<(Node, Metadata)>,
    ) -> Option<Metadata> {
        if let Some(known) = self.metadata[metadata] {
            return known;
        }
        let ours = match self.from.ctx.metadata(metadata).clone() {
            MetadataKind::String(text) => Some(self.to.ctx.md_string(&text)),
            MetadataKind::Value(constant) => self.constant(constant).map(|constant| self.to.ctx.md_value(constant)),
            MetadataKind::Node(node) => {
                let name = identifier(&node).filter(|_| !self.options.separate_debug_types);
                let name = name.and_then(|name| self.metadata_without_filling(name, unfilled));
                let known = name.and_then(|name| self.debug_types.get(&name).copied());
                // A front end may give one identifier to types of different kinds, which are then not one type.
                let differs = |known| {
                    self.to.ctx.md_node(known).is_some_and(|it| it.get(FieldName::Tag) != node.get(FieldName::Tag))
                };
                let known = known.filter(|&known| !differs(known));
                let is_declaration = |node: &Node| node.get(FieldName::Flags).int() & DECLARATION_FLAG != 0;
                let completes =
                    |known| self.to.ctx.md_node(known).is_some_and(is_declaration) && !is_declaration(&node);
                let fills = known.is_none_or(completes);
                let ours = known.unwrap_or_else(|| self.to.ctx.reserve_metadata());
                if let Some(name) = name {
                    self.debug_types.entry(name).or_insert(ours);
                }
                unfilled.extend(fills.then(|| (Node { distinct: node.distinct || name.is_some(), ..node }, ours)));
                Some(ours)
            }
        };
        *self.metadata[metadata].insert(ours)
    }

    fn kind(&mut self, kind: MdKind) -> MdKind {
        self.to.ctx.md_kind(self.from.ctx.md_kind_name(kind))
    }

    pub fn attachments(&mut self, attachments: &[(MdKind, Metadata)]) -> Vec<(MdKind, Metadata)> {
        attachments.iter().filter_map(|&(kind, node)| Some((self.kind(kind), self.metadata(node)?))).collect()
    }

    pub fn body(&mut self, body: &mut Body) {
        for inst in body.all_insts().collect::<Vec<_>>() {
            // Globals are copied as they are reached, and LLVM reaches a callee after its arguments.
            let (callee, rest) = body.operands(inst).split_at(usize::from(body.callee(inst).is_some()));
            rest.iter()
                .chain(callee)
                .filter_map(|operand| operand.as_const())
                .for_each(|constant| _ = self.constant(constant));
            body[inst].op = self.op(body[inst].op);
            if !body.attachments(inst).is_empty() {
                let attachments: Vec<_> =
                    body.attachments(inst).iter().map(|&(kind, node)| (self.kind(kind), node)).collect();
                body.set_attachments(inst, &attachments);
            }
        }
        body.map_types(|ty| self.ty(ty));
        body.map_constants(|constant| self.constant(constant).unwrap_or(Constant::NULL));
        body.map_metadata(|node| self.metadata(node).unwrap_or_else(|| self.to.ctx.md_tuple(&[])));
    }
}
