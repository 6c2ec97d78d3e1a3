//! What `globalopt` does with functions.

use flint_ir::CallConv;

use super::uses::{Purpose, Uses};
use crate::ir::calls::{attributes_of, direct_callee, edit_attributes, function_has, is_interposable};
use crate::prelude::*;

/// A private function that is only called need not keep to the platform's convention.
pub(super) fn use_fast_convention(module: &mut Module, id: GlobalId, uses: &Uses) {
    let (ctx, global) = (&module.ctx, &module.globals[id]);
    let (Some(body), Some(conv)) = (global.body(), global.function().map(|function| function.conv)) else { return };
    if ![CallConv::C, CallConv::X86_THIS_CALL].contains(&conv) {
        return;
    }
    // The two sides of a `musttail` call must have one convention.
    let is_must_tail = |op: &Op| op.call().is_some_and(|call| call.tail == Some(flint_ir::TailKind::MustTail));
    let is_ordinary_call = |site: &super::uses::Site| {
        let (caller, op) = (site.body(module), &site.body(module)[site.inst].op);
        site.purpose == Purpose::Call
            && direct_callee(module, caller, site.inst) == Some(id)
            && op.call().is_some_and(|call| call.conv == conv)
            && !is_must_tail(op)
    };
    let is_in_callers_frame = |&set| ctx.has_attr(set, AttrKind::Preallocated);
    if uses.is_compared
        || ctx.signature(global.value_type).2
        || function_has(module, id, AttrKind::Naked)
        || attributes_of(module, id).params.iter().any(is_in_callers_frame)
        || !uses.sites.iter().all(is_ordinary_call)
        || body
            .blocks()
            .filter_map(|block| body.previous_inst(body.last_inst(block)?))
            .any(|inst| is_must_tail(&body[inst].op))
    {
        return;
    }
    module.globals[id].function_mut().expect("it is a function").conv = CallConv::FAST;
    edit_attributes(module, id, pass_by_address);
    for site in &uses.sites {
        let caller = module.globals[site.function].body_mut().expect("a site is in a body");
        let call = caller[site.inst].op.call_mut().expect("it is a call");
        let mut data = module.ctx.attr_list_data(call.attrs).clone();
        pass_by_address(&mut module.ctx, &mut data);
        (call.conv, call.attrs) = (CallConv::FAST, module.ctx.attr_list(data));
    }
}

/// Arguments that had to lie at the top of the caller's stack can be anywhere, once the callee is told where.
fn pass_by_address(ctx: &mut Context, data: &mut flint_ir::AttrListData) {
    for set in &mut data.params {
        if ctx.has_attr(*set, AttrKind::InAlloca) {
            *set = ctx.without_attr(*set, AttrKind::InAlloca);
        }
    }
}

/// Whether a function is certain to return at once.
pub(super) fn does_nothing(module: &Module, id: GlobalId) -> bool {
    let returns = |body: &Body| body.first_inst(body.entry()).is_some_and(|first| body[first].op == Op::Ret);
    module.globals[id].body().is_some_and(returns) && !is_interposable(module, id)
}

/// Removes the calls that register a function which does nothing, to be run at exit.
pub(super) fn drop_empty_exit_handlers(module: &mut Module, session: &mut Session) {
    let registrars = ["atexit", "__cxa_atexit"].map(|name| module.globals.find(name));
    if !session.knowledge.builtins || registrars == [None, None] {
        return;
    }
    let mut idle = Vec::new();
    for (id, body) in module.globals.bodies() {
        for call in body.all_insts().filter(|&inst| matches!(body[inst].op, Op::Call(_)) && body[inst].ty == Type::I32)
        {
            let is_registrar =
                direct_callee(module, body, call).is_some_and(|callee| registrars.contains(&Some(callee)));
            let handler = body.call_args(call).first().and_then(|&handler| module.as_global(handler));
            if is_registrar && handler.is_some_and(|handler| does_nothing(module, handler)) {
                idle.push((id, call));
            }
        }
    }
    for (id, call) in idle {
        Func::open(module, session, id, |f| {
            let success = f.zero(Type::I32);
            f.replace(call, success);
        });
    }
}
