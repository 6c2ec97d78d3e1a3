//! The C library functions that are known by name.

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Library {
    Malloc,
    Calloc,
    Free,
    Strlen,
    Strcmp,
    Memcmp,
    Abs,
    /// The same as this intrinsic, but for its result, which is its first argument.
    Block(Intrinsic),
    /// The same as this intrinsic, and never sets `errno`.
    ExactMath(Intrinsic),
    /// The same as this intrinsic, but may set `errno`.
    Math(Intrinsic),
}

/// The function of a name with its signature: `p` is a pointer, `i` an integer, `f` a float and `v` void.
fn lookup(name: &[u8]) -> Option<(Library, &'static str)> {
    Some(match name {
        b"malloc" => (Library::Malloc, "pi"),
        b"calloc" => (Library::Calloc, "pii"),
        b"free" => (Library::Free, "vp"),
        b"strlen" => (Library::Strlen, "ip"),
        b"strcmp" => (Library::Strcmp, "ipp"),
        b"memcmp" | b"bcmp" => (Library::Memcmp, "ippi"),
        b"abs" | b"labs" | b"llabs" => (Library::Abs, "ii"),
        b"memcpy" => (Library::Block(Intrinsic::Memcpy), "pppi"),
        b"memmove" => (Library::Block(Intrinsic::Memmove), "pppi"),
        b"memset" => (Library::Block(Intrinsic::Memset), "ppii"),
        _ => return math(name).or_else(|| math(name.strip_suffix(b"f").or(name.strip_suffix(b"l"))?)),
    })
}

fn math(name: &[u8]) -> Option<(Library, &'static str)> {
    use Intrinsic as I;
    use Library::{ExactMath, Math};
    Some(match name {
        b"fabs" => (ExactMath(I::Fabs), "ff"),
        b"floor" => (ExactMath(I::Floor), "ff"),
        b"ceil" => (ExactMath(I::Ceil), "ff"),
        b"trunc" => (ExactMath(I::Trunc), "ff"),
        b"round" => (ExactMath(I::Round), "ff"),
        b"roundeven" => (ExactMath(I::RoundEven), "ff"),
        b"rint" => (ExactMath(I::Rint), "ff"),
        b"nearbyint" => (ExactMath(I::NearbyInt), "ff"),
        b"copysign" => (ExactMath(I::CopySign), "fff"),
        b"fmin" => (ExactMath(I::MinNum), "fff"),
        b"fmax" => (ExactMath(I::MaxNum), "fff"),
        b"sqrt" => (Math(I::Sqrt), "ff"),
        b"sin" => (Math(I::Sin), "ff"),
        b"cos" => (Math(I::Cos), "ff"),
        b"tan" => (Math(I::Tan), "ff"),
        b"asin" => (Math(I::Asin), "ff"),
        b"acos" => (Math(I::Acos), "ff"),
        b"atan" => (Math(I::Atan), "ff"),
        b"sinh" => (Math(I::Sinh), "ff"),
        b"cosh" => (Math(I::Cosh), "ff"),
        b"tanh" => (Math(I::Tanh), "ff"),
        b"exp" => (Math(I::Exp), "ff"),
        b"exp2" => (Math(I::Exp2), "ff"),
        b"log" => (Math(I::Log), "ff"),
        b"log2" => (Math(I::Log2), "ff"),
        b"log10" => (Math(I::Log10), "ff"),
        b"pow" => (Math(I::Pow), "fff"),
        b"atan2" => (Math(I::Atan2), "fff"),
        _ => return None,
    })
}

impl Func<'_> {
    /// The library function that a call of this kind to `callee` is, if it has the name and the signature of one.
    pub(crate) fn library_function(&self, call: &flint_ir::Call, callee: Value) -> Option<Library> {
        let (ctx, id) = (self.ctx(), self.module.as_global(callee)?);
        let global = &self.module.globals[id];
        let (library, signature) = lookup(global.name())?;
        let (ret, params, variadic) = ctx.signature(call.ty);
        let fits = |(&ty, letter): (&Type, u8)| match letter {
            b'p' => ctx.is_ptr(ty),
            b'i' => ctx.int_width(ty).is_some_and(|width| width >= 16),
            b'f' => ctx.is_float(ty) && ty == ret,
            _ => ty == Type::VOID,
        };
        let typed = !variadic && params.len() + 1 == signature.len() && global.value_type == call.ty;
        let types = std::iter::once(&ret).chain(params);
        (typed && types.zip(signature.bytes()).all(fits) && self.may_be_builtin(call, id)).then_some(library)
    }

    /// Whether a call of this kind may be taken to mean the library's function of its callee's name.
    pub(crate) fn may_be_builtin(&self, call: &flint_ir::Call, callee: GlobalId) -> bool {
        let (global, site) = (&self.module.globals[callee], self.ctx().attr_list_data(call.attrs).function);
        let has = |kind| self.ctx().has_attr(site, kind) || super::calls::function_has(self.module, callee, kind);
        let is_barred = has(AttrKind::StrictFp) || (has(AttrKind::NoBuiltin) && !has(AttrKind::Builtin));
        !is_barred && !global.linkage.is_local() && !self.is_builtin_disabled(global.name())
    }

    /// Whether this function was told that a name is not the library's.
    pub(crate) fn is_builtin_disabled(&self, name: &[u8]) -> bool {
        let own = super::calls::attributes_of(self.module, self.id).function;
        let forbids = |attribute: &Attribute| match *attribute {
            Attribute::String(key, _) => match self.ctx().text(key).strip_prefix(b"no-builtin") {
                Some([b'-', rest @ ..]) => rest == name,
                rest => rest == Some(b"s"),
            },
            _ => false,
        };
        !self.knowledge().builtins || self.ctx().attrs(own).iter().any(forbids)
    }

    /// Whether `llvm.memset` or its kin may replace other code here. It may become a call of the library's function,
    /// which must exist and must not be this very one.
    pub(crate) fn may_introduce(&self, intrinsic: Intrinsic) -> bool {
        let is_library = matches!(lookup(self.module.globals[self.id].name()), Some((Library::Block(_), _)));
        !is_library && !self.is_builtin_disabled(intrinsic.name().as_bytes())
    }

    pub(crate) fn library(&self, inst: Inst) -> Option<Library> {
        self.library_function(self[inst].op.call()?, self.callee(inst)?)
    }

    /// Whether a call has an `allockind` with this word.
    fn has_alloc_kind(&self, inst: Inst, word: &str) -> bool {
        let bit = AttrKind::ALLOC_KINDS.iter().position(|&kind| kind == word);
        self.call_number(inst, AttrKind::AllocKind).zip(bit).is_some_and(|(kinds, bit)| kinds >> bit & 1 != 0)
    }

    /// Whether a call is to the C library's `malloc` or `calloc`, which touch no memory of the program's but `errno`.
    pub(crate) fn is_library_allocation(&self, inst: Inst) -> bool {
        matches!(self.library(inst), Some(Library::Malloc | Library::Calloc))
    }

    /// Whether a call returns fresh memory, and so may be dropped with its last use.
    pub(crate) fn is_allocation(&self, inst: Inst) -> bool {
        self.is_library_allocation(inst) || self.has_alloc_kind(inst, "alloc")
    }

    /// The name that an allocator shares with the functions that free its memory.
    pub(crate) fn allocator_family(&self, inst: Inst) -> Option<&[u8]> {
        if matches!(self.library(inst), Some(Library::Malloc | Library::Calloc | Library::Free)) {
            return Some(b"malloc");
        }
        self.call_attributes(inst).find_map(|data| self.ctx().attr_string(data.function, "alloc-family"))
    }

    /// Whether an allocator may be asked for an alignment that it must refuse, by returning null.
    pub(crate) fn may_refuse_alignment(&self, inst: Inst) -> bool {
        self.call_args(inst).iter().enumerate().any(|(index, &align)| {
            self.param_has(inst, index, AttrKind::AllocAlign) && !self.is_int(align, Int::is_power_of_two)
        })
    }

    /// What a fresh object holds: `Some(true)` for zeros and `Some(false)` for nothing defined.
    pub(crate) fn starts_zeroed(&self, inst: Inst) -> Option<bool> {
        match self.library(inst) {
            _ if matches!(self[inst].op, Op::Alloca { .. }) => Some(false),
            Some(Library::Malloc) => Some(false),
            Some(Library::Calloc) => Some(true),
            _ if !self.has_alloc_kind(inst, "alloc") => None,
            _ => self
                .has_alloc_kind(inst, "zeroed")
                .then_some(true)
                .or(self.has_alloc_kind(inst, "uninitialized").then_some(false)),
        }
    }

    /// The pointer that a call frees.
    pub(crate) fn freed_pointer(&self, inst: Inst) -> Option<Value> {
        let args = self.call_args(inst);
        if self.library(inst) == Some(Library::Free) {
            return args.first().copied();
        } else if !self.has_alloc_kind(inst, "free") {
            return None;
        }
        (0..args.len()).find(|&index| self.param_has(inst, index, AttrKind::AllocPtr)).map(|index| args[index])
    }
}
