//! The intrinsics of C++ coroutines that [`Intrinsic`](super::Intrinsic) does not list. Only `opt` gives them a meaning.

use crate::{Context, Type};

/// An intrinsic that coroutine lowering replaces. It has the attributes that its declaration gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CoroutineIntrinsic {
    /// `llvm.coro.await.suspend.void`
    AwaitSuspendVoid,
    /// `llvm.coro.await.suspend.bool`
    AwaitSuspendBool,
    /// `llvm.coro.await.suspend.handle`
    AwaitSuspendHandle,
    /// `llvm.coro.done`
    Done,
    /// `llvm.coro.is_in_ramp`
    IsInRamp,
    /// `llvm.coro.promise`
    Promise,
    /// `llvm.coro.subfn.addr`
    SubfunctionAddress,
}

impl CoroutineIntrinsic {
    /// The intrinsic that a function of this name is.
    pub fn from_symbol(symbol: &[u8]) -> Option<CoroutineIntrinsic> {
        Some(match symbol.strip_prefix(b"llvm.coro.")? {
            b"await.suspend.void" => CoroutineIntrinsic::AwaitSuspendVoid,
            b"await.suspend.bool" => CoroutineIntrinsic::AwaitSuspendBool,
            b"await.suspend.handle" => CoroutineIntrinsic::AwaitSuspendHandle,
            b"done" => CoroutineIntrinsic::Done,
            b"is_in_ramp" => CoroutineIntrinsic::IsInRamp,
            b"promise" => CoroutineIntrinsic::Promise,
            b"subfn.addr" => CoroutineIntrinsic::SubfunctionAddress,
            _ => return None,
        })
    }

    /// Whether a function type is its own.
    pub fn has_signature(self, ctx: &Context, ty: Type) -> bool {
        use CoroutineIntrinsic::*;
        let (ret, params): (Type, &[Type]) = match self {
            AwaitSuspendVoid | AwaitSuspendHandle => (Type::VOID, &[Type::PTR; 3]),
            AwaitSuspendBool => (Type::I1, &[Type::PTR; 3]),
            Done => (Type::I1, &[Type::PTR]),
            IsInRamp => (Type::I1, &[]),
            Promise => (Type::PTR, &[Type::PTR, Type::I32, Type::I1]),
            SubfunctionAddress => (Type::PTR, &[Type::PTR, Type::I8]),
        };
        ctx.signature(ty) == (ret, params, false)
    }
}
