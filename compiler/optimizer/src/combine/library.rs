//! Calls to the C library that have a cheaper form for some arguments.

use super::erased;
use crate::prelude::*;
use crate::simplify::constant_string;

/// Powers that need no call. `may_set_errno` rules out those that can overflow or divide by zero.
pub(super) fn power(f: &mut Func, inst: Inst, base: Value, exponent: Value, may_set_errno: bool) -> Option<Value> {
    let (number, flags) = (f.float(exponent)?, f[inst].flags);
    let is = |wanted: f64| Float::from_f64(number.kind(), wanted).bits() == number.bits();
    let one = Float::from_f64(number.kind(), 1.0);
    if number.is_zero() {
        Some(f.constant_like(base, one))
    } else if is(1.0) {
        Some(base)
    } else if is(2.0) && !may_set_errno {
        Some(f.flagged(FMul, flags, base, base))
    } else if is(-1.0) && !may_set_errno {
        let one = f.constant_like(base, one);
        Some(f.flagged(FDiv, flags, one, base))
    } else {
        None
    }
}

/// Whether all that is asked of a value is whether it is zero.
fn is_only_tested_for_zero(f: &Func, inst: Inst) -> bool {
    f.users(inst).all(|user| matches!(f.shape(user), Shape::ICmp(Eq | Ne, _, zero) if f.is_zero(zero)))
}

fn read(f: &mut Func, pointer: Value, ty: Type) -> Value {
    crate::simplify::load_constant(f, pointer, 0, ty)
        .unwrap_or_else(|| f.load(ty, pointer, Access::plain(f.known_align(pointer))).into())
}

fn first_byte(f: &mut Func, pointer: Value, ty: Type) -> Value {
    let byte = read(f, pointer, Type::I8);
    f.cast(ZExt, byte, ty)
}

/// `memcmp`, `strcmp` and `strlen` where one load from each string decides.
pub(super) fn strings(f: &mut Func, inst: Inst, library: Library) -> Option<Value> {
    let (ty, args) = (f[inst].ty, List::from(f.call_args(inst)));
    let is_empty = |pointer| constant_string(f, pointer).is_some_and(|text| text.first() == Some(&0));
    let size = args.get(2).and_then(|&size| f.int(size)?.to_u64());
    let value = match (library, size) {
        (Library::Strlen, _) if is_only_tested_for_zero(f, inst) => first_byte(f, args[0], ty),
        (Library::Strcmp, _) if is_empty(args[1]) => first_byte(f, args[0], ty),
        (Library::Strcmp, _) if is_empty(args[0]) => {
            let byte = first_byte(f, args[1], ty);
            f.neg(byte)
        }
        (Library::Memcmp, Some(1)) => {
            let (a, b) = (first_byte(f, args[0], ty), first_byte(f, args[1], ty));
            f.flagged(Sub, Flags::NSW, a, b)
        }
        (Library::Memcmp, Some(size @ (2 | 4 | 8))) if is_only_tested_for_zero(f, inst) => {
            let width = 8 * size as u32;
            if !f.ctx().layout().native_widths.iter().any(|&native| native >= width) {
                return None;
            }
            let word = f.module.ctx.int_type(width);
            let (a, b) = (read(f, args[0], word), read(f, args[1], word));
            let differs = f.icmp(Ne, a, b);
            f.cast(ZExt, differs, ty)
        }
        _ => return None,
    };
    f.body.replace_all_uses(inst, value);
    erased(f, inst)
}
