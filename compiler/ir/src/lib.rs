//! Flint's in-memory form of LLVM IR, and its printer.
//!
//! There is one IR, LLVM 22's. Everything is a typed `u32` handle into an arena:
//!
//! - a [`Module`] owns a [`Context`] and the [`Global`]s;
//! - the [`Context`] interns [`Type`]s, [`Constant`]s, attributes and [`Metadata`], and knows the [`DataLayout`];
//! - each defined function has a [`Body`] of [`Block`]s and [`Inst`]s, with use lists.
//!
//! Reading needs `&Module`, which is `Sync`. Making a type or a constant needs `&mut Context`, so a pass takes the
//! body out of its function with [`Module::edit_body`] while it works. Threads each work on a [`Fork`].
//!
//! This crate serves Flint's other crates and makes no promise of a stable interface.

#[macro_use]
mod handle;

mod address;
mod attributes;
mod body;
mod cfg;
mod constant;
mod context;
pub mod debug_info;
mod dominators;
mod effects;
pub mod eval;
mod float;
pub mod fold;
mod fork;
mod global;
mod inline_asm;
mod int;
mod intrinsics;
mod layout;
mod metadata;
mod metadata_uniquing;
mod module;
mod op;
pub mod print;
mod sizes;
mod strip;
mod threads;
mod triple;
mod types;

pub use attributes::{AttrKind, AttrList, AttrListData, AttrPayload, AttrSet, Attribute};
pub use body::{
    Block, Body, DebugRecord, Inst, InstData, MetaOperand, MetaValue, Position, RecordKind, Use, UseOrder, Value,
};
pub use cfg::Cfg;
pub use constant::{ConstExpr, Constant, ConstantKind, InlineAsm};
pub use context::{Context, IndexList, Symbol};
pub use dominators::DominatorTree;
pub use effects::{Captures, MemoryEffects, MemoryLocation, ModRef};
pub use float::{Float, FloatKind, Rounded, Rounding};
pub use fork::{Branch, Fork};
pub use global::{
    CallConv, CodeModel, Comdat, ComdatId, ComdatKind, DllStorage, Function, Global, GlobalId, GlobalKind, Linkage,
    Sanitizer, TlsModel, UnnamedAddr, Variable, Visibility,
};
pub use handle::{Handle, SideTable};
pub use inline_asm::ConstraintRole;
pub use int::Int;
pub use intrinsics::{CoroutineIntrinsic, Intrinsic, SignatureMismatch};
pub use layout::{Align, DataLayout, Mangling};
pub use metadata::{Field, MdKind, Metadata, MetadataKind, Node};
pub use module::{FlagMerge, Globals, Module, NamedMetadata};
pub use op::{
    Access, BinaryOp, Bundles, Call, CastOp, Flags, FloatPredicate, IntPredicate, Op, Ordering, RmwOp, TailKind,
};
pub use threads::side_by_side;
pub use triple::{Architecture, ArmVariant, Environment, ObjectFormat, System, Triple};
pub use types::{Type, TypeKind};
