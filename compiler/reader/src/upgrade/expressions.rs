//! Constant expressions that LLVM 15 to 21 removed.
//!
//! In code they become instructions. In an initializer they are folded with the data layout if that can be done,
//! and are otherwise computed by a constructor.

use flint_ir::{
    Access, Block, Body, CastOp, ConstExpr, Constant, ConstantKind, Context, Flags, Function, GlobalId, GlobalKind,
    Inst, Int, IntPredicate, Linkage, Module, Op, Position, SideTable, Type, Value, Variable, fold,
};
use rustc_hash::FxHashMap;

/// For each constant, whether it is or holds a removed expression.
fn find_removed(ctx: &Context) -> SideTable<Constant, bool> {
    let mut removed = SideTable::new();
    for constant in (0..ctx.constant_count()).map(Constant::new) {
        let kind = ctx.constant(constant);
        if matches!(kind, ConstantKind::Expr(expr) if !ConstExpr::supports(&expr.op))
            || kind.operands().iter().any(|&c| removed[c])
        {
            removed[constant] = true;
        }
    }
    removed
}

pub(super) fn expand_removed(module: &mut Module) {
    let removed = find_removed(&module.ctx);
    let affected: Vec<Constant> = (0..module.ctx.constant_count()).map(Constant::new).filter(|&c| removed[c]).collect();
    if affected.is_empty() {
        return;
    }
    let mut known = FxHashMap::default();
    let folded = affected.into_iter().map(|constant| (constant, evaluate(module, constant, &mut known)));
    let folded: FxHashMap<Constant, Constant> = folded.filter(|(old, new)| old != new).collect();
    let removed = find_removed(&module.ctx);
    module.replace_constants(&folded.into_iter().filter(|&(_, new)| !removed[new]).collect());
    let removed = find_removed(&module.ctx);
    initialize_at_run_time(module, &removed);
    for id in module.globals.ids().collect::<Vec<GlobalId>>() {
        module.edit_body(id, |module, body| expand_in_body(&mut module.ctx, body, &removed));
    }
}

/// The constant, folded as far as the data layout and the distinctness of globals allow.
fn evaluate(module: &mut Module, constant: Constant, known: &mut FxHashMap<Constant, Constant>) -> Constant {
    if let Some(&result) = known.get(&constant) {
        return result;
    }
    let operands = module.ctx.constant(constant).operands().to_vec();
    let operands: Vec<Constant> = operands.into_iter().map(|operand| evaluate(module, operand, known)).collect();
    let rebuilt = module.ctx.with_operands(constant, &operands);
    let result = fold_addresses(module, rebuilt).unwrap_or(rebuilt);
    known.insert(constant, result);
    result
}

fn fold_addresses(module: &mut Module, constant: Constant) -> Option<Constant> {
    let ConstantKind::Expr(expr) = module.ctx.constant(constant).clone() else { return None };
    let ty = module.ctx.constant_type(constant);
    let ctx = &mut module.ctx;
    match (expr.op, &expr.operands[..]) {
        (Op::Cast(CastOp::PtrToInt), &[pointer]) => {
            let (None, offset) = split_address(ctx, pointer)? else { return None };
            Some(ctx.int(offset.zext_or_trunc(ctx.int_width(ty)?)))
        }
        (Op::Cast(CastOp::ZExt), &[value]) => match ctx.constant(value) {
            ConstantKind::Expr(inner) if inner.op == Op::Cast(CastOp::PtrToInt) => {
                let pointer = inner.operands[0];
                let whole = ctx.bits_of(ctx.constant_type(value)) >= ctx.bits_of(ctx.constant_type(pointer));
                fold::constant(ctx, Op::Cast(CastOp::PtrToInt), Flags::empty(), ty, &[pointer]).filter(|_| whole)
            }
            _ => None,
        },
        (Op::ICmp(predicate), &[a, b]) => {
            let ((base_a, offset_a), (base_b, offset_b)) = (split_address(ctx, a)?, split_address(ctx, b)?);
            let is_object = |base: Option<GlobalId>| {
                base.map(|id| &module.globals[id]).is_none_or(|global| {
                    global.linkage != Linkage::ExternWeak && !matches!(global.kind, GlobalKind::Alias(_))
                })
            };
            if base_a == base_b && (base_a.is_none() || !predicate.is_signed()) {
                return Some(Constant::bool(flint_ir::eval::int_compare(predicate, &offset_a, &offset_b)));
            }
            let distinct = offset_a.is_zero() && offset_b.is_zero() && is_object(base_a) && is_object(base_b);
            (distinct && predicate.is_equality()).then(|| Constant::bool(predicate == IntPredicate::Ne))
        }
        _ => None,
    }
}

/// A pointer as an offset from a global or from null. Offsets need the module to state its layout.
fn split_address(ctx: &Context, pointer: Constant) -> Option<(Option<GlobalId>, Int)> {
    let bits = ctx.layout().index_bits(ctx.address_space(ctx.constant_type(pointer))?);
    match ctx.constant(pointer) {
        ConstantKind::Zero => Some((None, Int::zero(bits))),
        &ConstantKind::Global(id) => Some((Some(id), Int::zero(bits))),
        ConstantKind::Expr(expr) if expr.op == Op::Cast(CastOp::IntToPtr) => {
            Some((None, ctx.as_int(expr.operands[0])?.zext_or_trunc(bits)))
        }
        ConstantKind::Expr(expr)
            if let Op::Gep(source) = expr.op
                && !ctx.layout().as_str().is_empty() =>
        {
            let (base, offset) = split_address(ctx, expr.operands[0])?;
            let indices: Option<Vec<i64>> =
                expr.operands[1..].iter().map(|&index| ctx.as_int(index)?.to_i64()).collect();
            Some((base, offset.add(&Int::from_i64(bits, ctx.offset_of(source, &indices?)?))))
        }
        _ => None,
    }
}

fn expand_in_body(ctx: &mut Context, body: &mut Body, removed: &SideTable<Constant, bool>) {
    // A phi must get one value from each predecessor, however many edges there are.
    let mut on_edges: FxHashMap<(Block, Constant), Value> = FxHashMap::default();
    for inst in body.all_insts().collect::<Vec<Inst>>() {
        for index in 0..body.operands(inst).len() {
            let Some(constant) = body.operand(inst, index).as_const().filter(|&constant| removed[constant]) else {
                continue;
            };
            let from = body
                .operands(inst)
                .get(index + 1)
                .and_then(|next| next.as_block())
                .filter(|_| body[inst].op == Op::Phi);
            let value = match from.and_then(|from| Some((from, body.last_inst(from)?))) {
                Some((from, last)) => {
                    *on_edges.entry((from, constant)).or_insert_with(|| compute(ctx, body, last, constant, removed))
                }
                None => compute(ctx, body, inst, constant, removed),
            };
            body.set_operand(inst, index, value);
        }
    }
}

/// Computes a constant with instructions just before `user`.
fn compute(
    ctx: &mut Context,
    body: &mut Body,
    user: Inst,
    constant: Constant,
    removed: &SideTable<Constant, bool>,
) -> Value {
    if !removed[constant] {
        return constant.into();
    }
    let (ty, position) = (ctx.constant_type(constant), Position::Before(user));
    if let ConstantKind::Expr(expr) = ctx.constant(constant).clone() {
        let operands: Vec<Value> =
            expr.operands.iter().map(|&operand| compute(ctx, body, user, operand, removed)).collect();
        let inst = body.build(position, expr.op, ty, &operands);
        body[inst].flags = expr.flags;
        return inst.into();
    }
    let Some(elements) = ctx.elements(constant) else { return constant.into() };
    let known: Vec<Constant> =
        elements.iter().map(|&e| if removed[e] { ctx.zero(ctx.constant_type(e)) } else { e }).collect();
    let mut whole = Value::Const(ctx.aggregate(ty, &known));
    for (index, element) in (0u32..).zip(elements).filter(|&(_, element)| removed[element]) {
        let part = compute(ctx, body, user, element, removed);
        whole = Value::Inst(match ctx.is_vector(ty) {
            true => {
                body.build(position, Op::InsertElement, ty, &[whole, part, ctx.int_of(Type::I32, index.into()).into()])
            }
            false => body.build(position, Op::InsertValue(ctx.index_list(&[index])), ty, &[whole, part]),
        });
    }
    whole
}

/// Moves the initializers that hold a removed expression into a constructor that runs before all others.
fn initialize_at_run_time(module: &mut Module, removed: &SideTable<Constant, bool>) {
    let mut body = Body::new(&[]);
    let block = body.append_block();
    let ctx = &mut module.ctx;
    for id in module.globals.ids().collect::<Vec<GlobalId>>() {
        let global = &mut module.globals[id];
        let (address, ty, align) = (global.address, global.value_type, global.align);
        let Some(variable) = global.variable_mut() else { continue };
        let Some(value) = variable.initializer.filter(|&value| removed[value]) else { continue };
        (variable.initializer, variable.constant) = (Some(ctx.zero(ty)), false);
        let store = Op::Store(Access::plain(align.unwrap_or(ctx.align_of(ty))));
        body.build(Position::End(block), store, Type::VOID, &[value.into(), address.into()]);
    }
    if body.first_inst(block).is_none() {
        return;
    }
    body.build(Position::End(block), Op::Ret, Type::VOID, &[]);
    let ty = ctx.function_type(Type::VOID, &[], false);
    let function = GlobalKind::Function(Function { body: Some(Box::new(body)), ..Function::default() });
    let id = module.add_global(b"initialize.expressions", ty, 0, function);
    module.globals[id].linkage = Linkage::Internal;
    let list = module.globals.find("llvm.global_ctors").unwrap_or_else(|| {
        module.add_global(b"llvm.global_ctors", Type::VOID, 0, GlobalKind::Variable(Variable::default()))
    });
    let (ctx, constructor) = (&mut module.ctx, module.globals[id].address);
    let list = &mut module.globals[list];
    let mut entries = list.variable().and_then(|list| ctx.elements(list.initializer?)).unwrap_or_default();
    let entry_type = entries.first().map(|&entry| ctx.constant_type(entry));
    let entry_type = entry_type.unwrap_or_else(|| ctx.struct_type(&[Type::I32, Type::PTR, Type::PTR], false));
    let first_priority = ctx.zero(Type::I32);
    entries.insert(0, ctx.aggregate(entry_type, &[first_priority, constructor, Constant::NULL]));
    (list.value_type, list.linkage) = (ctx.array_type(entry_type, entries.len() as u64), Linkage::Appending);
    list.kind = GlobalKind::Variable(Variable {
        initializer: Some(ctx.aggregate(list.value_type, &entries)),
        ..Variable::default()
    });
}
