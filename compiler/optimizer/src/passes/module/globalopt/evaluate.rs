//! Runs a constructor at compile time. It gives up, having changed nothing, at whatever needs the running program.

use std::collections::BTreeMap;

use flint_ir::{GlobalKind, Linkage};

use super::uses::address_in;
use crate::ir::calls::{attributes_of, is_interposable};
use crate::prelude::*;
use crate::simplify::{element_at, fold_constants, read_constant};

/// How many instructions are run for one constructor, counting each element of an aggregate that a store rebuilds.
const BUDGET: usize = 100_000;
const MAX_CALL_DEPTH: usize = 32;

/// What an instruction has computed.
#[derive(Clone, Copy, PartialEq)]
enum Datum {
    Constant(Constant),
    /// An address in a stack slot: its number, and an offset.
    Slot(usize, i64),
}

#[derive(Default)]
struct Machine {
    /// The contents of the variables that have been written.
    variables: BTreeMap<GlobalId, Constant>,
    /// For each slot, the value, type and size that was last stored at each offset.
    slots: Vec<BTreeMap<i64, (Datum, Type, u64)>>,
    callers: Vec<GlobalId>,
    steps: usize,
}

/// Says whether the variables now start with what the constructor would have left in them.
pub(super) fn run(module: &mut Module, session: &mut Session, function: GlobalId) -> bool {
    let Some(body) = runnable(module, function).filter(|body| body.args().len() == 0) else { return false };
    let mut machine = Machine { callers: vec![function], ..Machine::default() };
    if Func::open(module, session, function, |f| machine.run(f, &body, &[])).flatten().is_none() {
        return false;
    }
    for (id, contents) in machine.variables {
        module.globals[id].variable_mut().expect("only variables are written").initializer = Some(contents);
    }
    true
}

/// A copy of a function's body, if that is what will run, and computes as constants fold.
fn runnable(module: &Module, function: GlobalId) -> Option<Body> {
    let (ctx, attrs) = (&module.ctx, attributes_of(module, function).function);
    let has_own_arithmetic = ctx.has_attr(attrs, AttrKind::StrictFp)
        || ["denormal-fp-math", "denormal-fp-math-f32"].iter().any(|key| ctx.attr_string(attrs, key).is_some());
    let body = module.globals[function].body().filter(|body| body.inst_count() <= BUDGET)?;
    if has_own_arithmetic || is_interposable(module, function) { None } else { Some(body.clone()) }
}

impl Machine {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps += steps;
        if self.steps <= BUDGET { Some(()) } else { None }
    }

    /// The result of a function, which may be none. It must have no loop.
    fn run(&mut self, f: &mut Func, body: &Body, args: &[Datum]) -> Option<Option<Datum>> {
        self.spend(body.inst_count())?;
        let mut values = FxHashMap::<Inst, Datum>::default();
        let (mut block, mut previous, mut visited) = (body.entry(), None, FxHashSet::default());
        while visited.insert(block) {
            for inst in body.insts(block) {
                let datum = |value: Value| match value {
                    Value::Const(constant) => Some(Datum::Constant(constant)),
                    Value::Arg(index) => args.get(index as usize).copied(),
                    value => values.get(&value.as_inst()?).copied(),
                };
                let inputs = body.operands(inst).iter().filter(|operand| operand.as_block().is_none());
                let result = match body[inst].op {
                    Op::Phi => Some(datum(body.incoming_from(inst, previous?)?)?),
                    _ => {
                        let inputs: List<Datum> = inputs.map(|&operand| datum(operand)).collect::<Option<_>>()?;
                        if body[inst].op == Op::Ret {
                            return Some(inputs.first().copied());
                        }
                        let result = self.step(f, body, inst, &inputs)?;
                        if body[inst].op.is_terminator() {
                            previous = Some(std::mem::replace(&mut block, successor(f, body, inst, &inputs)?));
                        }
                        result
                    }
                };
                values.extend(result.map(|result| (inst, result)));
            }
        }
        None
    }

    fn step(&mut self, f: &mut Func, body: &Body, inst: Inst, inputs: &[Datum]) -> Option<Option<Datum>> {
        let (op, ty) = (body[inst].op, body[inst].ty);
        let constants = |inputs: &[Datum]| -> Option<List<Value>> {
            inputs
                .iter()
                .map(|&input| if let Datum::Constant(constant) = input { Some(constant.into()) } else { None })
                .collect()
        };
        Some(Some(match (op, inputs) {
            (Op::Br | Op::Switch, _) => return Some(None),
            (Op::Alloca { .. }, _) => {
                self.slots.push(BTreeMap::new());
                Datum::Slot(self.slots.len() - 1, 0)
            }
            (Op::Load(access), &[address]) if access.is_plain() => self.load(f, address, ty)?,
            (Op::Store(access), &[value, address]) if access.is_plain() => {
                self.store(f, address, value, body.type_of(f.ctx(), body.operand(inst, 0)))?;
                return Some(None);
            }
            (Op::Gep(source), &[Datum::Slot(slot, offset), ref indices @ ..]) if f.ctx().is_ptr(ty) => {
                Datum::Slot(slot, offset.checked_add(f.gep_offset(source, &constants(indices)?)?)?)
            }
            (Op::Cast(AddrSpaceCast), &[slot @ Datum::Slot(..)]) => slot,
            (Op::Call(call) | Op::Invoke(call), &[Datum::Constant(callee), ref args @ ..]) => {
                let callee = f.ctx().as_global(callee).filter(|&id| f.module.globals[id].value_type == call.ty)?;
                let copies_argument = |set| f.ctx().has_attr(set, AttrKind::ByVal);
                let mut attributes =
                    f.ctx().attr_list_data(call.attrs).sets().chain(attributes_of(f.module, callee).sets());
                if call.bundle_inputs > 0 || attributes.any(copies_argument) {
                    return None;
                }
                drop(attributes);
                if f.module.globals[callee].body().is_some() {
                    return self.call(f, callee, args);
                }
                use Intrinsic::{Assume, DoNothing, LifetimeEnd, LifetimeStart, Memset, SideEffect};
                match (f.module.globals[callee].intrinsic(), args) {
                    (Some(Assume | DoNothing | LifetimeEnd | LifetimeStart | SideEffect), _) => return Some(None),
                    (Some(Intrinsic::InvariantStart), _) if body.is_unused(inst) => return Some(None),
                    (Some(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup), &[pointer]) => {
                        // A caller may need the barrier, so the result must not leave this function.
                        let is_used_here =
                            body.users(inst).all(|user| matches!(body[user].op, Op::Load(_) | Op::Store(_)));
                        return if is_used_here { Some(Some(pointer)) } else { None };
                    }
                    (Some(Memset), _) => return self.fill(f, &constants(args)?).map(|()| None),
                    (Some(intrinsic), _) if intrinsic.memory() == flint_ir::MemoryEffects::NONE && ty != Type::VOID => {
                    }
                    _ => return None,
                }
                Datum::Constant(fold_constants(f, op, body[inst].flags, ty, &constants(inputs)?)?.as_const()?)
            }
            _ if op.is_terminator() || ty == Type::VOID || op.access().is_some() || op.call().is_some() => return None,
            _ => Datum::Constant(fold_constants(f, op, body[inst].flags, ty, &constants(inputs)?)?.as_const()?),
        }))
    }

    fn call(&mut self, f: &mut Func, callee: GlobalId, args: &[Datum]) -> Option<Option<Datum>> {
        if self.callers.len() == MAX_CALL_DEPTH || self.callers.contains(&callee) {
            return None;
        }
        let body = runnable(f.module, callee).filter(|body| body.args().len() == args.len())?;
        self.callers.push(callee);
        let result = self.run(f, &body, args);
        self.callers.pop();
        result
    }

    /// Accepts a `memset` that changes nothing, as the constructors of most classes begin by clearing what is clear.
    fn fill(&mut self, f: &mut Func, args: &[Value]) -> Option<()> {
        let &[Value::Const(target), byte, length, volatile] = args else { return None };
        let (id, offset) = address_in(f.ctx(), target).filter(|_| f.is_zero(volatile))?;
        let contents = self.contents(f, id)?;
        if f.is_zero(byte) && f.ctx().is_zero(contents) {
            return Some(());
        }
        let (start, length) = (u64::try_from(offset?).ok()?, f.int(length)?.to_u64()?);
        self.spend(usize::try_from(length).ok()?.min(BUDGET + 1))?;
        for offset in start..start.checked_add(length)? {
            read_constant(f, contents, offset, Type::I8).filter(|&held| byte == held.into())?;
        }
        Some(())
    }

    /// What a variable holds now.
    fn contents(&self, f: &Func, id: GlobalId) -> Option<Constant> {
        let global = &f.module.globals[id];
        let variable = global.variable().filter(|variable| !variable.externally_initialized)?;
        // Another module's constructor may have written its own copy of a variable that both define.
        let is_ours = variable.constant || !global.linkage.is_weak_for_linker();
        if !is_ours || is_interposable(f.module, id) || global.thread_local.is_some() {
            return None;
        }
        self.variables.get(&id).copied().or(variable.initializer)
    }

    fn load(&mut self, f: &mut Func, address: Datum, ty: Type) -> Option<Datum> {
        match address {
            Datum::Slot(slot, offset) => self.slots[slot].get(&offset).filter(|held| held.1 == ty).map(|held| held.0),
            Datum::Constant(address) => {
                let (id, offset) = address_in(f.ctx(), address)?;
                let (contents, offset) = (self.contents(f, id)?, u64::try_from(offset?).ok()?);
                read_constant(f, contents, offset, ty).map(Datum::Constant)
            }
        }
    }

    fn store(&mut self, f: &mut Func, address: Datum, value: Datum, ty: Type) -> Option<()> {
        let size = f.fixed_size(ty)?;
        match (address, value) {
            (Datum::Slot(slot, offset), _) => {
                self.spend(self.slots[slot].len())?;
                let end = offset.checked_add_unsigned(size)?;
                self.slots[slot].retain(|&start, held| start >= end || start.saturating_add_unsigned(held.2) <= offset);
                self.slots[slot].insert(offset, (value, ty, size));
            }
            (Datum::Constant(address), Datum::Constant(value)) if is_relocatable(f, value) => {
                let (id, offset) = address_in(f.ctx(), address)?;
                let global = &f.module.globals[id];
                if global.variable()?.constant || global.linkage == Linkage::AvailableExternally {
                    return None;
                }
                let written = self.write(f, self.contents(f, id)?, u64::try_from(offset?).ok()?, value)?;
                self.variables.insert(id, written);
            }
            _ => return None,
        }
        Some(())
    }

    /// A constant with the part at an offset replaced, if a part of that size begins there.
    fn write(&mut self, f: &mut Func, whole: Constant, offset: u64, value: Constant) -> Option<Constant> {
        let (ty, given) = (f.ty(whole), f.ty(value));
        if offset == 0 && ty == given {
            return Some(value);
        } else if offset == 0
            && f.is_bit_container(ty)
            && f.is_bit_container(given)
            && f.fixed_size(ty) == f.fixed_size(given)
        {
            let converted = f.source_of(value.into(), IntToPtr).filter(|&number| f.ty(number) == ty);
            return converted
                .and_then(Value::as_const)
                .or_else(|| read_constant(f, value, 0, ty))
                .filter(|&converted| is_relocatable(f, converted));
        }
        let (index, start) = element_at(f.ctx(), ty, offset)?;
        self.spend(usize::try_from(f.ctx().element_count(ty)?).ok()?.min(BUDGET))?;
        let mut elements = f.module.ctx.elements(whole)?;
        elements[index as usize] = self.write(f, elements[index as usize], offset - start, value)?;
        Some(f.module.ctx.aggregate(ty, &elements))
    }
}

fn successor(f: &Func, body: &Body, end: Inst, inputs: &[Datum]) -> Option<Block> {
    let target = match (body[end].op, inputs) {
        (Op::Invoke(_), _) | (Op::Br, []) => return body.targets(end).next(),
        (Op::Br, &[Datum::Constant(condition)]) => {
            if f.ctx().as_int(condition)?.is_one() {
                1
            } else {
                2
            }
        }
        (Op::Switch, &[Datum::Constant(value), ..]) => {
            f.ctx().as_int(value)?;
            body.cases(end).position(|case| case.0 == value).map_or(1, |case| 3 + 2 * case)
        }
        _ => return None,
    };
    body.operand(end, target).as_block()
}

/// Whether an object file can hold a constant: numbers, and addresses with offsets.
fn is_relocatable(f: &Func, constant: Constant) -> bool {
    let ctx = f.ctx();
    let mut is_plain = true;
    ctx.walk_constant(constant, |part| {
        is_plain &= match ctx.constant(part) {
            &ConstantKind::Global(id) => {
                let global = &f.module.globals[id];
                global.thread_local.is_none()
                    && global.dll_storage != Some(flint_ir::DllStorage::Import)
                    && !matches!(global.kind, GlobalKind::IFunc(_))
            }
            ConstantKind::Expr(expr) if matches!(expr.op, Op::Cast(PtrToInt | IntToPtr)) => {
                ctx.bits_of(ctx.constant_type(part)) == ctx.bits_of(ctx.constant_type(expr.operands[0]))
            }
            ConstantKind::Expr(_) => address_in(ctx, part).is_some(),
            kind => kind.global().is_none() && !matches!(kind, ConstantKind::PtrAuth(_)),
        };
        is_plain
    });
    is_plain
}
