//! Changes the parameters and the result of a function whose every call is in sight.

use flint_ir::{AttrListData, AttrSet, CallConv};

use super::references::References;
use crate::ir::calls::{attributes_of, direct_callee, edit_attributes, function_has};
use crate::prelude::*;

/// A function with more parameters is left alone, since removing one renumbers the rest.
pub(super) const MAX_PARAMETERS: usize = 128;

/// A call, with the function that it is in.
pub(super) type Site = (GlobalId, Inst);

/// A scalar that is loaded through a parameter.
#[derive(Clone, Copy)]
pub(super) struct Loaded {
    pub(super) offset: i64,
    pub(super) ty: Type,
    pub(super) align: Align,
    /// The type tag of a load of it that is certain to run.
    pub(super) tag: Option<Metadata>,
}

/// What becomes of a parameter.
#[derive(Clone)]
pub(super) enum Parameter {
    Kept,
    /// Callers load these and pass them instead. With none, it is simply removed.
    Replaced(List<Loaded>),
}

/// The functions whose signature may change, each with all its calls.
pub(super) fn changeable(module: &Module) -> Vec<(GlobalId, Vec<Site>)> {
    let references = References::new(module);
    let mut sites: FxHashMap<GlobalId, Vec<Site>> = module
        .globals
        .bodies()
        .filter(|&(id, _)| is_ordinary(module, id) && references.usage(id).is_only_called())
        .map(|(id, _)| (id, Vec::new()))
        .collect();
    for (id, body) in module.globals.bodies() {
        for inst in body.all_insts() {
            let Some(call) = body[inst].op.call() else { continue };
            let callee = direct_callee(module, body, inst);
            // Both ends of a `musttail` call must keep one signature.
            let is_pinned = call.tail == Some(flint_ir::TailKind::MustTail)
                || module.as_intrinsic(body.operand(inst, 0)) == Some(Intrinsic::Deoptimize);
            if is_pinned {
                sites.remove(&id);
            }
            match callee {
                Some(callee) if is_pinned || matches!(body[inst].op, Op::CallBr(_)) => _ = sites.remove(&callee),
                Some(callee) if let Some(list) = sites.get_mut(&callee) => list.push((id, inst)),
                _ => {}
            }
        }
    }
    module.globals.ids().filter_map(|id| Some((id, sites.remove(&id)?))).collect()
}

fn is_ordinary(module: &Module, id: GlobalId) -> bool {
    use AttrKind::*;
    let (global, ctx) = (&module.globals[id], &module.ctx);
    let params = ctx.signature(global.value_type).1;
    let is_special = |&set: &AttrSet| [InAlloca, Preallocated, SwiftError].iter().any(|&kind| ctx.has_attr(set, kind));
    global.linkage.is_local()
        && params.len() <= MAX_PARAMETERS
        && global
            .function()
            .is_some_and(|function| [CallConv::C, CallConv::FAST, CallConv::COLD].contains(&function.conv))
        && ![Naked, OptNone, PresplitCoroutine, AllocKind].iter().any(|&kind| function_has(module, id, kind))
        && !attributes_of(module, id).params.iter().any(is_special)
}

/// A new signature for one function.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) parameters: Vec<Parameter>,
    pub(super) drops_result: bool,
    /// Whether it still takes arguments past its parameters.
    pub(super) is_variadic: bool,
}

impl Plan {
    /// Changes the function and its calls. `substitute` gives the uses of each replaced parameter to the new ones.
    pub(super) fn apply(
        &self,
        module: &mut Module,
        session: &mut Session,
        (id, sites): (GlobalId, &[Site]),
        substitute: impl Fn(&mut Func, Value, &[(Loaded, Value)]),
    ) {
        // Calls go first, so that the loads before a recursive one are substituted with the others.
        let ty = self.new_type(&mut module.ctx, module.globals[id].value_type);
        for &(caller, call) in sites {
            Func::open(module, session, caller, |f| self.change_call(f, call, ty));
        }
        Func::open(module, session, id, |f| self.change_body(f, substitute));
        module.globals[id].value_type = ty;
        edit_attributes(module, id, |ctx, data| self.change_attributes(ctx, data));
    }

    fn new_type(&self, ctx: &mut Context, old: Type) -> Type {
        let (result, params, _) = ctx.signature(old);
        let mut types = Vec::new();
        for (&ty, parameter) in params.iter().zip(&self.parameters) {
            match parameter {
                Parameter::Kept => types.push(ty),
                Parameter::Replaced(parts) => types.extend(parts.iter().map(|part| part.ty)),
            }
        }
        ctx.function_type(if self.drops_result { Type::VOID } else { result }, &types, self.is_variadic)
    }

    fn change_body(&self, f: &mut Func, substitute: impl Fn(&mut Func, Value, &[(Loaded, Value)])) {
        let mut names = Vec::new();
        for (old, parameter) in f.args().zip(&self.parameters) {
            match parameter {
                Parameter::Kept => {
                    let new = f.body.push_arg(f.ty(old));
                    f.body.replace_all_uses(old, new);
                    names.push(f.name(old).to_vec());
                }
                Parameter::Replaced(parts) => {
                    let new: List<_> = parts.iter().map(|&part| (part, f.body.push_arg(part.ty))).collect();
                    substitute(f, old, &new);
                    let poison = f.poison(f.ty(old));
                    f.body.replace_all_uses(old, poison);
                    names.extend(parts.iter().map(|part| f.derived_name(old, &format!(".{}.val", part.offset))));
                }
            }
        }
        for index in (0..self.parameters.len()).rev() {
            f.body.remove_arg(index);
        }
        for (arg, name) in f.args().zip(names) {
            f.body.set_name(arg, name);
        }
        if self.drops_result {
            for end in f.blocks().map(|block| f.end(block)).filter(|&end| f[end].op == Op::Ret).collect::<Vec<_>>() {
                f.body.set_operands(end, &[]);
            }
        }
    }

    fn change_attributes(&self, ctx: &mut Context, data: &mut AttrListData) {
        let mut params = Vec::new();
        for (index, parameter) in self.parameters.iter().enumerate() {
            match parameter {
                Parameter::Kept if self.drops_result => {
                    params.push(ctx.without_attr(data.param(index), AttrKind::Returned))
                }
                Parameter::Kept => params.push(data.param(index)),
                Parameter::Replaced(parts) => {
                    params.extend(parts.iter().map(|_| AttrSet::EMPTY));
                    if parts.iter().any(|part| ctx.is_ptr(part.ty)) {
                        crate::facts::widen_to_arguments(ctx, data);
                    }
                }
            }
        }
        if self.is_variadic {
            params.extend(data.params.iter().skip(self.parameters.len()));
        }
        data.params = params;
        data.function = ctx.without_attr(data.function, AttrKind::AllocSize);
        if self.drops_result {
            data.ret = AttrSet::EMPTY;
        }
    }

    fn change_call(&self, f: &mut Func, call: Inst, ty: Type) {
        let old = f.operand_list(call);
        let mut operands = vec![old[0]];
        for (&argument, parameter) in old[1..].iter().zip(&self.parameters) {
            match parameter {
                Parameter::Kept => operands.push(argument),
                Parameter::Replaced(parts) => {
                    for part in parts {
                        operands.push(load_part(f, call, argument, *part));
                    }
                }
            }
        }
        let passed = if self.is_variadic { self.parameters.len() } else { f.call_args(call).len() };
        operands.extend(&old[1 + passed..]);
        f.body.set_operands(call, &operands);
        f.body[call].op.call_mut().expect("a site is a call").ty = ty;
        f.edit_call_attributes(call, |ctx, data| self.change_attributes(ctx, data));
        if self.drops_result {
            let poison = f.poison(f[call].ty);
            f.body.replace_all_uses(call, poison);
            f.body.set_name(call, "");
            (f.body[call].ty, f.body[call].flags) = (Type::VOID, Flags::empty());
            f.filter_metadata(call, Change::Substitute);
            f.body.set_attachment(call, MdKind::FPMATH, None);
        }
    }
}

fn load_part(f: &mut Func, call: Inst, pointer: Value, part: Loaded) -> Value {
    let mut address = pointer;
    if part.offset != 0 {
        let ty = f.module.ctx.int_type(f.index_width(pointer));
        let offset = f.constant(ty, part.offset);
        let ty = f.ty(pointer);
        address = f.before(call).emit(Op::Gep(Type::I8), ty, &[pointer, offset]).into();
    }
    let load = f.before(call).load(part.ty, address, Access::plain(part.align));
    f.body.set_attachment(load, MdKind::TBAA, part.tag);
    let name = f.module.as_global(pointer).map_or(f.name(pointer), |id| f.module.globals[id].name());
    f.named(load, [name, b".val"].concat())
}
