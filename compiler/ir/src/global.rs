//! Global values: variables, functions, aliases and ifuncs.

use crate::{Align, AttrList, AttrSet, Body, Constant, Intrinsic, MdKind, Metadata, Symbol, Type};

handle! {
    /// A global value of a module.
    GlobalId
}

handle! {
    /// A comdat of a module.
    ComdatId
}

keywords! {
    /// How a symbol combines with others of its name.
    Linkage {
        External = "external": 0, Private = "private": 9, Internal = "internal": 3,
        AvailableExternally = "available_externally": 12, LinkOnce = "linkonce": 18, LinkOnceOdr = "linkonce_odr": 19,
        Weak = "weak": 16, WeakOdr = "weak_odr": 17, Common = "common": 8, Appending = "appending": 2,
        ExternWeak = "extern_weak": 7,
    }
}

impl Linkage {
    /// Whether only this module can name the symbol.
    pub fn is_local(self) -> bool {
        matches!(self, Linkage::Private | Linkage::Internal)
    }

    /// Whether it is either kind of `linkonce`.
    pub fn is_link_once(self) -> bool {
        matches!(self, Linkage::LinkOnce | Linkage::LinkOnceOdr)
    }

    /// Whether the linker may pick a definition that does something else.
    pub fn is_interposable(self) -> bool {
        matches!(self, Linkage::Weak | Linkage::LinkOnce | Linkage::Common | Linkage::ExternWeak)
    }

    /// Whether the linker may pick another definition at all.
    pub fn is_weak_for_linker(self) -> bool {
        self.is_interposable() || matches!(self, Linkage::WeakOdr | Linkage::LinkOnceOdr)
    }

    /// Whether the definition may be dropped once nothing uses it.
    pub fn is_discardable(self) -> bool {
        self.is_local() || self.is_link_once() || self == Linkage::AvailableExternally
    }
}

keywords! {
    /// Which other linked objects see a symbol.
    Visibility { Default = "default": 0, Hidden = "hidden": 1, Protected = "protected": 2 }
}

keywords! {
    /// How a symbol crosses a DLL boundary.
    DllStorage { Import = "dllimport": 1, Export = "dllexport": 2 }
}

keywords! {
    /// How thread-local storage is reached. The general model has no keyword in the text.
    TlsModel {
        GeneralDynamic = "generaldynamic": 1, LocalDynamic = "localdynamic": 2, InitialExec = "initialexec": 3,
        LocalExec = "localexec": 4,
    }
}

keywords! {
    /// Where a symbol's address does not matter.
    UnnamedAddr { Local = "local_unnamed_addr": 2, Global = "unnamed_addr": 1 }
}

keywords! {
    /// A variable's own code model.
    CodeModel { Tiny = "tiny": 1, Small = "small": 2, Kernel = "kernel": 3, Medium = "medium": 4, Large = "large": 5 }
}

keywords! {
    /// A variable's marks for sanitizers. Its position is its bit in [`Variable::sanitizers`].
    Sanitizer {
        NoAddress = "no_sanitize_address", NoHwAddress = "no_sanitize_hwaddress", MemTag = "sanitize_memtag",
        DynamicInit = "sanitize_address_dyninit",
    }
}

keywords! {
    /// How the linker picks among comdats of one name.
    ComdatKind {
        Any = "any": 1, ExactMatch = "exactmatch": 2, Largest = "largest": 3, NoDeduplicate = "nodeduplicate": 4,
        SameSize = "samesize": 5,
    }
}

/// A group of globals that the linker keeps or drops together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comdat {
    /// The name.
    pub name: Box<[u8]>,
    /// How the linker picks.
    pub kind: ComdatKind,
}

/// A calling convention, by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallConv(pub u16);

/// The conventions that have a keyword, as runs of consecutive numbers.
#[rustfmt::skip]
const CONVENTIONS: crate::debug_info::NameTable = crate::debug_info::NameTable::new("", &[
    (0, "ccc"),
    (8, "fastcc coldcc ghccc"),
    (13, "anyregcc preserve_mostcc preserve_allcc swiftcc cxx_fast_tlscc tailcc cfguard_checkcc swifttailcc \
          preserve_nonecc"),
    (64, "x86_stdcallcc x86_fastcallcc arm_apcscc arm_aapcscc arm_aapcs_vfpcc msp430_intrcc x86_thiscallcc \
          ptx_kernel ptx_device"),
    (75, "spir_func spir_kernel intel_ocl_bicc x86_64_sysvcc win64cc x86_vectorcallcc hhvmcc hhvm_ccc x86_intrcc \
          avr_intrcc avr_signalcc"),
    (87, "amdgpu_vs amdgpu_gs amdgpu_ps amdgpu_cs amdgpu_kernel x86_regcallcc amdgpu_hs"),
    (95, "amdgpu_ls amdgpu_es aarch64_vector_pcs aarch64_sve_vector_pcs"),
    (100, "amdgpu_gfx"),
    (102, "aarch64_sme_preservemost_from_x0 aarch64_sme_preservemost_from_x2 amdgpu_cs_chain \
           amdgpu_cs_chain_preserve m68k_rtdcc graalcc"),
    (110, "riscv_vector_cc aarch64_sme_preservemost_from_x1 riscv_vls_cc(32) riscv_vls_cc(64) riscv_vls_cc(128) \
           riscv_vls_cc(256) riscv_vls_cc(512) riscv_vls_cc(1024) riscv_vls_cc(2048) riscv_vls_cc(4096) \
           riscv_vls_cc(8192) riscv_vls_cc(16384) riscv_vls_cc(32768) riscv_vls_cc(65536) amdgpu_gfx_whole_wave \
           cheriot_compartmentcallcc cheriot_compartmentcalleecc cheriot_librarycallcc"),
]);

impl CallConv {
    /// The target's C convention.
    pub const C: CallConv = CallConv(0);
    /// `fastcc`
    pub const FAST: CallConv = CallConv(8);
    /// `coldcc`
    pub const COLD: CallConv = CallConv(9);
    /// `x86_thiscallcc`
    pub const X86_THIS_CALL: CallConv = CallConv(70);
    /// `tailcc`
    pub const TAIL: CallConv = CallConv(18);
    /// `swifttailcc`
    pub const SWIFT_TAIL: CallConv = CallConv(20);
    /// `arm_apcscc`
    pub const ARM_APCS: CallConv = CallConv(66);
    /// `arm_aapcscc`
    pub const ARM_AAPCS: CallConv = CallConv(67);
    /// `arm_aapcs_vfpcc`
    pub const ARM_AAPCS_VFP: CallConv = CallConv(68);
    /// `x86_64_sysvcc`
    pub const X86_64_SYSV: CallConv = CallConv(78);
    /// `x86_intrcc`
    pub const X86_INTERRUPT: CallConv = CallConv(83);
    /// The greatest number that a convention can have.
    pub const MAX: u16 = 1023;

    /// The keyword, if it has one.
    pub fn name(self) -> Option<&'static str> {
        CONVENTIONS.suffix(self.0.into())
    }

    /// The convention with this keyword.
    pub fn from_name(name: &str) -> Option<CallConv> {
        CONVENTIONS.value(name).map(|number| CallConv(number as u16))
    }
}

/// What only a variable has.
#[derive(Clone, Debug, Default)]
pub struct Variable {
    /// Its first value, unless it is only declared.
    pub initializer: Option<Constant>,
    /// Whether it is never written.
    pub constant: bool,
    /// Whether something may change it before the program starts.
    pub externally_initialized: bool,
    /// Its own code model.
    pub code_model: Option<CodeModel>,
    /// A bit for each [`Sanitizer`] mark.
    pub sanitizers: u8,
    /// Its attributes.
    pub attrs: AttrSet,
}

/// What only a function has.
#[derive(Clone)]
pub struct Function {
    /// The code, unless it is only declared.
    pub body: Option<Box<Body>>,
    /// The calling convention.
    pub conv: CallConv,
    /// Its attributes.
    pub attrs: AttrList,
    /// The garbage collector's name.
    pub gc: Option<Symbol>,
    /// Data before the entry point.
    pub prefix: Option<Constant>,
    /// Code bytes at the entry point.
    pub prologue: Option<Constant>,
    /// The exception personality routine.
    pub personality: Option<Constant>,
}

impl Default for Function {
    fn default() -> Function {
        let (conv, attrs) = (CallConv::C, AttrList::EMPTY);
        Function { body: None, conv, attrs, gc: None, prefix: None, prologue: None, personality: None }
    }
}

/// Which kind of global value.
#[derive(Clone)]
pub enum GlobalKind {
    /// A variable or a constant.
    Variable(Variable),
    /// A function.
    Function(Function),
    /// Another name for this address.
    Alias(Constant),
    /// A function that this resolver picks at load time.
    IFunc(Constant),
}

/// A global value. Make one with [`Module::add_global`](crate::Module::add_global).
#[derive(Clone)]
pub struct Global {
    pub(crate) name: Box<[u8]>,
    pub(crate) intrinsic: Option<Intrinsic>,
    /// The constant that stands for its address. The address space is in its type.
    pub address: Constant,
    /// The type of what is at that address: a function type for a function.
    pub value_type: Type,
    /// Which kind it is.
    pub kind: GlobalKind,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its visibility.
    pub visibility: Visibility,
    /// Whether it is marked `dso_local`. See [`Global::is_dso_local`].
    pub dso_local: bool,
    /// Its DLL storage class.
    pub dll_storage: Option<DllStorage>,
    /// Its model, if it is thread-local.
    pub thread_local: Option<TlsModel>,
    /// Where its address does not matter.
    pub unnamed_addr: Option<UnnamedAddr>,
    /// Its section.
    pub section: Option<Symbol>,
    /// Its partition.
    pub partition: Option<Symbol>,
    /// Its comdat.
    pub comdat: Option<ComdatId>,
    /// Its stated alignment.
    pub align: Option<Align>,
    /// Its metadata. A kind may occur more than once.
    pub attachments: Vec<(MdKind, Metadata)>,
}

impl Global {
    /// The name, which is empty if it is numbered.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// The target-independent intrinsic that the name stands for.
    pub fn intrinsic(&self) -> Option<Intrinsic> {
        self.intrinsic
    }

    /// Whether the name starts with `llvm.`, as those of all intrinsics and special variables do.
    pub fn has_reserved_name(&self) -> bool {
        self.name.starts_with(b"llvm.")
    }

    /// Whether the name is that of a target-independent intrinsic, or starts like those of some target.
    pub fn is_known_intrinsic(&self) -> bool {
        self.intrinsic.is_some()
            || Intrinsic::belongs_to_target(&self.name)
            || crate::CoroutineIntrinsic::from_symbol(&self.name).is_some()
    }

    /// The position of the argument that needs an `elementtype` attribute in calls of this intrinsic.
    pub fn element_typed_argument(&self) -> Option<usize> {
        match self.intrinsic {
            Some(Intrinsic::GcStatepoint) => Some(2),
            Some(Intrinsic::PreserveArrayAccessIndex | Intrinsic::PreserveStructAccessIndex) => Some(0),
            _ => {
                let mut parts = self.name.strip_prefix(b"llvm.")?.split(|&byte| byte == b'.');
                match (parts.next()?, parts.next()?) {
                    (b"arm", b"ldrex" | b"ldaex") | (b"aarch64", b"ldxr" | b"ldaxr") => Some(0),
                    (b"arm", b"strex" | b"stlex") | (b"aarch64", b"stxr" | b"stlxr") => Some(1),
                    _ => None,
                }
            }
        }
    }

    /// The function's own parts.
    #[inline]
    pub fn function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    /// The function's own parts, to change.
    pub fn function_mut(&mut self) -> Option<&mut Function> {
        if let GlobalKind::Function(function) = &mut self.kind { Some(function) } else { None }
    }

    /// The variable's own parts.
    pub fn variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }

    /// The variable's own parts, to change.
    pub fn variable_mut(&mut self) -> Option<&mut Variable> {
        if let GlobalKind::Variable(variable) = &mut self.kind { Some(variable) } else { None }
    }

    /// The code of a defined function.
    #[inline]
    pub fn body(&self) -> Option<&Body> {
        self.function()?.body.as_deref()
    }

    /// The code of a defined function, to change.
    pub fn body_mut(&mut self) -> Option<&mut Body> {
        self.function_mut()?.body.as_deref_mut()
    }

    /// Whether it is defined in another module.
    pub fn is_declaration(&self) -> bool {
        match &self.kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(function) => function.body.is_none(),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
    }

    /// Whether its linkage or visibility alone make it resolve within the same linked object.
    pub fn is_implicitly_dso_local(&self) -> bool {
        self.linkage.is_local() || self.visibility != Visibility::Default && self.linkage != Linkage::ExternWeak
    }

    /// Whether it resolves within the same linked object.
    pub fn is_dso_local(&self) -> bool {
        self.dso_local || self.is_implicitly_dso_local()
    }

    /// Its first attachment of this kind.
    pub fn attachment(&self, kind: MdKind) -> Option<Metadata> {
        self.attachments.iter().find(|attachment| attachment.0 == kind).map(|attachment| attachment.1)
    }

    /// The constants that it holds outside a body: initializer, aliasee, resolver, prefix, prologue, personality.
    pub fn constants(&self) -> impl Iterator<Item = Constant> + use<> {
        let held = match self.kind {
            GlobalKind::Variable(Variable { initializer, .. }) => [initializer, None, None],
            GlobalKind::Function(Function { personality, prefix, prologue, .. }) => [personality, prefix, prologue],
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => [Some(target), None, None],
        };
        held.into_iter().flatten()
    }

    /// Replaces each of [`Global::constants`].
    pub fn map_constants(&mut self, mut map: impl FnMut(Constant) -> Constant) {
        match &mut self.kind {
            GlobalKind::Variable(variable) => variable.initializer = variable.initializer.map(map),
            GlobalKind::Function(Function { personality, prefix, prologue, .. }) => {
                for constant in [personality, prefix, prologue].into_iter().flatten() {
                    *constant = map(*constant);
                }
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => *target = map(*target),
        }
    }
}
