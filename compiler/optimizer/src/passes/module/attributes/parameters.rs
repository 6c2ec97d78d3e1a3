//! What a function does with a parameter.

use flint_ir::{AttrSet, Captures};

use super::behaviour::is_volatile;
use super::initialized;
use crate::prelude::*;

/// How many uses of a pointer are followed.
const MAX_USES: usize = 400;
/// The attribute for each `ModRef` but the last, which says nothing.
const ACCESS_KINDS: [AttrKind; 3] = [AttrKind::ReadNone, AttrKind::ReadOnly, AttrKind::WriteOnly];

/// What becomes of a pointer and of all that is derived from it.
pub(super) struct Usage {
    /// What gets out in another way than as the result.
    pub(super) captures: Captures,
    is_returned: bool,
    effect: ModRef,
}

impl Usage {
    const UNKNOWN: Usage = Usage { captures: Captures::all(), is_returned: true, effect: ModRef::all() };

    pub(super) fn of(f: &Func, pointer: Value) -> Usage {
        let mut usage = Usage { captures: Captures::empty(), is_returned: false, effect: ModRef::empty() };
        let (mut pending, mut followed, mut budget) = (vec![pointer], FxHashSet::default(), MAX_USES);
        while let Some(derived) = pending.pop() {
            for used in f.uses(derived) {
                budget -= 1;
                if usage.add(f, used, pointer) && followed.insert(used.user) {
                    pending.push(used.user.into());
                }
                if budget == 0 || (usage.captures.is_all() && usage.effect.is_all()) {
                    return Usage::UNKNOWN;
                }
            }
        }
        usage
    }

    /// Notes one use, and says whether the user's result is derived from the pointer.
    fn add(&mut self, f: &Func, used: flint_ir::Use, root: Value) -> bool {
        let (op, operand) = (f[used.user].op, f.operand(used.user, used.index));
        match op {
            Op::Gep(_) | Op::Cast(BitCast | AddrSpaceCast) | Op::Phi | Op::Select => return true,
            Op::Ret => self.is_returned = true,
            Op::ICmp(predicate) => {
                let is_null_test =
                    predicate.is_equality() && operand == root && f.is_zero(f.operand(used.user, 1 - used.index));
                self.captures |= if is_null_test { Captures::ADDRESS_IS_NULL } else { Captures::ADDRESS };
            }
            Op::Load(access) if !access.volatile => self.effect |= ModRef::READ,
            Op::Store(access) if !access.volatile && used.index == 1 => self.effect |= ModRef::WRITE,
            Op::AtomicRmw(_, access) | Op::CmpXchg { access, .. } if !access.volatile && used.index == 0 => {
                self.effect = ModRef::all();
            }
            Op::VaArg => self.effect = ModRef::all(),
            _ if op.call().is_some() => return self.add_call(f, used, root),
            _ => *self = Usage::UNKNOWN,
        }
        false
    }

    fn add_call(&mut self, f: &Func, used: flint_ir::Use, root: Value) -> bool {
        let call = used.user;
        if used.index == 0 || f.is_deopt_state(used) {
            self.effect |= ModRef::READ;
            return false;
        }
        let index = used.index - 1;
        let Some(&argument) = f.call_args(call).get(index) else {
            *self = Usage::UNKNOWN;
            return false;
        };
        // A function that hands the pointer to itself does with it what is being found out.
        let is_handed_on = argument == root && root == Value::Arg(index as u32) && f.direct_callee(call) == Some(f.id);
        if f.param_has(call, index, AttrKind::ByVal) {
            self.effect |= ModRef::READ;
            return false;
        } else if is_handed_on {
            return f[call].ty != Type::VOID;
        }
        let is_silent = f[call].ty == Type::VOID && !f.has_side_effects(call);
        let (mut kept, returned) = match f.param_attribute(call, index, AttrKind::Captures) {
            _ if is_silent => (Captures::empty(), Captures::empty()),
            Some(attribute) => split(attribute),
            None => (Captures::all(), Captures::all()),
        };
        // Whether a derived pointer is null says what the address is.
        if argument != root && kept.contains(Captures::ADDRESS_IS_NULL) {
            kept |= Captures::ADDRESS;
        }
        self.captures |= if is_volatile(f, call) { Captures::all() } else { kept };
        self.effect |= f.param_effects(call, index) & f.memory_effect(call);
        // What a callee has stored may be used by anything later.
        if f.may_write(call) || f.may_throw(call) {
            if kept.contains(Captures::PROVENANCE) {
                self.effect = ModRef::all();
            } else if kept.contains(Captures::READ_PROVENANCE) {
                self.effect |= ModRef::READ;
            }
        }
        returned.intersects(Captures::PROVENANCE) || (returned - kept).intersects(Captures::ADDRESS)
    }
}

/// The two halves of `captures`: what gets out in other ways, and what as the result.
fn split(attribute: &Attribute) -> (Captures, Captures) {
    let &Attribute::Int(_, bits) = attribute else { unreachable!("`captures` holds a number") };
    (Captures::from_bits_truncate((bits >> 4) as u8), Captures::from_bits_truncate(bits as u8))
}

pub(super) fn infer(f: &Func, arg: Value) -> List<Attribute> {
    let mut found = List::new();
    if is_always_returned(f, arg) {
        found.push(Attribute::Flag(AttrKind::Returned));
    }
    if !f.is_pointer(arg) {
        return found;
    }
    let usage = Usage::of(f, arg);
    let (mut kept, mut returned) = (usage.captures, if usage.is_returned { Captures::all() } else { usage.captures });
    if let Some(declared) = f.value_attribute(arg, AttrKind::Captures).map(split) {
        (kept, returned) = (kept & declared.0, returned & declared.1);
    }
    if !(kept & returned).is_all() {
        found.push(Attribute::Int(AttrKind::Captures, u64::from(kept.bits() << 4 | returned.bits())));
    }
    // The caller's frame holds these, and the call is taken to overwrite them.
    if f.value_has(arg, AttrKind::InAlloca) || f.value_has(arg, AttrKind::Preallocated) {
        return found;
    }
    let mut effect = usage.effect;
    if let Some(declared) = ACCESS_KINDS.iter().position(|&kind| f.value_has(arg, kind)) {
        effect &= ModRef::from_bits_truncate(declared as u8);
    }
    found.extend(ACCESS_KINDS.get(usize::from(effect.bits())).map(|&kind| Attribute::Flag(kind)));
    if effect.contains(ModRef::WRITE) {
        found.extend(initialized::infer(f, arg));
    }
    found
}

fn is_always_returned(f: &Func, arg: Value) -> bool {
    let is_return = |&inst: &Inst| f[inst].op == Op::Ret;
    f.users(arg).take(MAX_USES).any(|user| is_return(&user))
        && !f.value_has(arg, AttrKind::ByVal)
        && !f.args().any(|other| f.value_has(other, AttrKind::Returned) || f.value_has(other, AttrKind::StructRet))
        && f.blocks().map(|block| f.end(block)).filter(is_return).all(|end| f.operands(end) == [arg])
}

/// Adds what was inferred to the attributes of a parameter, less those that it makes pointless.
pub(super) fn apply(ctx: &mut Context, mut set: AttrSet, inferred: List<Attribute>) -> AttrSet {
    for attribute in inferred {
        if let Some(kind) = attribute.kind().filter(|kind| ACCESS_KINDS.contains(kind)) {
            set = ctx.retain_attrs(set, |old| match old.kind() {
                Some(AttrKind::Writable) => kind == AttrKind::WriteOnly,
                other => other.is_none_or(|other| !ACCESS_KINDS.contains(&other)),
            });
        }
        set = ctx.with_attr(set, attribute);
    }
    set
}
