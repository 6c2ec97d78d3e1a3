//! The target-independent intrinsics: their names, signatures and attributes.

mod coroutines;
mod signature;
mod table;

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

pub use self::coroutines::CoroutineIntrinsic;
pub use self::signature::SignatureMismatch;
pub use self::table::Intrinsic;
use crate::{AttrKind, BinaryOp, Context, GlobalId, MemoryEffects, Module, Type, TypeKind};

/// What every call of an intrinsic promises.
struct Traits {
    flags: &'static [AttrKind],
    memory: MemoryEffects,
}

static BY_NAME: LazyLock<FxHashMap<&[u8], Intrinsic>> =
    LazyLock::new(|| Intrinsic::ALL.iter().map(|&intrinsic| (intrinsic.name().as_bytes(), intrinsic)).collect());

impl Intrinsic {
    /// The intrinsic that a function of this name is, whatever type suffixes follow.
    pub fn from_symbol(symbol: &[u8]) -> Option<Intrinsic> {
        let whole = symbol.strip_prefix(b"llvm.")?;
        let mut name = whole;
        loop {
            if let Some(&intrinsic) = BY_NAME.get(name) {
                return (name == whole || intrinsic.is_overloaded()).then_some(intrinsic);
            }
            name = &name[..name.iter().rposition(|&byte| byte == b'.')?];
        }
    }

    /// Whether a function of this name would be a target's intrinsic. These are known by their first word alone.
    pub fn belongs_to_target(symbol: &[u8]) -> bool {
        const TARGETS: &str =
            "aarch64 amdgcn arm bpf dx hexagon loongarch mips nvvm ppc r600 riscv s390 spv ve wasm x86 xcore";
        let first = symbol.strip_prefix(b"llvm.").and_then(|name| name.split(|&byte| byte == b'.').next());
        TARGETS.split(' ').any(|target| first == Some(target.as_bytes()))
    }

    /// The memory that a call may access.
    pub fn memory(self) -> MemoryEffects {
        self.traits().memory
    }

    /// Whether every call has this function attribute.
    pub fn has_attr(self, kind: AttrKind) -> bool {
        self.traits().flags.contains(&kind)
    }

    /// The operator of an `llvm.*.with.overflow` intrinsic, and whether it is signed.
    pub fn overflow_op(self) -> Option<(BinaryOp, bool)> {
        Some(match self {
            Intrinsic::SAddWithOverflow => (BinaryOp::Add, true),
            Intrinsic::UAddWithOverflow => (BinaryOp::Add, false),
            Intrinsic::SSubWithOverflow => (BinaryOp::Sub, true),
            Intrinsic::USubWithOverflow => (BinaryOp::Sub, false),
            Intrinsic::SMulWithOverflow => (BinaryOp::Mul, true),
            Intrinsic::UMulWithOverflow => (BinaryOp::Mul, false),
            _ => return None,
        })
    }

    /// The full name for these overloaded types, such as `llvm.memcpy.p0.p0.i64`.
    pub fn symbol(self, ctx: &Context, overloads: &[Type]) -> Vec<u8> {
        let mut symbol = format!("llvm.{}", self.name()).into_bytes();
        for &ty in overloads {
            symbol.push(b'.');
            mangle(ctx, ty, &mut symbol);
        }
        symbol
    }
}

fn mangle(ctx: &Context, ty: Type, out: &mut Vec<u8>) {
    use crate::FloatKind::{BFloat, PpcFp128};
    let (before, after) = match ctx.type_kind(ty) {
        TypeKind::Void => ("isVoid".into(), ""),
        TypeKind::Label => ("label".into(), ""),
        TypeKind::Metadata => ("Metadata".into(), ""),
        TypeKind::Token => ("token".into(), ""),
        TypeKind::X86Amx => ("x86amx".into(), ""),
        TypeKind::Int(width) => (format!("i{width}"), ""),
        TypeKind::Float(BFloat) => ("bf16".into(), ""),
        TypeKind::Float(PpcFp128) => ("ppcf128".into(), ""),
        TypeKind::Float(kind) => (format!("f{}", kind.bits()), ""),
        TypeKind::Ptr(space) => (format!("p{space}"), ""),
        TypeKind::Array { len, .. } => (format!("a{len}"), ""),
        TypeKind::Vector { len, scalable, .. } => (format!("{}v{len}", if *scalable { "nx" } else { "" }), ""),
        TypeKind::Struct { .. } => ("sl_".into(), "s"),
        TypeKind::Function { variadic, .. } => ("f_".into(), if *variadic { "varargf" } else { "f" }),
        TypeKind::Named(_) => return out.extend([b"s_", ctx.struct_name(ty).unwrap_or(b""), b"s"].concat()),
        TypeKind::Target { name, types, ints } => {
            out.extend([b"t", ctx.text(*name)].concat());
            for &parameter in types {
                out.push(b'_');
                mangle(ctx, parameter, out);
            }
            out.extend(ints.iter().flat_map(|int| format!("_{int}").into_bytes()));
            return out.push(b't');
        }
    };
    out.extend(before.bytes());
    ctx.contained_types(ty).for_each(|inner| mangle(ctx, inner, out));
    out.extend(after.bytes());
}

impl Module {
    /// The declaration of an intrinsic for the function type `ty`, which is added with its attributes if missing.
    pub fn declare_intrinsic(&mut self, intrinsic: Intrinsic, ty: Type) -> GlobalId {
        let overloads = intrinsic.overloads(&self.ctx, ty).unwrap_or_default();
        let id = self.declare_function(&intrinsic.symbol(&self.ctx, &overloads), ty);
        let attrs = intrinsic.attributes(&mut self.ctx, ty);
        if let Some(function) = self.globals[id].function_mut() {
            function.attrs = attrs;
        }
        id
    }
}
