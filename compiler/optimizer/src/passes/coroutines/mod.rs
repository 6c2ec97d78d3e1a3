//! `coro-early`, `coro-split` and `coro-cleanup`: lower C++20 coroutines, in LLVM's switch-resumed form.
//!
//! A coroutine is written as one function that calls `llvm.coro.suspend` wherever it may stop. It becomes three:
//!
//! - the *ramp* keeps the name, allocates the frame and runs to the first suspension;
//! - `NAME.resume` goes on from the latest suspension, as if `llvm.coro.suspend` had returned 0;
//! - `NAME.destroy` does the same with 1, which leads to the cleanups.
//!
//! A handle is the address of the frame. Other compilers' code may hold one, so the frame starts as theirs do: with
//! the addresses of the two functions, of which the first is null once the coroutine is done, and then the promise.
//! After those come the number of the latest suspension, and whatever lives across one.
//!
//! | File | Step |
//! |---|---|
//! | `handles.rs` | lowers what is done to a handle from outside |
//! | `shape.rs` | does to the one function all that is the same in the three |
//! | `parts.rs` | copies it, gives each copy its entry and exits, and finds the values that it then lacks |
//! | `locals.rs` | decides which `alloca`s move to the frame |
//! | `frame.rs` | lays the frame out, and saves and restores values |
//! | `debug.rs` | gives each copy debug information of its own |

mod debug;
mod frame;
mod handles;
mod locals;
mod parts;
mod shape;

use flint_ir::CoroutineIntrinsic;

use self::frame::Frame;
use self::parts::{Part, Role};
use self::shape::Coroutine;
use crate::ir::calls::{edit_attributes, function_has};
use crate::prelude::*;

const SPLIT: Stat = Stat("coro-split", "Number of coroutines split");
const PREFIX: &[u8] = b"llvm.coro.";

/// Why a function cannot be lowered.
type Refusal = String;

/// `coro-early`
pub(crate) fn early(module: &mut Module, session: &mut Session) {
    for_each_user(module, session, |module, session, id| {
        open(module, session, id, |f| {
            handles::lower(f)?;
            if shape::own_begin(f)?.is_some() {
                protect(f);
            }
            Ok(())
        })
    });
}

/// `coro-split`
pub(crate) fn split(module: &mut Module, session: &mut Session) {
    for_each_user(module, session, |module, session, id| {
        if function_has(module, id, AttrKind::PresplitCoroutine) { split_function(module, session, id) } else { Ok(()) }
    });
}

/// `coro-cleanup`
pub(crate) fn cleanup(module: &mut Module, session: &mut Session) {
    for_each_user(module, session, |module, session, id| {
        open(module, session, id, |f| {
            if !f.is_marked(AttrKind::PresplitCoroutine) {
                shape::lower_allocation(f, None);
            }
            handles::lower(f)
        })
    });
    if declares_intrinsics(module) {
        let is_intrinsic = |module: &Module, id: GlobalId| module.globals[id].name().starts_with(PREFIX);
        super::module::globals::remove_unreferenced(module, session, is_intrinsic);
    }
}

fn declares_intrinsics(module: &Module) -> bool {
    module.globals.functions().any(|(_, global)| global.name().starts_with(PREFIX))
}

fn open<T>(module: &mut Module, session: &mut Session, id: GlobalId, work: impl FnOnce(&mut Func) -> T) -> T {
    Func::open(module, session, id, work).expect("the function is defined")
}

/// Works on each function that calls a coroutine intrinsic, until one is refused.
fn for_each_user(
    module: &mut Module,
    session: &mut Session,
    work: impl Fn(&mut Module, &mut Session, GlobalId) -> Result<(), Refusal>,
) {
    if !declares_intrinsics(module) {
        return;
    }
    for id in module.globals.bodies().map(|(id, _)| id).collect::<Vec<_>>() {
        let outcome = match open(module, session, id, |f| check_intrinsics(f)) {
            Ok(true) => work(module, session, id),
            other => other.map(|_| ()),
        };
        if let Err(reason) = outcome {
            let name = module.globals[id].name().escape_ascii();
            session.refusal = Some(format!("cannot lower the coroutine code in '{name}': {reason}"));
            return;
        }
    }
}

/// Whether a function calls any coroutine intrinsic. All must be known.
fn check_intrinsics(f: &Func) -> Result<bool, Refusal> {
    let mut calls_any = false;
    for inst in f.all_insts() {
        let Some(name) = f.coroutine_callee(inst) else { continue };
        calls_any = true;
        if f.intrinsic(inst).is_some() {
            continue;
        }
        let ty = f[inst].op.call().expect("it has a callee").ty;
        let text = name.escape_ascii().to_string();
        match CoroutineIntrinsic::from_symbol(name) {
            Some(intrinsic) if intrinsic.has_signature(f.ctx(), ty) => {}
            Some(_) => return Err(format!("'{text}' is called with the wrong signature")),
            None if text.contains("async") => return Err(format!("the async ABI ('{text}') is not supported")),
            None if text.contains("retcon") => return Err(format!("the retcon ABI ('{text}') is not supported")),
            None => return Err(format!("'{text}' is not supported")),
        }
    }
    Ok(calls_any)
}

/// Tells other passes that a function is a coroutine, whose callers run again while it is suspended.
fn protect(f: &mut Func) {
    edit_attributes(f.module, f.id, |ctx, data| {
        data.function = ctx.with_attr(data.function, Attribute::Flag(AttrKind::PresplitCoroutine));
        for set in &mut data.params {
            *set = ctx.without_attr(*set, AttrKind::NoAlias);
        }
    });
}

fn split_function(module: &mut Module, session: &mut Session, id: GlobalId) -> Result<(), Refusal> {
    let coroutine = open(module, session, id, Coroutine::prepare)?;
    edit_attributes(module, id, |ctx, data| {
        data.function = ctx.without_attr(data.function, AttrKind::PresplitCoroutine);
    });
    let Some(coroutine) = coroutine else { return Ok(()) };
    let parts = [Role::Resume, Role::Destroy].map(|role| {
        let copy = parts::copy_function(module, id, role);
        open(module, session, copy, |f| Part::enter(f, &coroutine, role))
    });
    let frame = open(module, session, id, |f| Frame::lay_out(f, &coroutine, &parts))?;
    for part in &parts {
        open(module, session, part.id, |f| part.finish(f, &coroutine, &frame));
    }
    open(module, session, id, |f| parts::finish_ramp(f, &coroutine, &frame, &parts))?;
    session.count(SPLIT);
    Ok(())
}

impl Func<'_> {
    /// The name of the `llvm.coro.*` function that an instruction calls.
    fn coroutine_callee(&self, inst: Inst) -> Option<&[u8]> {
        let name = self.module.globals[self.module.as_global(self.callee(inst)?)?].name();
        name.starts_with(PREFIX).then_some(name)
    }

    fn coroutine_intrinsic(&self, inst: Inst) -> Option<CoroutineIntrinsic> {
        CoroutineIntrinsic::from_symbol(self.coroutine_callee(inst)?)
    }

    /// The calls to coroutine intrinsics, in order.
    fn coroutine_calls(&self) -> Vec<Inst> {
        self.all_insts().filter(|&inst| self.coroutine_callee(inst).is_some()).collect()
    }

    /// Whether an instruction marks a place in this function as a coroutine, and so cannot be copied.
    pub(crate) fn is_coroutine_landmark(&self, inst: Inst) -> bool {
        use Intrinsic::{CoroBegin, CoroEnd, CoroSuspend};
        matches!(self.intrinsic(inst), Some(CoroBegin | CoroSuspend | CoroEnd))
    }
}
