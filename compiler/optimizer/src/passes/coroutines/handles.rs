//! What any code may do with the handle of a coroutine. It needs only the start of the frame, which all share.

use flint_ir::{CallConv, CoroutineIntrinsic, GlobalKind, Linkage, UnnamedAddr};

use super::Refusal;
use super::parts::Role;
use crate::prelude::*;

const NOOP_FRAME: &str = "NoopCoro.Frame.Const";

impl Func<'_> {
    /// The address of a field of a frame.
    pub(super) fn frame_field(&mut self, frame: Value, offset: u64) -> Value {
        self.offset_pointer(Flags::INBOUNDS, frame, offset as i64)
    }

    /// The place in a frame that holds the address of one of its functions.
    pub(super) fn function_field(&mut self, frame: Value, role: Role) -> (Value, Access) {
        let offset = match role {
            Role::Resume => 0,
            Role::Destroy => self.ctx().size_of(Type::PTR),
        };
        (self.frame_field(frame, offset), Access::plain(self.ctx().align_of(Type::PTR)))
    }

    fn load_function(&mut self, frame: Value, role: Role) -> Value {
        let (field, access) = self.function_field(frame, role);
        self.load(Type::PTR, field, access).into()
    }

    /// Resumes a coroutine at the cursor.
    pub(super) fn resume_coroutine(&mut self, handle: Value) -> Inst {
        let (callee, ty) = (self.load_function(handle, Role::Resume), part_type(&mut self.module.ctx));
        let call = flint_ir::Call { conv: CallConv::FAST, ..flint_ir::Call::new(ty) };
        self.emit(Op::Call(call), Type::VOID, &[callee, handle])
    }
}

/// The type of the functions that resume and destroy.
pub(super) fn part_type(ctx: &mut Context) -> Type {
    ctx.function_type(Type::VOID, &[Type::PTR], false)
}

/// Where a promise lies in its frame.
pub(super) fn promise_offset(ctx: &Context, align: Align) -> u64 {
    align.round_up(2 * ctx.size_of(Type::PTR))
}

pub(super) fn lower(f: &mut Func) -> Result<(), Refusal> {
    for inst in f.coroutine_calls() {
        let args = List::from(f.call_args(inst));
        f.before(inst);
        let value = match (f.intrinsic(inst), f.coroutine_intrinsic(inst)) {
            (Some(intrinsic @ (Intrinsic::CoroResume | Intrinsic::CoroDestroy)), _) => {
                let role = if intrinsic == Intrinsic::CoroResume { Role::Resume } else { Role::Destroy };
                let callee = f.load_function(args[0], role);
                f.body.set_operand(inst, 0, callee);
                f.body[inst].op.call_mut().expect("it has a callee").conv = CallConv::FAST;
                continue;
            }
            (Some(Intrinsic::CoroNoop), _) => noop_frame(f.module).into(),
            (_, Some(CoroutineIntrinsic::Done)) => {
                let resume = f.load_function(args[0], Role::Resume);
                f.icmp(Eq, resume, Value::Const(Constant::NULL))
            }
            (_, Some(CoroutineIntrinsic::SubfunctionAddress)) => {
                match f.int(args[1]).and_then(|index| index.to_u64()) {
                    Some(0) => f.load_function(args[0], Role::Resume),
                    Some(1) => f.load_function(args[0], Role::Destroy),
                    _ => return Err("the index of 'llvm.coro.subfn.addr' must be 0 or 1".into()),
                }
            }
            (_, Some(CoroutineIntrinsic::Promise)) => {
                let align = f.int(args[1]).and_then(|align| Align::new(align.to_u64()?.max(1)));
                let (Some(align), Some(from_promise)) = (align, f.int(args[2])) else {
                    return Err("'llvm.coro.promise' needs a constant alignment and direction".into());
                };
                let offset = promise_offset(f.ctx(), align) as i64;
                f.offset_pointer(Flags::INBOUNDS, args[0], if from_promise.is_one() { -offset } else { offset })
            }
            _ => continue,
        };
        f.invoke_to_call(inst);
        f.replace(inst, value);
    }
    Ok(())
}

/// The frame of the coroutine that does nothing when it is resumed or destroyed.
fn noop_frame(module: &mut Module) -> Constant {
    if let Some(id) = module.globals.find(NOOP_FRAME).filter(|&id| module.globals[id].linkage == Linkage::Private) {
        return module.globals[id].address;
    }
    let mut body = Body::new(&[Type::PTR]);
    let entry = body.append_block();
    body.build(Position::End(entry), Op::Ret, Type::VOID, &[]);
    let function = flint_ir::Function { body: Some(Box::new(body)), conv: CallConv::FAST, ..Default::default() };
    let ty = part_type(&mut module.ctx);
    let function = module.add_global(b"__NoopCoro_ResumeDestroy", ty, 0, GlobalKind::Function(function));
    module.globals[function].linkage = Linkage::Internal;
    module.globals[function].unnamed_addr = Some(UnnamedAddr::Global);

    let ty = module.ctx.struct_type(&[Type::PTR; 2], false);
    let initializer = Some(module.ctx.aggregate(ty, &[module.globals[function].address; 2]));
    let variable = flint_ir::Variable { initializer, constant: true, ..Default::default() };
    let frame = module.add_global(NOOP_FRAME.as_bytes(), ty, 0, GlobalKind::Variable(variable));
    module.globals[frame].linkage = Linkage::Private;
    module.globals[frame].address
}
