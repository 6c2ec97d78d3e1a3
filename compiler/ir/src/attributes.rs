//! Attributes of functions, parameters and return values, in interned sets and lists.

use crate::context::intern_slice;
use crate::{Align, Context, Int, MemoryEffects, Symbol, Type};

keywords! {
    /// An attribute with a keyword. The order is the order in which they print.
    AttrKind {
        AllocAlign = "allocalign": 80, AllocPtr = "allocptr": 81, AlwaysInline = "alwaysinline": 2,
        Builtin = "builtin": 35, Cold = "cold": 36, Convergent = "convergent": 43,
        CoroOnlyDestroyWhenComplete = "coro_only_destroy_when_complete": 90, CoroElideSafe = "coro_elide_safe": 98,
        DeadOnReturn = "dead_on_return": 103, DeadOnUnwind = "dead_on_unwind": 91,
        DisableSanitizerInstrumentation = "disable_sanitizer_instrumentation": 78,
        FnRetThunkExtern = "fn_ret_thunk_extern": 84, Hot = "hot": 72, HybridPatchable = "hybrid_patchable": 95,
        ImmArg = "immarg": 60, InReg = "inreg": 5, InlineHint = "inlinehint": 4, JumpTable = "jumptable": 40,
        MinSize = "minsize": 6, MustProgress = "mustprogress": 70, Naked = "naked": 7, Nest = "nest": 8,
        NoAlias = "noalias": 9, NoBuiltin = "nobuiltin": 10, NoCallback = "nocallback": 71,
        NoCfCheck = "nocf_check": 56, NoCreateUndefOrPoison = "nocreateundeforpoison": 105,
        NoDivergenceSource = "nodivergencesource": 100, NoDuplicate = "noduplicate": 12, NoExt = "noext": 99,
        NoFree = "nofree": 62, NoImplicitFloat = "noimplicitfloat": 13, NoInline = "noinline": 14,
        NoMerge = "nomerge": 66, NoProfile = "noprofile": 73, NoRecurse = "norecurse": 48,
        NoRedZone = "noredzone": 16, NoReturn = "noreturn": 17, NoSanitizeBounds = "nosanitize_bounds": 79,
        NoSanitizeCoverage = "nosanitize_coverage": 76, NoSync = "nosync": 63, NoUndef = "noundef": 68,
        NoUnwind = "nounwind": 18, NonLazyBind = "nonlazybind": 15, NonNull = "nonnull": 39,
        NullPointerIsValid = "null_pointer_is_valid": 67, OptForFuzzing = "optforfuzzing": 57,
        OptDebug = "optdebug": 88, OptSize = "optsize": 19, OptNone = "optnone": 37,
        PresplitCoroutine = "presplitcoroutine": 83, ReadNone = "readnone": 20, ReadOnly = "readonly": 21,
        Returned = "returned": 22, ReturnsTwice = "returns_twice": 23, SignExt = "signext": 24,
        SafeStack = "safestack": 44, SanitizeAddress = "sanitize_address": 30,
        SanitizeAllocToken = "sanitize_alloc_token": 104, SanitizeHwAddress = "sanitize_hwaddress": 55,
        SanitizeMemTag = "sanitize_memtag": 64, SanitizeMemory = "sanitize_memory": 32,
        SanitizeNumericalStability = "sanitize_numerical_stability": 93, SanitizeRealtime = "sanitize_realtime": 96,
        SanitizeRealtimeBlocking = "sanitize_realtime_blocking": 97, SanitizeThread = "sanitize_thread": 31,
        SanitizeType = "sanitize_type": 101, ShadowCallStack = "shadowcallstack": 58,
        SkipProfile = "skipprofile": 85, Speculatable = "speculatable": 53,
        SpeculativeLoadHardening = "speculative_load_hardening": 59, Ssp = "ssp": 26, SspReq = "sspreq": 27,
        SspStrong = "sspstrong": 28, StrictFp = "strictfp": 54, SwiftAsync = "swiftasync": 75,
        SwiftError = "swifterror": 47, SwiftSelf = "swiftself": 46, WillReturn = "willreturn": 61,
        Writable = "writable": 89, WriteOnly = "writeonly": 52, ZeroExt = "zeroext": 34,

        ByRef = "byref": 69, ByVal = "byval": 3, ElementType = "elementtype": 77, InAlloca = "inalloca": 38,
        Preallocated = "preallocated": 65, StructRet = "sret": 29,

        Align = "align": 1, AllocKind = "allockind": 82, AllocSize = "allocsize": 51, Captures = "captures": 102,
        Dereferenceable = "dereferenceable": 41, DereferenceableOrNull = "dereferenceable_or_null": 42,
        Memory = "memory": 86, NoFpClass = "nofpclass": 87, AlignStack = "alignstack": 25, UwTable = "uwtable": 33,
        VScaleRange = "vscale_range": 74,

        Range = "range": 92, Initializes = "initializes": 94,
    }
}

/// What an attribute carries beside its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AttrPayload {
    /// Nothing.
    None,
    /// A type.
    Type,
    /// A number, or bits packed in one.
    Int,
    /// One range, or a list of them.
    Ranges,
}

impl AttrKind {
    /// The words of `allockind`, from the lowest bit up.
    pub const ALLOC_KINDS: [&str; 6] = ["alloc", "realloc", "free", "uninitialized", "zeroed", "aligned"];

    /// The words of `nofpclass` with their masks, wider classes first.
    #[rustfmt::skip]
    pub const FLOAT_CLASSES: [(&str, u64); 16] = [
        ("all", 1023), ("nan", 3), ("snan", 1), ("qnan", 2), ("inf", 516), ("ninf", 4), ("pinf", 512), ("zero", 96),
        ("nzero", 32), ("pzero", 64), ("sub", 144), ("nsub", 16), ("psub", 128), ("norm", 264), ("nnorm", 8),
        ("pnorm", 256),
    ];

    /// What an attribute of this kind carries.
    pub fn payload(self) -> AttrPayload {
        match self {
            _ if self < AttrKind::ByRef => AttrPayload::None,
            _ if self < AttrKind::Align => AttrPayload::Type,
            _ if self < AttrKind::Range => AttrPayload::Int,
            _ => AttrPayload::Ranges,
        }
    }

    /// Whether it may describe a return value.
    pub fn fits_return(self) -> bool {
        use AttrKind::*;
        matches!(self, Align | Dereferenceable | DereferenceableOrNull | InReg | NoAlias | NoExt | NoFpClass)
            || matches!(self, NoUndef | NonNull | Range | SignExt | ZeroExt)
    }

    /// Whether it may describe a parameter.
    pub fn fits_parameter(self) -> bool {
        use AttrKind::*;
        self.fits_return()
            || self.payload() == AttrPayload::Type
            || matches!(self, AllocAlign | AllocPtr | AlignStack | Captures | DeadOnReturn | DeadOnUnwind | ImmArg)
            || matches!(self, Initializes | Nest | NoFree | ReadNone | ReadOnly | Returned | SwiftAsync | SwiftError)
            || matches!(self, SwiftSelf | Writable | WriteOnly)
    }

    /// Whether it may describe a function or a call as a whole.
    pub fn fits_function(self) -> bool {
        !self.fits_parameter() || matches!(self, AttrKind::AlignStack | AttrKind::NoFree | AttrKind::Preallocated)
    }
}

/// One attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    /// A keyword alone.
    Flag(AttrKind),
    /// A keyword with a type.
    Type(AttrKind, Type),
    /// A keyword with a number, packed as in bitcode. Alignments are in bytes.
    Int(AttrKind, u64),
    /// `range` with its one half-open range, or `initializes` with its list.
    Ranges(AttrKind, Box<[(Int, Int)]>),
    /// `"key"="value"`
    String(Symbol, Symbol),
}

impl Attribute {
    /// `captures(none)`, once spelled `nocapture`.
    pub const NO_CAPTURE: Attribute = Attribute::Int(AttrKind::Captures, 0);

    /// `memory(...)`
    pub fn memory(effects: MemoryEffects) -> Attribute {
        Attribute::Int(AttrKind::Memory, effects.0.into())
    }

    /// The keyword, unless this is a string attribute.
    pub fn kind(&self) -> Option<AttrKind> {
        match *self {
            Attribute::Flag(kind) | Attribute::Type(kind, _) | Attribute::Int(kind, _) | Attribute::Ranges(kind, _) => {
                Some(kind)
            }
            Attribute::String(..) => None,
        }
    }
}

handle! {
    /// The attributes of one function, parameter or return value.
    AttrSet
}

handle! {
    /// All attributes of a function or a call.
    AttrList
}

impl AttrSet {
    /// No attributes.
    pub const EMPTY: AttrSet = AttrSet::new(0);
}

impl Default for AttrSet {
    fn default() -> AttrSet {
        AttrSet::EMPTY
    }
}

impl AttrList {
    /// No attributes.
    pub const EMPTY: AttrList = AttrList::new(0);
}

/// The parts of an [`AttrList`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttrListData {
    /// Of the function as a whole.
    pub function: AttrSet,
    /// Of the return value.
    pub ret: AttrSet,
    /// Of the first parameters. The rest have none.
    pub params: Vec<AttrSet>,
}

impl AttrListData {
    /// The attributes of one parameter.
    #[inline]
    pub fn param(&self, index: usize) -> AttrSet {
        self.params.get(index).copied().unwrap_or_default()
    }

    /// The attributes of one parameter, to change.
    pub fn param_mut(&mut self, index: usize) -> &mut AttrSet {
        if index >= self.params.len() {
            self.params.resize(index + 1, AttrSet::EMPTY);
        }
        &mut self.params[index]
    }

    /// Every set: the function's, the return value's, then the parameters'.
    pub fn sets(&self) -> impl Iterator<Item = AttrSet> {
        [self.function, self.ret].into_iter().chain(self.params.iter().copied())
    }
}

impl Context {
    /// The set of these attributes. Of two with one kind or key, the later wins.
    pub fn attr_set(&mut self, attributes: &[Attribute]) -> AttrSet {
        if attributes.is_empty() {
            return AttrSet::EMPTY;
        }
        let key = |attribute: &Attribute| match *attribute {
            Attribute::String(key, _) => (usize::MAX, self.text(key)),
            _ => (attribute.kind().map_or(0, |kind| kind as usize), &[][..]),
        };
        if attributes.windows(2).all(|pair| key(&pair[0]) < key(&pair[1])) {
            return self.intern_sorted_attrs(attributes);
        }
        let mut sorted: Vec<Attribute> = attributes.iter().rev().cloned().collect();
        sorted.sort_by_key(key);
        sorted.dedup_by(|a, b| key(a) == key(b));
        self.intern_sorted_attrs(&sorted)
    }

    fn intern_sorted_attrs(&mut self, attributes: &[Attribute]) -> AttrSet {
        const { assert!(AttrKind::ALL.len() <= 128) };
        let index = intern_slice(&mut self.attr_sets, attributes);
        if index == self.attr_kinds.len() {
            self.attr_kinds.push(attributes.iter().filter_map(Attribute::kind).map(|kind| 1 << kind as u32).sum());
        }
        AttrSet::new(index)
    }

    /// The members of a set, in printing order.
    #[inline]
    pub fn attrs(&self, set: AttrSet) -> &[Attribute] {
        &self.attr_sets[set.index()]
    }

    /// The attribute of this kind.
    #[inline]
    pub fn attr(&self, set: AttrSet, kind: AttrKind) -> Option<&Attribute> {
        if !self.has_attr(set, kind) {
            return None;
        }
        // Those with a keyword come first, in the order of their kinds.
        let earlier = self.attr_kinds[set.index()] & ((1 << kind as u32) - 1);
        Some(&self.attrs(set)[earlier.count_ones() as usize])
    }

    /// Whether the set has an attribute of this kind.
    #[inline]
    pub fn has_attr(&self, set: AttrSet, kind: AttrKind) -> bool {
        self.attr_kinds[set.index()] >> kind as u32 & 1 != 0
    }

    /// The number that an attribute carries.
    #[inline]
    pub fn attr_int(&self, set: AttrSet, kind: AttrKind) -> Option<u64> {
        if let Some(&Attribute::Int(_, value)) = self.attr(set, kind) { Some(value) } else { None }
    }

    /// The type that an attribute carries.
    pub fn attr_type(&self, set: AttrSet, kind: AttrKind) -> Option<Type> {
        if let Some(&Attribute::Type(_, ty)) = self.attr(set, kind) { Some(ty) } else { None }
    }

    /// The `align` attribute.
    pub fn attr_align(&self, set: AttrSet) -> Option<Align> {
        Align::new(self.attr_int(set, AttrKind::Align)?)
    }

    /// The `memory` attribute, or any access if there is none.
    #[inline]
    pub fn attr_memory(&self, set: AttrSet) -> MemoryEffects {
        self.attr_int(set, AttrKind::Memory).map_or(MemoryEffects::ANY, |bits| MemoryEffects(bits as u16))
    }

    /// The value of a string attribute.
    pub fn attr_string(&self, set: AttrSet, key: &str) -> Option<&[u8]> {
        self.attrs(set).iter().find_map(|attribute| match *attribute {
            Attribute::String(name, value) if self.text(name) == key.as_bytes() => Some(self.text(value)),
            _ => None,
        })
    }

    /// The set with one attribute added or replaced.
    pub fn with_attr(&mut self, set: AttrSet, attribute: Attribute) -> AttrSet {
        self.attr_set(&[self.attrs(set), &[attribute]].concat())
    }

    /// The set without the attributes that fail `keep`.
    pub fn retain_attrs(&mut self, set: AttrSet, keep: impl Fn(&Attribute) -> bool) -> AttrSet {
        let kept: Vec<Attribute> = self.attrs(set).iter().filter(|attribute| keep(attribute)).cloned().collect();
        self.attr_set(&kept)
    }

    /// The set without the attribute of this kind.
    pub fn without_attr(&mut self, set: AttrSet, kind: AttrKind) -> AttrSet {
        self.retain_attrs(set, |attribute| attribute.kind() != Some(kind))
    }

    /// Interns a list.
    pub fn attr_list(&mut self, mut data: AttrListData) -> AttrList {
        while data.params.pop_if(|set| *set == AttrSet::EMPTY).is_some() {}
        AttrList::new(self.attr_lists.insert_full(data).0)
    }

    /// The parts of a list. To change it, clone this and intern the result.
    #[inline]
    pub fn attr_list_data(&self, list: AttrList) -> &AttrListData {
        &self.attr_lists[list.index()]
    }

    /// Whether an attribute makes sense on a parameter or return value of this type.
    pub fn attr_fits_type(&self, attribute: &Attribute, ty: Type) -> bool {
        use AttrKind::*;
        let scalar = self.scalar_type(ty);
        match (attribute.kind(), attribute) {
            (Some(Range), Attribute::Ranges(_, ranges)) => {
                ranges.iter().all(|(low, _)| self.int_width(scalar) == Some(low.width()))
            }
            (Some(SignExt | ZeroExt | AllocAlign), _) => self.is_int(ty),
            (Some(Align), _) => self.is_ptr(scalar),
            (Some(NoFpClass), _) => self.takes_fast_math(ty),
            (Some(NoUndef), _) => ty != Type::VOID,
            (Some(NoAlias | NonNull | ReadNone | ReadOnly | Dereferenceable | DereferenceableOrNull | Writable), _)
            | (Some(DeadOnUnwind | DeadOnReturn | Initializes | Captures | Nest | SwiftError | AllocPtr), _)
            | (_, Attribute::Type(..)) => self.is_ptr(ty),
            _ => true,
        }
    }
}
