//! Deoptimisation in inlined code, which must rebuild the caller's frame as well as the callee's.

use crate::prelude::*;

/// Puts the `"deopt"` state of a call before that of each inner call that has some.
pub(super) fn prepend_state(f: &mut Func, call: Inst, inner_calls: &[Inst]) {
    let state = f.bundle_inputs(call).to_vec();
    if state.is_empty() {
        return;
    }
    for &inner in inner_calls {
        let mut tags = f.ctx().bundle_tags(f[inner].op.call().expect("it is a call").bundles).to_vec();
        let Some(position) = tags.iter().position(|tag| f.ctx().text(tag.0) == b"deopt") else { continue };
        let start = 1 + f.call_args(inner).len() + tags[..position].iter().map(|tag| tag.1 as usize).sum::<usize>();
        let (before, after) = f.operands(inner).split_at(start);
        let operands = [before, &state, after].concat();
        tags[position].1 += state.len() as u32;
        let fits = f.module.ctx.set_bundles(f.body[inner].op.call_mut().expect("it is a call"), &tags);
        assert!(fits, "the copy was abandoned if its bundles could overflow");
        f.body.set_operands(inner, &operands);
    }
}

/// Makes a `ret` of `llvm.experimental.deoptimize` one from the caller, and says whether it is such a `ret`.
pub(super) fn leave_caller(f: &mut Func, end: Inst) -> bool {
    let Some(call) = f.previous_inst(end).filter(|&last| f.intrinsic(last) == Some(Intrinsic::Deoptimize)) else {
        return false;
    };
    let result = f.ctx().signature(f.module.globals[f.id].value_type).0;
    if f[call].ty == result {
        return true;
    }
    let signature = f.module.ctx.function_type(result, &[], true);
    let old = f.direct_callee(call).and_then(|id| f.module.globals[id].function()).map(|function| function.conv);
    let new = f.module.declare_intrinsic(Intrinsic::Deoptimize, signature);
    if let Some((function, conv)) = f.module.globals[new].function_mut().zip(old) {
        function.conv = conv;
    }
    let mut operands = f.operand_list(call);
    operands[0] = f.module.globals[new].address.into();
    let op = Op::Call(flint_ir::Call { ty: signature, ..*f[call].op.call().expect("it is a call") });
    let retyped = f.before(call).emit(op, result, &operands);
    f.edit_call_attributes(retyped, |ctx, data| data.ret = ctx.attr_set(&[]));
    let returned: &[Value] = if result == Type::VOID { &[] } else { &[retyped.into()] };
    f.body.set_operands(end, returned);
    f.body.erase(call);
    true
}
