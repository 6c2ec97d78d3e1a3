//! One row for each group of intrinsics that share their traits and signature. `signature.rs` explains the notation.

use super::Traits;
use crate::AttrKind::*;
use crate::MemoryLocation::{Arguments, Inaccessible};
use crate::{AttrKind, MemoryEffects, ModRef};

const fn traits(flags: &'static [AttrKind], memory: MemoryEffects) -> Traits {
    Traits { flags, memory }
}

const TAME: &[AttrKind] = &[NoCallback, NoFree, NoSync, NoUnwind, WillReturn];
const SPECULATABLE: &[AttrKind] = &[NoCallback, NoFree, NoSync, NoUnwind, Speculatable, WillReturn];
const NOTHING: MemoryEffects = MemoryEffects::NONE;
const ANYTHING: MemoryEffects = MemoryEffects::ANY;
const ARGUMENT_READS: MemoryEffects = MemoryEffects::only(Arguments, ModRef::READ);
const ARGUMENT_WRITES: MemoryEffects = MemoryEffects::only(Arguments, ModRef::WRITE);
const ARGUMENT_ACCESS: MemoryEffects = MemoryEffects::only(Arguments, ModRef::all());
const HIDDEN_WRITES: MemoryEffects = MemoryEffects::only(Inaccessible, ModRef::WRITE);
const HIDDEN_ACCESS: MemoryEffects = MemoryEffects::only(Inaccessible, ModRef::all());

const EXACT: Traits =
    traits(&[NoCallback, NoFree, NoSync, NoUnwind, WillReturn, Speculatable, NoCreateUndefOrPoison], NOTHING);
const PURE: Traits = traits(SPECULATABLE, NOTHING);
const NO_MEMORY: Traits = traits(TAME, NOTHING);
const ORDINARY: Traits = traits(TAME, ANYTHING);
const READS: Traits = traits(TAME, MemoryEffects::everywhere(ModRef::READ));
const WRITES: Traits = traits(TAME, MemoryEffects::everywhere(ModRef::WRITE));
const ARGUMENTS: Traits = traits(TAME, ARGUMENT_ACCESS);
const READS_ARGUMENTS: Traits = traits(TAME, ARGUMENT_READS);
const WRITES_ARGUMENTS: Traits = traits(TAME, ARGUMENT_WRITES);
const HIDDEN_STATE: Traits = traits(TAME, HIDDEN_ACCESS);
const HIDDEN_SPECULATABLE: Traits = traits(SPECULATABLE, HIDDEN_ACCESS);
const ASSUME: Traits = traits(TAME, HIDDEN_WRITES);
const PREFETCH: Traits = traits(TAME, ARGUMENT_ACCESS.union(HIDDEN_ACCESS));
const STRICT: Traits = traits(&[NoCallback, NoFree, NoSync, NoUnwind, WillReturn, StrictFp], HIDDEN_ACCESS);
const CONVERGENT: Traits = traits(&[NoCallback, NoFree, NoSync, NoUnwind, WillReturn, Convergent], NOTHING);
const CODEVIEW: Traits = traits(&[NoCallback, NoFree, NoSync, NoUnwind, WillReturn, NoDuplicate], HIDDEN_ACCESS);
const COPY: Traits = traits(&[NoCallback, NoFree, NoUnwind, WillReturn], ARGUMENT_ACCESS);
const FILL: Traits = traits(COPY.flags, ARGUMENT_WRITES);
const ATOMIC_COPY: Traits = traits(&[NoSync, NoUnwind, WillReturn], ARGUMENT_ACCESS);
const ATOMIC_FILL: Traits = traits(ATOMIC_COPY.flags, ARGUMENT_WRITES);
const TRAP: Traits = traits(&[Cold, NoReturn, NoUnwind], HIDDEN_WRITES);
const SEH: Traits = traits(&[NoUnwind, WillReturn], WRITES.memory);
const STACKMAP: Traits = traits(&[NoCallback, NoFree, NoSync, WillReturn], ANYTHING);
const WRITE_REGISTER: Traits = traits(&[NoCallback, NoUnwind], ANYTHING);
const NO_MERGE: Traits = traits(&[NoMerge, NoUnwind], ANYTHING);
const NO_UNWIND: Traits = traits(&[NoUnwind], ANYTHING);
const BARE_NO_MEMORY: Traits = traits(&[NoUnwind], NOTHING);
const BARE_ARGUMENTS: Traits = traits(&[NoUnwind], ARGUMENT_ACCESS);
const BARE_READS_ARGUMENTS: Traits = traits(&[NoUnwind], ARGUMENT_READS);
const UNKNOWN: Traits = traits(&[], ANYTHING);

macro_rules! intrinsics {
    ($($traits:ident $signature:literal: $($variant:ident = $name:literal),*;)*) => {
        keywords! {
            /// A target-independent intrinsic, by its name without `llvm.` and type suffixes.
            Intrinsic { $($($variant = $name,)*)* }
        }

        impl Intrinsic {
            pub(super) fn traits(self) -> Traits {
                match self {
                    $($(Intrinsic::$variant)|* => $traits,)*
                }
            }

            pub(super) fn signature(self) -> &'static str {
                match self {
                    $($(Intrinsic::$variant)|* => $signature,)*
                }
            }
        }
    };
}

intrinsics! {
    EXACT "Int(T0)": BitReverse = "bitreverse", Bswap = "bswap", Ctpop = "ctpop";
    PURE "Int(T0, i1 immarg)": Abs = "abs", Ctlz = "ctlz", Cttz = "cttz";
    EXACT "Int(T0, T0)": SMax = "smax", SMin = "smin", UMax = "umax", UMin = "umin", SAddSat = "sadd.sat",
        UAddSat = "uadd.sat", SSubSat = "ssub.sat", USubSat = "usub.sat", Clmul = "clmul";
    PURE "Int(T0, T0)": SShlSat = "sshl.sat", UShlSat = "ushl.sat";
    EXACT "Int ordering(Int, T1)": SCmp = "scmp", UCmp = "ucmp";
    EXACT "Int(T0, T0, T0)": Fshl = "fshl", Fshr = "fshr";
    EXACT "{Int+Mask0}(T0, T0)": SAddWithOverflow = "sadd.with.overflow", UAddWithOverflow = "uadd.with.overflow",
        SSubWithOverflow = "ssub.with.overflow", USubWithOverflow = "usub.with.overflow",
        SMulWithOverflow = "smul.with.overflow", UMulWithOverflow = "umul.with.overflow";
    PURE "Int(T0, T0, i32 immarg)": SMulFix = "smul.fix", UMulFix = "umul.fix", SMulFixSat = "smul.fix.sat",
        UMulFixSat = "umul.fix.sat";
    NO_MEMORY "Int(T0, T0, i32 immarg)": SDivFix = "sdiv.fix", UDivFix = "udiv.fix", SDivFixSat = "sdiv.fix.sat",
        UDivFixSat = "udiv.fix.sat";
    EXACT "Float(T0)": Sqrt = "sqrt", Sin = "sin", Cos = "cos", Exp = "exp", Exp2 = "exp2", Exp10 = "exp10",
        Log = "log", Log2 = "log2", Log10 = "log10", Fabs = "fabs", Floor = "floor", Ceil = "ceil", Trunc = "trunc",
        Rint = "rint", NearbyInt = "nearbyint", Round = "round", RoundEven = "roundeven", Canonicalize = "canonicalize",
        ArithmeticFence = "arithmetic.fence";
    PURE "Float(T0)": Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan", Sinh = "sinh", Cosh = "cosh",
        Tanh = "tanh";
    EXACT "Float(T0, T0)": Pow = "pow", CopySign = "copysign", MinNum = "minnum", MaxNum = "maxnum",
        Minimum = "minimum", Maximum = "maximum", MinimumNum = "minimumnum", MaximumNum = "maximumnum";
    PURE "Float(T0, T0)": Atan2 = "atan2";
    EXACT "Float(T0, T0, T0)": Fma = "fma", FMulAdd = "fmuladd";
    EXACT "Float(T0, Int)": Powi = "powi", Ldexp = "ldexp";
    EXACT "{Float+Int}(T0)": Frexp = "frexp";
    PURE "{Float+T0}(T0)": Modf = "modf", Sincos = "sincos", Sincospi = "sincospi";
    EXACT "Int(Float)": Lround = "lround", Llround = "llround", Lrint = "lrint", Llrint = "llrint",
        FpToSiSat = "fptosi.sat", FpToUiSat = "fptoui.sat";
    EXACT "Mask0(Float, i32 immarg)": IsFpClass = "is.fpclass";
    EXACT "Float(Float, metadata)": FptruncRound = "fptrunc.round";
    NO_MEMORY "Float(i16)": ConvertFromFp16 = "convert.from.fp16";
    NO_MEMORY "i16(Float)": ConvertToFp16 = "convert.to.fp16";
    HIDDEN_STATE "i32()": GetRounding = "get.rounding";
    HIDDEN_STATE "void(i32)": SetRounding = "set.rounding";
    HIDDEN_STATE "Int()": GetFpenv = "get.fpenv", GetFpmode = "get.fpmode";
    HIDDEN_STATE "void(Int)": SetFpenv = "set.fpenv", SetFpmode = "set.fpmode";
    HIDDEN_STATE "void()": ResetFpenv = "reset.fpenv", ResetFpmode = "reset.fpmode";
    COPY "void(Ptr noalias writeonly nocapture, Ptr noalias readonly nocapture, Int, i1 immarg)": Memcpy = "memcpy",
        MemcpyInline = "memcpy.inline";
    COPY "void(Ptr writeonly nocapture, Ptr readonly nocapture, Int, i1 immarg)": Memmove = "memmove";
    FILL "void(Ptr writeonly nocapture, i8, Int, i1 immarg)": Memset = "memset", MemsetInline = "memset.inline";
    FILL "void(Ptr writeonly nocapture, Any, Int, i1 immarg)": MemsetPattern = "experimental.memset.pattern";
    ATOMIC_COPY "void(Ptr writeonly nocapture, Ptr readonly nocapture, Int, i32 immarg)":
        MemcpyElementUnorderedAtomic = "memcpy.element.unordered.atomic",
        MemmoveElementUnorderedAtomic = "memmove.element.unordered.atomic";
    ATOMIC_FILL "void(Ptr writeonly nocapture, i8, Int, i32 immarg)":
        MemsetElementUnorderedAtomic = "memset.element.unordered.atomic";
    ARGUMENTS "void(Ptr nocapture)": LifetimeStart = "lifetime.start", LifetimeEnd = "lifetime.end";
    ARGUMENTS "ptr(i64 immarg, Ptr nocapture)": InvariantStart = "invariant.start";
    ARGUMENTS "void(ptr, i64 immarg, Ptr nocapture)": InvariantEnd = "invariant.end";
    HIDDEN_SPECULATABLE "Ptr(T0)": LaunderInvariantGroup = "launder.invariant.group";
    PURE "Ptr(T0)": StripInvariantGroup = "strip.invariant.group";
    PREFETCH "void(Ptr readonly nocapture, i32 immarg, i32 immarg, i32 immarg)": Prefetch = "prefetch";
    EXACT "Any(T0, Int)": PtrMask = "ptrmask";
    PURE "Ptr nonnull(T0 nonnull)": ThreadLocalAddress = "threadlocal.address";
    PURE "Int(Ptr, i1 immarg, i1 immarg, i1 immarg)": ObjectSize = "objectsize";
    READS_ARGUMENTS "ptr(ptr, Int)": LoadRelative = "load.relative";
    ORDINARY "void(Ptr)": VaStart = "va_start", VaEnd = "va_end";
    ORDINARY "void(Ptr, T0)": VaCopy = "va_copy";
    ORDINARY "Ptr()": StackSave = "stacksave";
    ORDINARY "void(Ptr)": StackRestore = "stackrestore";
    ORDINARY "void(ptr, ptr)": StackProtector = "stackprotector";
    ORDINARY "ptr()": StackGuard = "stackguard";
    ORDINARY "Int()": GetDynamicAreaOffset = "get.dynamic.area.offset";
    NO_MEMORY "ptr(i32 immarg)": ReturnAddress = "returnaddress";
    NO_MEMORY "Ptr(i32 immarg)": FrameAddress = "frameaddress";
    NO_MEMORY "Ptr()": AddressOfReturnAddress = "addressofreturnaddress", Sponentry = "sponentry",
        ThreadPointer = "thread.pointer";
    NO_MEMORY "ptr()": LocalAddress = "localaddress";
    ORDINARY "void(...)": LocalEscape = "localescape";
    NO_MEMORY "ptr(ptr, ptr, i32 immarg)": LocalRecover = "localrecover";
    READS "Int(metadata)": ReadRegister = "read_register";
    NO_UNWIND "Int(metadata)": ReadVolatileRegister = "read_volatile_register";
    WRITE_REGISTER "void(metadata, Int)": WriteRegister = "write_register";
    ORDINARY "i64()": ReadCycleCounter = "readcyclecounter", Readsteadycounter = "readsteadycounter";
    ORDINARY "void(i32)": Pcmarker = "pcmarker";
    UNKNOWN "void(ptr, ptr)": ClearCache = "clear_cache";
    ARGUMENTS "void(ptr writeonly nocapture, ptr readnone, ptr readnone)": InitTrampoline = "init.trampoline";
    READS_ARGUMENTS "ptr(ptr)": AdjustTrampoline = "adjust.trampoline";
    TRAP "void()": Trap = "trap";
    TRAP "void(i8 immarg)": UbsanTrap = "ubsantrap";
    NO_UNWIND "void()": DebugTrap = "debugtrap";
    ASSUME "void(i1 noundef)": Assume = "assume";
    NO_MEMORY "Int(T0, T0)": Expect = "expect";
    NO_MEMORY "Int(T0, T0, double immarg)": ExpectWithProbability = "expect.with.probability";
    CONVERGENT "i1(Any)": IsConstant = "is.constant";
    NO_MEMORY "Any(T0 returned)": SsaCopy = "ssa.copy";
    NO_MEMORY "void()": DoNothing = "donothing";
    HIDDEN_STATE "void()": SideEffect = "sideeffect";
    HIDDEN_STATE "void(...)": FakeUse = "fake.use";
    HIDDEN_STATE "void(i64, i64, i32, i64)": Pseudoprobe = "pseudoprobe";
    HIDDEN_STATE "void(metadata)": NoAliasScopeDecl = "experimental.noalias.scope.decl";
    HIDDEN_SPECULATABLE "i1 noundef()": WidenableCondition = "experimental.widenable.condition";
    HIDDEN_STATE "i1 noundef(i8 immarg)": AllowUbsanCheck = "allow.ubsan.check";
    HIDDEN_STATE "i1 noundef(metadata)": AllowRuntimeCheck = "allow.runtime.check";
    HIDDEN_STATE "void(Ptr, Ptr, T1, i32, T1)": VarAnnotation = "var.annotation";
    HIDDEN_STATE "Ptr(T0, Ptr, T1, i32, T1)": PtrAnnotation = "ptr.annotation";
    HIDDEN_STATE "Int(T0, Ptr, T1, i32)": Annotation = "annotation";
    CODEVIEW "void(metadata)": CodeviewAnnotation = "codeview.annotation";
    PURE "i1(ptr, metadata)": TypeTest = "type.test", PublicTypeTest = "public.type.test";
    NO_MEMORY "{ptr+i1}(ptr, i32, metadata)": TypeCheckedLoad = "type.checked.load",
        TypeCheckedLoadRelative = "type.checked.load.relative";
    NO_MEMORY "Ptr(Ptr, i32 immarg, i32 immarg)": PreserveArrayAccessIndex = "preserve.array.access.index",
        PreserveStructAccessIndex = "preserve.struct.access.index";
    NO_MEMORY "Ptr(Ptr, i32 immarg)": PreserveUnionAccessIndex = "preserve.union.access.index";
    PURE "void(metadata, metadata, metadata)": DbgDeclare = "dbg.declare", DbgValue = "dbg.value";
    PURE "void(metadata, metadata, metadata, metadata, metadata, metadata)": DbgAssign = "dbg.assign";
    PURE "void(metadata)": DbgLabel = "dbg.label";
    BARE_NO_MEMORY "i32(Ptr)": EhTypeidFor = "eh.typeid.for";
    BARE_NO_MEMORY "Ptr(token)": EhExceptionpointer = "eh.exceptionpointer";
    BARE_NO_MEMORY "i32(token)": EhExceptioncode = "eh.exceptioncode";
    NO_UNWIND "void()": EhUnwindInit = "eh.unwind.init";
    NO_UNWIND "ptr(i32)": EhDwarfCfa = "eh.dwarf.cfa";
    NO_UNWIND "i32(ptr)": EhSjljSetjmp = "eh.sjlj.setjmp";
    BARE_NO_MEMORY "void()": SehScopeBegin = "seh.scope.begin", SehScopeEnd = "seh.scope.end";
    SEH "void()": SehTryBegin = "seh.try.begin", SehTryEnd = "seh.try.end";
    NO_UNWIND "void(ptr, ptr)": GcRoot = "gcroot";
    BARE_READS_ARGUMENTS "ptr(ptr, ptr)": GcRead = "gcread";
    BARE_ARGUMENTS "void(ptr, ptr nocapture, ptr nocapture)": GcWrite = "gcwrite";
    UNKNOWN "token(i64 immarg, i32 immarg, Ptr, i32 immarg, i32 immarg, ...)":
        GcStatepoint = "experimental.gc.statepoint";
    NO_MEMORY "Any(token)": GcResult = "experimental.gc.result";
    NO_MEMORY "Any(token, i32 immarg, i32 immarg)": GcRelocate = "experimental.gc.relocate";
    UNKNOWN "Any(...)": Deoptimize = "experimental.deoptimize";
    UNKNOWN "void(i1, ...)": Guard = "experimental.guard";
    STACKMAP "void(i64 immarg, i32 immarg, ...)": Stackmap = "experimental.stackmap";
    UNKNOWN "void(i64 immarg, i32 immarg, ptr, i32 immarg, ...)": PatchpointVoid = "experimental.patchpoint.void";
    UNKNOWN "Any(i64 immarg, i32 immarg, ptr, i32 immarg, ...)": Patchpoint = "experimental.patchpoint";
    CONVERGENT "token()": ConvergenceEntry = "experimental.convergence.entry",
        ConvergenceAnchor = "experimental.convergence.anchor", ConvergenceLoop = "experimental.convergence.loop";
    ORDINARY "token(i32)": CallPreallocatedSetup = "call.preallocated.setup";
    ORDINARY "ptr(token, i32)": CallPreallocatedArg = "call.preallocated.arg";
    ORDINARY "void(token)": CallPreallocatedTeardown = "call.preallocated.teardown";
    READS_ARGUMENTS "token(i32, ptr readnone, ptr readonly nocapture, ptr)": CoroId = "coro.id";
    NO_UNWIND "i1(token)": CoroAlloc = "coro.alloc";
    NO_UNWIND "ptr(token, ptr writeonly)": CoroBegin = "coro.begin";
    NO_UNWIND "void(ptr, i1, token)": CoroEnd = "coro.end";
    BARE_NO_MEMORY "ptr()": CoroFrame = "coro.frame", CoroNoop = "coro.noop";
    BARE_NO_MEMORY "Int()": CoroSize = "coro.size", CoroAlign = "coro.align";
    BARE_READS_ARGUMENTS "ptr(token, ptr readonly nocapture)": CoroFree = "coro.free";
    NO_MERGE "token(ptr)": CoroSave = "coro.save";
    NO_UNWIND "i8(token, i1)": CoroSuspend = "coro.suspend";
    UNKNOWN "void(ptr)": CoroResume = "coro.resume", CoroDestroy = "coro.destroy";
    NO_UNWIND "ptr(ptr returned)": ObjcAutorelease = "objc.autorelease",
        ObjcAutoreleaseReturnValue = "objc.autoreleaseReturnValue", ObjcRetainAutorelease = "objc.retainAutorelease";
    NO_UNWIND "ptr(ptr)": ObjcRetain = "objc.retain",
        ObjcRetainAutoreleasedReturnValue = "objc.retainAutoreleasedReturnValue",
        ObjcUnsafeClaimAutoreleasedReturnValue = "objc.unsafeClaimAutoreleasedReturnValue";
    NO_UNWIND "void(ptr)": ObjcRelease = "objc.release";
    NO_UNWIND "void(ptr, ptr)": ObjcStoreStrong = "objc.storeStrong";
    PURE "Int()": VScale = "vscale";
    PURE "Vector()": Stepvector = "stepvector";
    PURE "Vector(Int, T1)": GetActiveLaneMask = "get.active.lane.mask";
    PURE "Lane0(Vector)": ReduceAdd = "vector.reduce.add", ReduceMul = "vector.reduce.mul",
        ReduceAnd = "vector.reduce.and", ReduceOr = "vector.reduce.or", ReduceXor = "vector.reduce.xor",
        ReduceSMax = "vector.reduce.smax", ReduceSMin = "vector.reduce.smin", ReduceUMax = "vector.reduce.umax",
        ReduceUMin = "vector.reduce.umin", ReduceFMax = "vector.reduce.fmax", ReduceFMin = "vector.reduce.fmin",
        ReduceFMaximum = "vector.reduce.fmaximum", ReduceFMinimum = "vector.reduce.fminimum";
    PURE "Lane0(Lane0, Vector)": ReduceFAdd = "vector.reduce.fadd", ReduceFMul = "vector.reduce.fmul";
    PURE "Vector(T0)": VectorReverse = "vector.reverse";
    PURE "Vector(Vector, i64 immarg)": VectorExtract = "vector.extract";
    PURE "Vector(T0, Vector, i64 immarg)": VectorInsert = "vector.insert";
    PURE "Vector(Half0, Half0)": VectorInterleave2 = "vector.interleave2";
    PURE "{Half0+Half0}(Vector)": VectorDeinterleave2 = "vector.deinterleave2";
    PURE "Vector(T0, T0, i32)": VectorSpliceLeft = "vector.splice.left", VectorSpliceRight = "vector.splice.right";
    NO_MEMORY "Vector(T0, Mask0, T0)": VectorCompress = "experimental.vector.compress";
    PURE "Int(Vector, i1 immarg)": CttzElts = "experimental.cttz.elts";
    NO_MEMORY "i32(Int, i32 immarg, i1 immarg)": GetVectorLength = "experimental.get.vector.length";
    READS_ARGUMENTS "Vector(Ptr nocapture, Mask0, T0)": MaskedLoad = "masked.load";
    WRITES_ARGUMENTS "void(Vector, Ptr nocapture, Mask0)": MaskedStore = "masked.store";
    READS "Vector(Vector, Mask0, T0)": MaskedGather = "masked.gather";
    WRITES "void(Vector, Vector, Mask0)": MaskedScatter = "masked.scatter";
    READS "Vector(ptr nocapture, Mask0, T0)": MaskedExpandload = "masked.expandload";
    WRITES_ARGUMENTS "void(Vector, ptr nocapture, Mask0)": MaskedCompressstore = "masked.compressstore";
    PURE "Vector(T0, i32 immarg, i32 immarg)": MatrixTranspose = "matrix.transpose";
    PURE "Vector(Vector, Vector, i32 immarg, i32 immarg, i32 immarg)": MatrixMultiply = "matrix.multiply";
    READS_ARGUMENTS "Vector(ptr nocapture, Int, i1 immarg, i32 immarg, i32 immarg)":
        MatrixColumnMajorLoad = "matrix.column.major.load";
    WRITES_ARGUMENTS "void(Vector, ptr writeonly nocapture, Int, i1 immarg, i32 immarg, i32 immarg)":
        MatrixColumnMajorStore = "matrix.column.major.store";
    STRICT "Float(T0, metadata, metadata)": ConstrainedSqrt = "experimental.constrained.sqrt",
        ConstrainedSin = "experimental.constrained.sin", ConstrainedCos = "experimental.constrained.cos",
        ConstrainedTan = "experimental.constrained.tan", ConstrainedAsin = "experimental.constrained.asin",
        ConstrainedAcos = "experimental.constrained.acos", ConstrainedAtan = "experimental.constrained.atan",
        ConstrainedSinh = "experimental.constrained.sinh", ConstrainedCosh = "experimental.constrained.cosh",
        ConstrainedTanh = "experimental.constrained.tanh", ConstrainedExp = "experimental.constrained.exp",
        ConstrainedExp2 = "experimental.constrained.exp2", ConstrainedLog = "experimental.constrained.log",
        ConstrainedLog2 = "experimental.constrained.log2", ConstrainedLog10 = "experimental.constrained.log10",
        ConstrainedRint = "experimental.constrained.rint", ConstrainedNearbyInt = "experimental.constrained.nearbyint";
    STRICT "Float(T0, T0, metadata, metadata)": ConstrainedFAdd = "experimental.constrained.fadd",
        ConstrainedFSub = "experimental.constrained.fsub", ConstrainedFMul = "experimental.constrained.fmul",
        ConstrainedFDiv = "experimental.constrained.fdiv", ConstrainedFRem = "experimental.constrained.frem",
        ConstrainedPow = "experimental.constrained.pow", ConstrainedAtan2 = "experimental.constrained.atan2";
    STRICT "Float(T0, T0, T0, metadata, metadata)": ConstrainedFma = "experimental.constrained.fma",
        ConstrainedFMulAdd = "experimental.constrained.fmuladd";
    STRICT "Float(T0, metadata)": ConstrainedCeil = "experimental.constrained.ceil",
        ConstrainedFloor = "experimental.constrained.floor", ConstrainedRound = "experimental.constrained.round",
        ConstrainedRoundEven = "experimental.constrained.roundeven",
        ConstrainedTrunc = "experimental.constrained.trunc";
    STRICT "Float(T0, T0, metadata)": ConstrainedMaxNum = "experimental.constrained.maxnum",
        ConstrainedMinNum = "experimental.constrained.minnum", ConstrainedMaximum = "experimental.constrained.maximum",
        ConstrainedMinimum = "experimental.constrained.minimum";
    STRICT "Int(Float, metadata)": ConstrainedFpToSi = "experimental.constrained.fptosi",
        ConstrainedFpToUi = "experimental.constrained.fptoui", ConstrainedLround = "experimental.constrained.lround",
        ConstrainedLlround = "experimental.constrained.llround";
    STRICT "Int(Float, metadata, metadata)": ConstrainedLrint = "experimental.constrained.lrint",
        ConstrainedLlrint = "experimental.constrained.llrint";
    STRICT "Float(Int, metadata, metadata)": ConstrainedSitofp = "experimental.constrained.sitofp",
        ConstrainedUitofp = "experimental.constrained.uitofp";
    STRICT "Float(Float, metadata, metadata)": ConstrainedFptrunc = "experimental.constrained.fptrunc";
    STRICT "Float(Float, metadata)": ConstrainedFpext = "experimental.constrained.fpext";
    STRICT "Float(T0, i32, metadata, metadata)": ConstrainedPowi = "experimental.constrained.powi";
    STRICT "Float(T0, Int, metadata, metadata)": ConstrainedLdexp = "experimental.constrained.ldexp";
    STRICT "Mask0(Float, T0, metadata, metadata)": ConstrainedFcmp = "experimental.constrained.fcmp",
        ConstrainedFcmps = "experimental.constrained.fcmps";
    PURE "Vector(T0, T0, Mask0, i32)": VpAdd = "vp.add", VpSub = "vp.sub", VpMul = "vp.mul", VpAnd = "vp.and",
        VpOr = "vp.or", VpXor = "vp.xor", VpShl = "vp.shl", VpLshr = "vp.lshr", VpAshr = "vp.ashr", VpSMin = "vp.smin",
        VpSMax = "vp.smax", VpUMin = "vp.umin", VpUMax = "vp.umax", VpFAdd = "vp.fadd", VpFSub = "vp.fsub",
        VpFMul = "vp.fmul", VpFDiv = "vp.fdiv", VpFRem = "vp.frem", VpCopySign = "vp.copysign", VpMinNum = "vp.minnum",
        VpMaxNum = "vp.maxnum", VpMinimum = "vp.minimum", VpMaximum = "vp.maximum";
    NO_MEMORY "Vector(T0, T0, Mask0, i32)": VpSDiv = "vp.sdiv", VpUDiv = "vp.udiv", VpSrem = "vp.srem",
        VpUrem = "vp.urem";
    PURE "Vector(T0, Mask0, i32)": VpFneg = "vp.fneg", VpFabs = "vp.fabs", VpSqrt = "vp.sqrt", VpCeil = "vp.ceil",
        VpFloor = "vp.floor", VpRound = "vp.round", VpCtpop = "vp.ctpop", VpBswap = "vp.bswap",
        VpBitReverse = "vp.bitreverse";
    PURE "Vector(T0, T0, T0, Mask0, i32)": VpFma = "vp.fma", VpFMulAdd = "vp.fmuladd", VpFshl = "vp.fshl",
        VpFshr = "vp.fshr";
    PURE "Vector(Vector, Mask0, i32)": VpTrunc = "vp.trunc", VpZext = "vp.zext", VpSext = "vp.sext",
        VpFptrunc = "vp.fptrunc", VpFpext = "vp.fpext", VpFpToUi = "vp.fptoui", VpFpToSi = "vp.fptosi",
        VpUitofp = "vp.uitofp", VpSitofp = "vp.sitofp", VpPtrtoint = "vp.ptrtoint", VpInttoptr = "vp.inttoptr";
    PURE "Mask0(Vector, T0, metadata, Mask0, i32)": VpIcmp = "vp.icmp", VpFcmp = "vp.fcmp";
    PURE "Mask0(Vector, i32 immarg, Mask0, i32)": VpIsFpClass = "vp.is.fpclass";
    PURE "Vector(Mask0, T0, T0, i32)": VpSelect = "vp.select", VpMerge = "vp.merge";
    PURE "Lane0(Lane0, Vector, Mask0, i32)": VpReduceAdd = "vp.reduce.add", VpReduceMul = "vp.reduce.mul",
        VpReduceAnd = "vp.reduce.and", VpReduceOr = "vp.reduce.or", VpReduceXor = "vp.reduce.xor",
        VpReduceSMax = "vp.reduce.smax", VpReduceSMin = "vp.reduce.smin", VpReduceUMax = "vp.reduce.umax",
        VpReduceUMin = "vp.reduce.umin", VpReduceFAdd = "vp.reduce.fadd", VpReduceFMul = "vp.reduce.fmul",
        VpReduceFMax = "vp.reduce.fmax", VpReduceFMin = "vp.reduce.fmin", VpReduceFMaximum = "vp.reduce.fmaximum",
        VpReduceFMinimum = "vp.reduce.fminimum";
    READS_ARGUMENTS "Vector(Ptr nocapture, Mask0, i32)": VpLoad = "vp.load";
    WRITES_ARGUMENTS "void(Vector, Ptr nocapture, Mask0, i32)": VpStore = "vp.store";
    READS "Vector(Vector, Mask0, i32)": VpGather = "vp.gather";
    ORDINARY "void(Vector, Vector, Mask0, i32)": VpScatter = "vp.scatter";
    READS_ARGUMENTS "Vector(Ptr nocapture, Int, Mask0, i32)": VpStridedLoad = "experimental.vp.strided.load";
    WRITES_ARGUMENTS "void(Vector, Ptr nocapture, Int, Mask0, i32)": VpStridedStore = "experimental.vp.strided.store";
    PURE "Vector(T0, Mask0, i32)": VpReverse = "experimental.vp.reverse";
    PURE "Vector(T0, T0, i32 immarg, Mask0, i32, i32)": VpSplice = "experimental.vp.splice";
}
