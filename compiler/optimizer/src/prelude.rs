//! The names that nearly every analysis and pass needs.

pub(crate) use std::rc::Rc;

pub(crate) use flint_ir::BinaryOp::*;
pub(crate) use flint_ir::CastOp::*;
pub(crate) use flint_ir::IntPredicate::*;
pub(crate) use flint_ir::{
    Access, Align, AttrKind, Attribute, BinaryOp, Block, Body, CastOp, Cfg, Constant, ConstantKind, Context,
    DominatorTree, Flags, Float, FloatPredicate, GlobalId, Inst, Int, IntPredicate, Intrinsic, MdKind, Metadata,
    ModRef, Module, Op, Position, SideTable, Type, TypeKind, Value,
};
pub(crate) use rustc_hash::{FxHashMap, FxHashSet};
pub(crate) use smallvec::{SmallVec, smallvec};

pub(crate) use crate::facts::Change;
pub(crate) use crate::ir::{
    Func, Library, Shape, distinct, holds_if_equal, is_unordered, min_max_predicate, no_wrap, strict,
};
pub(crate) use crate::pass::{FunctionPass, Parameter, Tunable};
pub(crate) use crate::session::{Session, Settings, Stat};

/// A short list that is usually not worth an allocation.
pub(crate) type List<T> = SmallVec<[T; 4]>;
