//! Calls to the C library that have a cheaper form for some arguments.

mod allocation;
mod checked;
mod compare;
mod copies;
mod integers;
pub(super) mod math;
mod output;
mod powers;
mod routines;
mod search;
mod text;

use flint_ir::{Call, CallConv, MemoryEffects, MemoryLocation, TailKind};

use super::erased;
use crate::prelude::*;
use routines::Routine;

pub(super) use allocation::{deletes, describe_new_object, is_new};

/// A call of a routine.
struct Site {
    inst: Inst,
    routine: Routine,
    ty: Type,
    args: List<Value>,
}

/// What becomes of a call.
enum Outcome {
    /// What was built does its work, and this is its result.
    Replaced(Value),
    /// What was built does its work, and nothing uses its result.
    Erased,
}

/// The name of the function that a plain call goes to, if that may be taken for the library's.
fn builtin_name<'a>(f: &'a Func, inst: Inst) -> Option<&'a [u8]> {
    let Op::Call(call) = f[inst].op else { return None };
    let is_like_c = matches!(call.conv.name(), Some("ccc" | "arm_apcscc" | "arm_aapcscc" | "arm_aapcs_vfpcc"));
    if !is_like_c || call.bundle_inputs != 0 || f.is_must_tail(inst) {
        return None;
    }
    Some(f.module.globals[f.direct_callee(inst)?].name())
}

fn is_allowed(f: &Func, inst: Inst) -> bool {
    f[inst].op.call().zip(f.direct_callee(inst)).is_some_and(|(call, callee)| f.may_be_builtin(call, callee))
}

fn routine_of(f: &Func, inst: Inst) -> Option<Routine> {
    let routine = Routine::named(builtin_name(f, inst)?)?;
    (routine.has_type(f, f[inst].op.call()?.ty) && is_allowed(f, inst)).then_some(routine)
}

/// Rewrites a call that is not to an intrinsic, or says more of its arguments.
pub(super) fn visit(f: &mut Func, inst: Inst) -> Option<Value> {
    use Routine::*;
    let Some(routine) = routine_of(f, inst) else { return math::visit(f, inst) };
    let site = Site { inst, routine, ty: f[inst].ty, args: f.call_args(inst).into() };
    let returns_first = matches!(routine, Strcpy | Strncpy | Strcat | Strncat) && !f.is_unused(inst);
    if returns_first && f.ty(site.args[0]) == site.ty {
        return Some(site.args[0]);
    }
    let before = f[inst].op;
    let outcome = match routine {
        Strlen | Strnlen | Wcslen => text::length(f, &site).map(Outcome::Replaced),
        Strcmp | Strncmp | Memcmp | Bcmp => compare::visit(f, &site).map(Outcome::Replaced),
        Strchr | Strrchr | Memchr | Memrchr | Strstr | Strpbrk | Strspn | Strcspn => {
            search::visit(f, &site).map(Outcome::Replaced)
        }
        Strcpy | Stpcpy | Strncpy | Stpncpy | Strcat | Strncat | Strlcpy | Strlcat | Memcpy | Memmove | Memset
        | Mempcpy | Memccpy | Bcopy => copies::visit(f, &site).map(Outcome::Replaced),
        Printf | Fprintf | Sprintf | Snprintf | Vsprintf | Vsnprintf | Puts | Putchar | Fputs | Fputc | Fwrite
        | Exit | ExitAtOnce => output::visit(f, &site),
        Ffs | Ffsl | Ffsll | Isdigit | Isascii | Toascii | Atoi | Atol | Atoll | Strtol | Strtoll | Strtoul
        | Strtoull | Strtod | Strtof | Strtold => integers::visit(f, &site).map(Outcome::Replaced),
        Malloc | Calloc | Realloc | Free | AlignedAlloc | Memalign | Strdup | Strndup => {
            allocation::visit(f, &site).map(Outcome::Replaced)
        }
        _ => checked::visit(f, &site).map(Outcome::Replaced),
    };
    match outcome {
        Some(Outcome::Replaced(value)) => replaced(f, inst, value),
        Some(Outcome::Erased) => erased(f, inst),
        None => (f[inst].op != before).then_some(inst.into()),
    }
}

/// Gives a call's uses to a value that does its work too. The call is left as an instruction without effects.
pub(super) fn replaced(f: &mut Func, inst: Inst, value: Value) -> Option<Value> {
    if f.is_unused(inst) {
        return erased(f, inst);
    }
    let value = if f.is_pointer(value) { f.cast(AddrSpaceCast, value, f[inst].ty) } else { value };
    (f.body[inst].op, f.body[inst].flags) = (Op::Freeze, Flags::empty());
    f.body.set_operands(inst, &[value]);
    Some(value)
}

/// Whether all that is asked of a value is whether it equals something that passes a test.
fn is_only_compared(f: &Func, inst: Inst, test: impl Fn(Value) -> bool) -> bool {
    f.users(inst).all(|user| matches!(f.shape(user), Shape::ICmp(Eq | Ne, a, b) if test(b) || test(a)))
}

fn is_only_tested_for_zero(f: &Func, inst: Inst) -> bool {
    is_only_compared(f, inst, |value| f.is_zero(value))
}

/// Calls a function of the library by name, unless the name means something else here.
fn call_by_name(f: &mut Func, model: Inst, name: &[u8], ty: Type, args: &[Value]) -> Option<Value> {
    let is_usable = |id: GlobalId| {
        let global = &f.module.globals[id];
        let is_c = global.function().is_some_and(|function| function.conv == CallConv::C);
        is_c && global.value_type == ty && id != f.id && f.may_be_builtin(&Call::new(ty), id)
    };
    if f.is_builtin_disabled(name) || !f.module.globals.find(name).is_none_or(is_usable) {
        return None;
    }
    let callee = f.module.declare_function(name, ty);
    let tail = f[model].op.call()?.tail.filter(|&tail| tail != TailKind::MustTail);
    let operands = [&[f.module.globals[callee].address.into()], args].concat();
    let call = f.emit(Op::Call(Call { tail, ..Call::new(ty) }), f.ctx().signature(ty).0, &operands);
    Some(call.into())
}

impl Site {
    /// An argument that is a constant number.
    fn number(&self, f: &Func, index: usize) -> Option<u64> {
        f.int(*self.args.get(index)?)?.to_u64()
    }

    /// Calls another routine, and names the result after it.
    fn call(&self, f: &mut Func, routine: Routine, args: &[Value]) -> Option<Value> {
        let (name, signature) = routine.declaration();
        let ret = match signature.as_bytes()[0] {
            b'p' => f.ty(args[0]),
            b'z' => f.module.ctx.index_type(Type::PTR),
            _ => f.module.ctx.int_type(routines::int_width(f)),
        };
        let fixed = signature.trim_end_matches('.').len() - 1;
        let params: List<Type> = args[..fixed].iter().map(|&arg| f.ty(arg)).collect();
        let ty = f.module.ctx.function_type(ret, &params, signature.ends_with('.'));
        let has_plain_pointers = params.iter().all(|&param| param == Type::PTR || !f.ctx().is_ptr(param));
        if !routine.is_available(f) || !routine.has_type(f, ty) || !has_plain_pointers {
            return None;
        }
        let call = call_by_name(f, self.inst, name, ty, args)?;
        if routine.only_reads() {
            // Without these, a call that was known to be harmless would become a barrier.
            let reads = Attribute::memory(MemoryEffects::only(MemoryLocation::Arguments, ModRef::READ));
            let facts = [reads, Attribute::Flag(AttrKind::NoUnwind), Attribute::Flag(AttrKind::WillReturn)];
            let is_known = !f.may_write(call.as_inst()?);
            if !is_known && !f.may_write(self.inst) {
                f.edit_call_attributes(call.as_inst()?, |ctx, data| data.function = ctx.attr_set(&facts));
            }
        }
        Some(f.named(call, name))
    }

    /// Says that the call reads or writes at least so many bytes through an argument.
    fn accesses(&self, f: &mut Func, index: usize, bytes: u64) {
        super::promises::accesses(f, self.inst, index, bytes);
    }

    /// The same for a length that need not be constant.
    fn accesses_block(&self, f: &mut Func, index: usize, length: Value) {
        super::promises::accesses_block(f, self.inst, index, length);
    }
}

impl Routine {
    fn only_reads(self) -> bool {
        use Routine::*;
        matches!(self, Strlen | Strncmp | Memcmp | Strchr | Memchr | Memrchr)
    }
}

fn size_constant(f: &mut Func, size: u64) -> Value {
    let ty = f.module.ctx.index_type(Type::PTR);
    f.constant(ty, size as i64)
}

/// A pointer moved within its object.
fn advanced(f: &mut Func, pointer: Value, offset: Value) -> Value {
    f.compute(Op::Gep(Type::I8), Flags::INBOUNDS, f.ty(pointer), &[pointer, offset])
}

fn advanced_by(f: &mut Func, pointer: Value, offset: u64) -> Value {
    f.offset_pointer(Flags::INBOUNDS, pointer, offset as i64)
}

fn read(f: &mut Func, pointer: Value, ty: Type) -> Value {
    crate::simplify::load_constant(f, pointer, 0, ty)
        .unwrap_or_else(|| f.load(ty, pointer, Access::plain(f.known_align(pointer))).into())
}

fn write_byte(f: &mut Func, pointer: Value, byte: Value) {
    f.store(byte, pointer, Access::plain(Align::ONE));
}

/// `llvm.memcpy` or one of its kin, marked `tail` if the call that it stands for is.
fn block_call(f: &mut Func, site: &Site, intrinsic: Intrinsic, [target, source, length]: [Value; 3]) {
    let call = f.call_intrinsic(intrinsic, Type::VOID, &[target, source, length, Constant::FALSE.into()]);
    let (call, tail) = (call.as_inst().expect("a write does not fold"), f[site.inst].op.call().and_then(|c| c.tail));
    f.body[call].op.call_mut().expect("it is a call").tail = tail;
}

fn copy(f: &mut Func, site: &Site, target: Value, source: Value, size: u64) {
    let size = size_constant(f, size);
    block_call(f, site, Intrinsic::Memcpy, [target, source, size]);
}
