//! Variables, aliases, ifuncs, and the constants that anything holds.

use flint_ir::{
    CastOp, ComdatKind, Constant, ConstantKind, DllStorage, GlobalId, GlobalKind, Linkage, MdKind, Op, Type, TypeKind,
    Variable, Visibility,
};

use crate::{Checked, Verifier};

impl Verifier<'_> {
    pub(crate) fn globals(&mut self) {
        let globals = &self.module.globals;
        for (id, global) in globals.variables().chain(globals.aliases()).chain(globals.ifuncs()) {
            let _ = match global.kind {
                GlobalKind::Variable(ref variable) => self.variable(id, variable),
                GlobalKind::Alias(target) => self.alias(id, target),
                GlobalKind::IFunc(resolver) => self.ifunc(id, resolver),
                GlobalKind::Function(_) => Ok(()),
            };
            let _ = self.global_value(id);
        }
    }

    pub(crate) fn global_value(&mut self, id: GlobalId) -> Checked {
        let (ctx, global) = (self.ctx, &self.module.globals[id]);
        let external = matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
        check!(
            self,
            !global.is_declaration() || external,
            "Global is external, but doesn't have external or weak linkage!",
            id
        );
        if let Some(associated) = global.attachment(MdKind::ASSOCIATED) {
            check!(
                self,
                ctx.md_fields(associated).len() == 1,
                "associated metadata must have one operand",
                id,
                associated
            );
            let operand = require!(
                self,
                ctx.md_operand(associated, 0),
                "associated metadata must have a global value",
                id,
                associated
            );
            let target = require!(
                self,
                ctx.md_as_constant(operand),
                "associated metadata must be ValueAsMetadata",
                id,
                associated
            );
            check!(
                self,
                ctx.is_ptr(ctx.constant_type(target)),
                "associated value must be pointer typed",
                id,
                associated
            );
            check!(self, target != global.address, "global values should not associate to themselves", id, associated);
        }
        if let Some(range) = global.attachment(MdKind::ABSOLUTE_SYMBOL) {
            let space = ctx.address_space(ctx.constant_type(global.address)).unwrap_or(0);
            self.ranges(id.into(), range, Some(ctx.layout().pointer_bits(space)), MdKind::ABSOLUTE_SYMBOL)?;
        }
        if global.linkage == Linkage::Appending {
            check!(self, global.variable().is_some(), "Only global variables can have appending linkage!", id);
            let is_array = matches!(ctx.type_kind(global.value_type), TypeKind::Array { .. });
            check!(self, is_array, "Only global arrays can have appending linkage!", id);
        }
        let only_declared = global.is_declaration() || global.linkage == Linkage::AvailableExternally;
        check!(self, !only_declared || global.comdat.is_none(), "Declaration may not be in a Comdat!", id);
        if let Some(comdat) = global.comdat.map(|comdat| &self.module.comdats[comdat.index()]) {
            let on_coff = self.module.triple.object_format() == flint_ir::ObjectFormat::Coff;
            let leads = *comdat.name == *global.name() && comdat.kind != ComdatKind::NoDeduplicate;
            check!(
                self,
                !(on_coff && leads && global.linkage == Linkage::Private),
                "comdat global value has private linkage",
                id
            );
        }
        match global.dll_storage {
            Some(DllStorage::Export) => {
                let visible = global.visibility != Visibility::Hidden;
                check!(self, visible, "dllexport GlobalValue must have default or protected visibility", id);
            }
            Some(DllStorage::Import) => {
                check!(
                    self,
                    global.visibility == Visibility::Default,
                    "dllimport GlobalValue must have default visibility",
                    id
                );
                check!(self, !global.is_dso_local(), "GlobalValue with DLLImport Storage is dso_local!", id);
                check!(self, only_declared, "Global is marked as dllimport, but not external", id);
            }
            None => {}
        }
        global.attachments.iter().for_each(|&(_, node)| self.metadata(node));
        let is_intrinsic = |target: GlobalId| {
            self.module.globals[target].has_reserved_name() && self.module.globals[target].function().is_some()
        };
        check!(
            self,
            !global.constants().filter_map(|held| ctx.as_global(held)).any(is_intrinsic),
            "Invalid user of intrinsic instruction!",
            id
        );
        global.constants().try_for_each(|constant| self.constant(constant))
    }

    fn variable(&mut self, id: GlobalId, variable: &Variable) -> Checked {
        let (ctx, global) = (self.ctx, &self.module.globals[id]);
        if let Some(initializer) = variable.initializer {
            let matches = ctx.constant_type(initializer) == global.value_type;
            check!(self, matches, "Global variable initializer type does not match global variable type!", id);
            check!(self, ctx.is_sized(global.value_type), "Global variable initializer must be sized", id);
            if global.linkage == Linkage::Common {
                check!(self, ctx.is_zero(initializer), "'common' global must have a zero initializer!", id);
                check!(self, !variable.constant, "'common' global may not be marked constant!", id);
                check!(self, global.comdat.is_none(), "'common' global may not be in a Comdat!", id);
            }
        }
        if matches!(global.name(), b"llvm.global_ctors" | b"llvm.global_dtors" | b"llvm.used" | b"llvm.compiler.used") {
            self.special_list(id, variable)?;
        }
        for &(_, node) in global.attachments.iter().filter(|attachment| attachment.0 == MdKind::DBG) {
            self.debug_info(|v| {
                let valid = ctx.md_node_kind(node) == Some(flint_ir::debug_info::NodeKind::GlobalVariableExpression);
                check!(v, valid, "!dbg attachment of global variable must be a DIGlobalVariableExpression");
                Ok(())
            });
        }
        let scalable = ctx.holds_type(global.value_type, |ty| !ctx.is_aggregate(ty) && ctx.is_scalable(ty));
        check!(self, !scalable, "Globals cannot contain scalable types", id);
        let is_illegal = |ty| matches!(ctx.type_kind(ty), TypeKind::Target { .. }) && !ctx.is_sized(ty);
        let name = String::from_utf8_lossy(global.name());
        check!(
            self,
            !ctx.holds_type(global.value_type, is_illegal),
            "Global @{name} has illegal target extension type",
            global.value_type
        );
        Ok(())
    }

    /// The lists of constructors, destructors and symbols to keep.
    fn special_list(&mut self, id: GlobalId, variable: &Variable) -> Checked {
        let (ctx, globals) = (self.ctx, &self.module.globals);
        let (global, name) = (&globals[id], String::from_utf8_lossy(globals[id].name()));
        let appends = variable.initializer.is_none() || global.linkage == Linkage::Appending;
        check!(self, appends, "invalid linkage for intrinsic global variable", id);
        let used = self.seen_constants[global.address]
            || globals.iter().any(|(_, other)| other.constants().any(|c| c == global.address));
        check!(self, !used, "invalid uses of intrinsic global variable", id);
        let &TypeKind::Array { element, len } = ctx.type_kind(global.value_type) else { return Ok(()) };
        if name.ends_with("tors") {
            let fields = ctx.fields(element).unwrap_or(&[]);
            let starts_right =
                matches!(*fields, [Type::I32, function] | [Type::I32, function, _] if ctx.is_ptr(function));
            check!(self, starts_right, "wrong type for intrinsic global variable", id);
            check!(
                self,
                fields.len() == 3,
                "the third field of the element type is mandatory, specify ptr null to migrate from the obsoleted 2-field form"
            );
            check!(self, ctx.is_ptr(fields[2]), "wrong type for intrinsic global variable", id);
            return Ok(());
        }
        check!(self, ctx.is_ptr(element), "wrong type for intrinsic global variable", id);
        let Some(list) = variable.initializer.filter(|_| len > 0) else { return Ok(()) };
        check!(
            self,
            matches!(ctx.constant(list), ConstantKind::Aggregate(_)),
            "wrong initializer for intrinsic global variable",
            list
        );
        for &member in ctx.constant(list).operands() {
            let member = self.without_casts(member);
            let target = require!(self, ctx.as_global(member), "invalid {name} member", member);
            check!(self, !globals[target].name().is_empty(), "members of {name} must be named", member);
        }
        Ok(())
    }

    pub(crate) fn without_casts(&self, mut constant: Constant) -> Constant {
        while let ConstantKind::Expr(expr) = self.ctx.constant(constant)
            && matches!(expr.op, Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast))
        {
            constant = expr.operands[0];
        }
        constant
    }

    fn alias(&mut self, id: GlobalId, target: Constant) -> Checked {
        let (ctx, globals) = (self.ctx, &self.module.globals);
        let valid = !matches!(globals[id].linkage, Linkage::Appending | Linkage::Common | Linkage::ExternWeak);
        check!(
            self,
            valid,
            "Alias should have private, internal, linkonce, weak, linkonce_odr, weak_odr, external, or available_externally linkage!",
            id
        );
        check!(
            self,
            ctx.constant_type(target) == ctx.constant_type(globals[id].address),
            "Alias and aliasee types should match!",
            id
        );
        let is_address = matches!(ctx.constant(target), ConstantKind::Global(_) | ConstantKind::Expr(_));
        check!(self, is_address, "Aliasee should be either GlobalValue or ConstantExpr", id);
        let is_copy = globals[id].linkage == Linkage::AvailableExternally;
        let (mut pending, mut seen) = (vec![target], rustc_hash::FxHashSet::from_iter([id]));
        while let Some(constant) = pending.pop() {
            let reached = ctx.as_global(constant).map(|reached| (reached, &globals[reached]));
            let reaches_copy = reached.is_some_and(|(_, global)| global.linkage == Linkage::AvailableExternally);
            check!(
                self,
                !is_copy || reaches_copy,
                "available_externally alias must point to available_externally global value",
                id
            );
            pending.extend(ctx.constant(constant).operands());
            let Some((reached, global)) = reached else { continue };
            check!(self, is_copy || !reaches_copy && !global.is_declaration(), "Alias must point to a definition", id);
            if let GlobalKind::Alias(next) = global.kind {
                check!(self, seen.insert(reached), "Aliases cannot form a cycle", id);
                check!(self, !global.linkage.is_interposable(), "Alias cannot point to an interposable alias", id);
                pending.push(next);
            }
        }
        Ok(())
    }

    fn ifunc(&mut self, id: GlobalId, resolver: Constant) -> Checked {
        use Linkage::{Appending, AvailableExternally, Common, ExternWeak};
        let (ctx, globals) = (self.ctx, &self.module.globals);
        let valid = !matches!(globals[id].linkage, Appending | Common | ExternWeak | AvailableExternally);
        check!(
            self,
            valid,
            "IFunc should have private, internal, linkonce, weak, linkonce_odr, weak_odr, or external linkage!",
            id
        );
        let global_of = |constant| ctx.as_global(self.without_casts(constant)).map(|id| &globals[id]);
        let through_aliases = std::iter::successors(global_of(resolver), |global| match global.kind {
            GlobalKind::Alias(next) => global_of(next),
            _ => None,
        });
        let function = through_aliases.take(globals.count()).last().filter(|global| global.function().is_some());
        let function = require!(self, function, "IFunc must have a Function resolver", id);
        check!(
            self,
            !function.is_declaration() && function.linkage != AvailableExternally,
            "IFunc resolver must be a definition",
            id
        );
        check!(self, ctx.is_ptr(ctx.signature(function.value_type).0), "IFunc resolver must return a pointer", id);
        Ok(())
    }

    /// Checks a constant and all that it is built from, once each.
    #[inline]
    pub(crate) fn constant(&mut self, root: Constant) -> Checked {
        if self.seen_constants[root] {
            return Ok(());
        }
        let (ctx, mut new) = (self.ctx, Vec::new());
        ctx.walk_constant(root, |constant| {
            let first = !std::mem::replace(&mut self.seen_constants[constant], true);
            new.extend((first && !matches!(ctx.constant(constant), ConstantKind::Int(_))).then_some(constant));
            first
        });
        for constant in new {
            let (kind, ty) = (ctx.constant(constant), ctx.constant_type(constant));
            if let Some(id) = kind.global() {
                check!(self, self.module.globals.contains(id), "Referencing global in another module!", root);
                let is_intrinsic =
                    self.module.globals[id].has_reserved_name() && self.module.globals[id].function().is_some();
                check!(self, !is_intrinsic || constant == root, "Invalid user of intrinsic instruction!", root);
            }
            match *kind {
                ConstantKind::Expr(ref expr) => {
                    let name = expr.op.name();
                    check!(
                        self,
                        flint_ir::ConstExpr::supports(&expr.op),
                        "{name} constexprs are no longer supported",
                        constant
                    );
                    let valid =
                        !matches!(expr.op, Op::Cast(op) if !op.is_valid(ctx, ctx.constant_type(expr.operands[0]), ty));
                    check!(self, valid, "Invalid {name}", constant);
                }
                ConstantKind::BlockAddress(function, block) => {
                    let body = self.module.globals[function].body().filter(|body| body.contains_block(block));
                    let body = require!(self, body, "blockaddress refers to a block that does not exist", function);
                    check!(self, body.entry() != block, "blockaddress may not be used with the entry block!", constant);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
