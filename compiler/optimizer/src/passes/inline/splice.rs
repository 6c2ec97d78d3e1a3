//! Connects a copied body in place of its call: arguments, frame, exceptions and returns.

use flint_ir::TailKind;

use super::copy::Copy;
use super::frames::Frame;
use crate::analysis::range::Range;
use crate::prelude::*;

/// Returns the blocks that may now be merged into their predecessors.
pub(super) fn run(f: &mut Func, call: Inst, callee: GlobalId, mut copy: Copy) -> List<Block> {
    let (block, entry) = (f.parent(call), copy.blocks[0]);
    let unwind = f.targets(call).nth(1);
    // An invoke's result belongs to its normal edge, so that edge gets a block of its own.
    if let Some(normal) = { f.targets(call).next() } {
        f.at_end(block).jump(normal);
    }
    let continuation = f.split_block(call, [f.module.globals[callee].name(), b".exit"].concat());
    copy.blocks.iter().for_each(|&new| f.body.place_block(new, Some(continuation)));
    f.replace_operand(f.end(block), continuation, entry);
    let frame = Frame::move_to_caller(f, call, block, &copy);
    adjust_calls(f, call, &copy);
    super::deopt::prepend_state(f, call, &copy.calls);
    if let Some(unwind) = unwind {
        forward_exceptions(f, continuation, unwind, &mut copy);
    }

    let ends = copy.blocks.iter().map(|&block| f.end(block));
    let mut returns: Vec<Inst> = ends.filter(|&end| f[end].op == Op::Ret).collect();
    returns.retain(|&end| !super::deopt::leave_caller(f, end));
    for &end in &returns {
        pass_on_result_attributes(f, call, end, &copy.calls);
    }
    if let [end] = returns[..]
        && f.parent(end) != entry
    {
        let last = f.parent(end);
        f.body.place_block(last, Some(continuation));
    }
    let results: Vec<_> = returns.iter().filter_map(|&end| Some((*f.operands(end).first()?, f.parent(end)))).collect();
    let result = match results[..] {
        [] => f.poison(f[call].ty),
        [(only, _), ..] if results.iter().all(|result| result.0 == only) => only,
        _ => f.phi(continuation, f[call].ty, results).into(),
    };
    if returns.len() > 1 && f.home(result) == Some(continuation) {
        f.body.take_name(result, call);
    }
    for end in returns {
        frame.release(f, end);
        f.before(end).jump(continuation);
        f.body.erase(end);
    }
    f.replace(call, result);
    for &block in &copy.blocks {
        f.fold_trivial_phis(block);
    }
    let folded = copy
        .blocks
        .into_iter()
        .filter(|&block| f.single_predecessor(block).is_some_and(|above| f.jump_target(above).is_some()));
    folded.chain([continuation]).collect()
}

/// What a call promises of its result is true of an inner call whose result is certain to be returned.
fn pass_on_result_attributes(f: &mut Func, call: Inst, end: Inst, inner_calls: &[Inst]) {
    use AttrKind::{Align, Dereferenceable, DereferenceableOrNull, NoFpClass, NoUndef, NonNull};
    let Some(&Value::Inst(inner)) = f.operands(end).first() else { return };
    let mut before = std::iter::successors(f.previous_inst(end), |&inst| f.previous_inst(inst)).take(8);
    if before.find(|&inst| inst == inner || !f.always_continues(inst)) != Some(inner) || !inner_calls.contains(&inner) {
        return;
    }
    let promised = f.ctx().attr_list_data(f[call].op.call().expect("it is a call").attrs).ret;
    // Poison that only the caller would have seen must not reach another user, nor become undefined behaviour.
    let may_poison =
        f.ctx().has_attr(promised, NoUndef) || (f.has_one_use(inner) && !f.value_has(inner.into(), NoUndef));
    for attribute in f.ctx().attrs(promised).to_vec() {
        let holds = match attribute.kind() {
            Some(Dereferenceable | DereferenceableOrNull | NoUndef) => true,
            Some(NonNull | Align | AttrKind::Range | NoFpClass) => may_poison,
            _ => false,
        };
        if holds {
            let own = attribute.kind().and_then(|kind| f.value_attribute(inner.into(), kind));
            let attribute = own.map_or(attribute.clone(), |own| both(own, &attribute));
            f.edit_call_attributes(inner, |ctx, data| data.ret = ctx.with_attr(data.ret, attribute));
        }
    }
}

/// The strongest attribute that follows from two of one kind together.
fn both(own: &Attribute, other: &Attribute) -> Attribute {
    match (own, other) {
        (&Attribute::Int(kind @ AttrKind::NoFpClass, a), &Attribute::Int(_, b)) => Attribute::Int(kind, a | b),
        (&Attribute::Int(kind, a), &Attribute::Int(_, b)) => Attribute::Int(kind, a.max(b)),
        (Attribute::Ranges(kind, a), Attribute::Ranges(_, b)) => {
            let [x, y] = [&a[0], &b[0]].map(|(low, high)| Range::half_open(low, high).filter(|_| low != high));
            let Some(common) = x.zip(y).map(|(x, y)| x.intersect(y)) else { return own.clone() };
            let zero = Int::new(a[0].0.width(), 0);
            let bounds = if common.is_empty() { Some((zero.clone(), zero)) } else { common.bounds() };
            bounds.map_or(own.clone(), |bounds| Attribute::Ranges(*kind, Box::new([bounds])))
        }
        _ => own.clone(),
    }
}

/// What makes an argument of `call` poison does so too where an inner call is given that parameter in `args`.
pub(super) fn pass_on_argument_attributes(f: &mut Func, call: Inst, inner: Inst, args: &[Value]) {
    let site = f[call].op.call().expect("it is a call").attrs;
    for (index, &arg) in args.iter().enumerate() {
        let Value::Arg(outer) = arg else { continue };
        for attribute in f.ctx().attrs(f.ctx().attr_list_data(site).param(outer as usize)).to_vec() {
            let Some(kind @ (AttrKind::NonNull | AttrKind::Range | AttrKind::NoFpClass)) = attribute.kind() else {
                continue;
            };
            if !f.param_has(inner, index, kind) && !f.param_has(call, outer as usize, AttrKind::ByVal) {
                f.edit_call_attributes(inner, |ctx, data| {
                    *data.param_mut(index) = ctx.with_attr(data.param(index), attribute)
                });
            }
        }
    }
}

/// Keeps what the parameters of the callee say of alignment, as assumptions before the call.
pub(super) fn assume_alignments(f: &mut Func, call: Inst, callee: GlobalId) {
    for (index, arg) in f.call_args(call).to_vec().into_iter().enumerate() {
        let align = f.param_align(call, index);
        let body = f.module.globals[callee].body().expect("it was copied");
        let is_used = body.args().nth(index).is_some_and(|parameter| !body.is_unused(parameter));
        if !is_used || !f.is_pointer(arg) || f.param_has(call, index, AttrKind::ByVal) || f.known_align(arg) >= align {
            continue;
        }
        let assume = f.before(call).call_intrinsic(Intrinsic::Assume, Type::VOID, &[Constant::TRUE.into()]);
        let assume = assume.as_inst().expect("an assumption does not fold");
        let (tag, bytes) = (f.module.ctx.symbol(b"align"), f.constant(Type::I64, align.bytes() as i64));
        f.module.ctx.set_bundles(f.body[assume].op.call_mut().expect("it is a call"), &[(tag, 2)]);
        f.body.push_operands(assume, &[arg, bytes]);
        f.session.has_assumptions = true;
    }
}

/// Inlined calls are no longer in tail position unless the call was, and cannot throw if it could not.
fn adjust_calls(f: &mut Func, call: Inst, copy: &Copy) {
    let site = f[call]
        .op
        .call()
        .and_then(|call| call.tail)
        .filter(|&kind| kind != TailKind::NoTail && copy.private_arguments.is_empty());
    let never_throws = f.call_has(call, AttrKind::NoUnwind);
    for &inner in &copy.calls {
        if let Op::Call(inner) = &mut f.body[inner].op
            && matches!(inner.tail, Some(TailKind::Tail | TailKind::MustTail))
        {
            inner.tail = site.map(|_| TailKind::Tail);
        }
        if never_throws && matches!(f[inner].op, Op::Call(_)) && f.may_throw(inner) {
            f.mark_nounwind(inner);
        }
    }
}

/// Makes exceptions that would have left the callee go to the landing pad of the `invoke`, which is in `site`.
fn forward_exceptions(f: &mut Func, site: Block, unwind: Block, copy: &mut Copy) {
    let pad = f.first_non_phi(unwind).filter(|&pad| matches!(f[pad].op, Op::LandingPad { .. }));
    let inner: Vec<Inst> = copy.blocks.iter().flat_map(|&block| f.insts(block)).collect();
    let mut resumes = Vec::new();
    for inst in inner {
        match (f[inst].op, pad) {
            (Op::Resume, _) => resumes.push(inst),
            (Op::LandingPad { cleanup }, Some(pad)) => {
                f.body[inst].op = Op::LandingPad { cleanup: cleanup || f[pad].op == Op::LandingPad { cleanup: true } };
                f.body.push_operands(inst, &f.operand_list(pad));
            }
            (Op::Call(call), _) if f.may_throw(inst) && can_be_invoked(f, inst) => {
                let (block, Some(next)) = (f.parent(inst), f.next_inst(inst)) else { continue };
                let rest = f.split_block(next, f.derived_name(inst, ".noexc"));
                f.body.erase(f.end(block));
                f.body[inst].op = Op::Invoke(flint_ir::Call { tail: None, ..call });
                f.body.push_operands(inst, &[rest.into(), unwind.into()]);
                f.copy_edge(site, block, unwind);
                copy.blocks.push(rest);
            }
            _ => {}
        }
    }
    if let Some((pad, after)) = pad.and_then(|pad| Some((pad, f.next_inst(pad)?))).filter(|_| !resumes.is_empty()) {
        // A resume cannot enter through the landing pad, so it joins just after it.
        let body = f.split_block(after, f.derived_name(unwind, ".body"));
        for value in f.phis(unwind).chain([pad]).collect::<Vec<_>>().into_iter().rev() {
            let phi = f.phi(body, f[value].ty, []);
            if value == pad {
                f.named(phi, "eh.lpad-body")
            } else {
                f.named_after(phi, value, ".lpad-body")
            };
            f.body.replace_all_uses(value, phi);
            f.body.push_operands(phi, &[value.into(), unwind.into()]);
            for &resume in &resumes {
                let incoming =
                    if value == pad { f.operand(resume, 0) } else { f.value_on_edge(value.into(), site, unwind) };
                f.body.push_operands(phi, &[incoming, f.parent(resume).into()]);
            }
        }
        for resume in resumes {
            f.before(resume).jump(body);
            f.body.erase(resume);
        }
    }
    f.forget_edge_and_fold(site, unwind);
}

fn can_be_invoked(f: &Func, call: Inst) -> bool {
    matches!(f.intrinsic(call), None | Some(Intrinsic::CoroResume | Intrinsic::CoroDestroy)) && !is_assembly(f, call)
}

fn is_assembly(f: &Func, call: Inst) -> bool {
    f.operand(call, 0)
        .as_const()
        .is_some_and(|callee| matches!(f.ctx().constant(callee), ConstantKind::InlineAsm(asm) if !asm.unwinds))
}
