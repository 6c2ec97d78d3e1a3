//! Alias scopes, and how long they last.
//!
//! `!alias.scope` and `!noalias` tell accesses apart only within one execution of the scope's
//! `llvm.experimental.noalias.scope.decl`, or within one call of the function if it has none. So each copy of a
//! declaration gets a scope of its own, and a query that spans rounds of a loop ignores the scopes declared in it.

use flint_ir::{MetaValue, MetadataKind, Node};

use crate::prelude::*;

/// The kinds of metadata that are lists of scopes.
pub(crate) const SCOPE_KINDS: [MdKind; 2] = [MdKind::ALIAS_SCOPE, MdKind::NOALIAS];

/// The scopes in a list.
pub(crate) fn members(ctx: &Context, list: Metadata) -> impl Iterator<Item = Metadata> {
    ctx.md_fields(list).iter().filter_map(|field| field.md())
}

/// The scopes that a function uses without declaring them, each of which lasts for one call of it.
pub(crate) fn undeclared_scopes(f: &Func) -> Vec<Metadata> {
    let declared = Scopes::declared_by(f, f.all_insts());
    let lists = distinct(f.all_insts().flat_map(|inst| SCOPE_KINDS.map(|kind| f.attachment(inst, kind))).flatten());
    distinct(lists.into_iter().flat_map(|list| members(f.ctx(), list)).filter(|&scope| !declared.contains(scope)))
}

/// Some scopes.
#[derive(Default)]
pub(crate) struct Scopes(FxHashSet<Metadata>);

impl Scopes {
    /// Those that these instructions declare.
    pub(crate) fn declared_by(f: &Func, insts: impl IntoIterator<Item = Inst>) -> Scopes {
        Scopes(insts.into_iter().filter_map(|inst| f.declared_scope(inst)).collect())
    }

    /// Those that may be declared more than once in one call of the function.
    pub(crate) fn redeclared(f: &Func) -> Scopes {
        let (mut seen, mut repeated) = (FxHashSet::default(), Scopes::default());
        let mut cyclic = None;
        for inst in f.all_insts() {
            let Some(scope) = f.declared_scope(inst) else { continue };
            if !seen.insert(scope) || cyclic.get_or_insert_with(|| f.blocks_in_cycles())[f.parent(inst)] {
                repeated.0.insert(scope);
            }
        }
        repeated
    }

    pub(crate) fn contains(&self, scope: Metadata) -> bool {
        self.0.contains(&scope)
    }

    /// Whether a list names any of these.
    pub(crate) fn are_in(&self, ctx: &Context, list: Option<Metadata>) -> bool {
        list.is_some_and(|list| members(ctx, list).any(|scope| self.contains(scope)))
    }

    /// Whether an instruction's metadata names any of these.
    pub(crate) fn are_on(&self, f: &Func, inst: Inst) -> bool {
        SCOPE_KINDS.iter().any(|&kind| self.are_in(f.ctx(), f.attachment(inst, kind)))
    }

    /// Takes its scopes from an instruction that moves out of the reach of these.
    pub(crate) fn leave(&self, f: &mut Func, inst: Inst) {
        if self.are_on(f, inst) {
            for kind in SCOPE_KINDS {
                f.body.set_attachment(inst, kind, None);
            }
        }
    }

    /// Puts a fresh scope in place of each of these, in one copy of some code.
    pub(crate) fn renew(&self, f: &mut Func, copies: impl IntoIterator<Item = Inst>) {
        if self.0.is_empty() {
            return;
        }
        let mut renewal = Renewal::default();
        for inst in copies {
            renewal.rename_in(f, inst, Some(self));
        }
    }
}

/// The fresh scopes of one copy of some code.
#[derive(Default)]
pub(crate) struct Renewal {
    renamed: FxHashMap<Metadata, Metadata>,
    /// The fresh scopes in the order that they were made, and those of them that the copy declares.
    made: Vec<Metadata>,
    declared: FxHashSet<Metadata>,
}

impl Renewal {
    /// Renames the scopes of an instruction that are among `only`, or else all of them with their domains.
    pub(crate) fn rename_in(&mut self, f: &mut Func, inst: Inst, only: Option<&Scopes>) {
        for kind in SCOPE_KINDS {
            if let Some(list) = f.attachment(inst, kind) {
                let list = self.list(&mut f.module.ctx, list, only);
                f.body.set_attachment(inst, kind, Some(list));
            }
        }
        if let Some(list) = f.declared_list(inst) {
            let list = self.list(&mut f.module.ctx, list, only);
            self.declared.extend(members(f.ctx(), list));
            let operand = Value::Meta(f.body.add_meta(MetaValue::Metadata(list)));
            f.body.set_operand(inst, 1, operand);
        }
    }

    /// The fresh scopes that lasted for a whole call of the function that they were copied from.
    pub(crate) fn undeclared(&self) -> Vec<Metadata> {
        self.made.iter().copied().filter(|scope| !self.declared.contains(scope)).collect()
    }

    fn list(&mut self, ctx: &mut Context, list: Metadata, only: Option<&Scopes>) -> Metadata {
        let mut scopes: Vec<Metadata> = members(ctx, list).collect();
        for scope in &mut scopes {
            if only.is_none_or(|only| only.contains(*scope)) {
                *scope = self.scope(ctx, *scope, only.is_none());
            }
        }
        ctx.md_tuple(&scopes)
    }

    fn scope(&mut self, ctx: &mut Context, scope: Metadata, with_domain: bool) -> Metadata {
        if let Some(&renamed) = self.renamed.get(&scope) {
            return renamed;
        }
        let domain = ctx.md_operand(scope, 1).filter(|_| with_domain).map(|domain| self.copy(ctx, domain, None));
        let renamed = self.copy(ctx, scope, domain);
        self.made.push(renamed);
        renamed
    }

    /// A copy of a scope or a domain, which is its own identity.
    fn copy(&mut self, ctx: &mut Context, original: Metadata, domain: Option<Metadata>) -> Metadata {
        *self.renamed.entry(original).or_insert_with(|| {
            // Without the verifier it may be anything, and then it tells no accesses apart.
            let Some(node) = ctx.md_node(original).filter(|node| !node.fields.is_empty()) else { return original };
            let (mut node, new) = (node.clone(), ctx.reserve_metadata());
            node.fields[0] = Some(new).into();
            if domain.is_some() {
                node.fields[1] = domain.into();
            }
            ctx.define_metadata(new, MetadataKind::Node(Node { distinct: true, ..node }));
            new
        })
    }
}

impl Func<'_> {
    fn declared_list(&self, inst: Inst) -> Option<Metadata> {
        match (self.intrinsic(inst)?, self.call_args(inst)) {
            (Intrinsic::NoAliasScopeDecl, &[list]) => self.as_metadata(list),
            _ => None,
        }
    }

    /// The scope that an instruction declares.
    pub(crate) fn declared_scope(&self, inst: Inst) -> Option<Metadata> {
        self.ctx().md_operand(self.declared_list(inst)?, 0)
    }

    /// Declares a scope at the cursor.
    pub(crate) fn declare_scope(&mut self, scope: Metadata) {
        let list = self.module.ctx.md_tuple(&[scope]);
        let operand = Value::Meta(self.body.add_meta(MetaValue::Metadata(list)));
        self.call_intrinsic(Intrinsic::NoAliasScopeDecl, Type::VOID, &[operand]);
    }

    /// Marks every block that can run twice in one call, and perhaps some that lie among those.
    pub(crate) fn blocks_in_cycles(&self) -> SideTable<Block, bool> {
        // A cycle through a block has an edge that goes back over it in reverse postorder.
        let cfg = self.cfg();
        let mut position = SideTable::filled(self.block_count(), 0);
        for (index, &block) in cfg.reverse_postorder().iter().enumerate() {
            position[block] = index;
        }
        let (mut cyclic, mut earliest) = (SideTable::filled(self.block_count(), false), usize::MAX);
        for &block in cfg.reverse_postorder().iter().rev() {
            for &successor in cfg.successors(block) {
                earliest = earliest.min(position[successor]);
            }
            cyclic[block] = earliest <= position[block];
        }
        cyclic
    }
}
