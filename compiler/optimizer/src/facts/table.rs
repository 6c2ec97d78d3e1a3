//! The one list of attributes, flags and kinds of metadata, each with its nature.

use crate::prelude::*;

/// What sort of claim a fact makes, which decides what a change to its instruction does to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Nature {
    /// Names the instruction, or allows a looser result. It is true anywhere.
    Label,
    /// Guides a choice at this place in the code. A wrong one costs only speed.
    Hint,
    /// Of a value. Its breach gives poison, so it is true wherever the instruction runs.
    Poison,
    /// Of a value or an access. Its breach is undefined behaviour, so it is true only where the instruction ran.
    Guarantee,
    /// Of what a callee does, wherever it is called.
    Behaviour,
    /// Alias scopes, which hold for one execution of their declaration. See [`super::scopes`].
    Scope,
    /// Part of what a call means or how it is made. Calls that differ in it are different calls.
    Interface,
    /// Ties other records to this one instruction.
    Identity,
    /// Metadata that is not on the list.
    Unlisted,
}

/// What happens to an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    /// A copy runs in its place on some paths.
    Clone,
    /// It stays where it is, and takes over the uses of an equal one.
    Absorb,
    /// It moves to stand for equal ones on several paths.
    Merge,
    /// It runs where it might not have.
    Speculate,
    /// The operand that the fact is about becomes another value.
    Substitute,
}

/// What becomes of a fact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Keep,
    Drop,
    /// It is weakened until it is true of both instructions.
    Meet,
}

impl Nature {
    pub(crate) fn fate(self, change: Change) -> Fate {
        use Fate::{Drop, Keep, Meet};
        let (clone, absorb, merge, speculate, substitute) = match self {
            Nature::Label => (Keep, Meet, Meet, Keep, Keep),
            Nature::Hint => (Keep, Keep, Meet, Drop, Keep),
            Nature::Poison => (Keep, Meet, Meet, Keep, Drop),
            Nature::Guarantee | Nature::Scope => (Keep, Keep, Meet, Drop, Drop),
            Nature::Behaviour => (Keep, Meet, Meet, Keep, Keep),
            Nature::Interface => (Keep, Keep, Keep, Keep, Keep),
            Nature::Identity => (Drop, Keep, Drop, Drop, Keep),
            Nature::Unlisted => (Drop, Drop, Drop, Drop, Drop),
        };
        match change {
            Change::Clone => clone,
            Change::Absorb => absorb,
            Change::Merge => merge,
            Change::Speculate => speculate,
            Change::Substitute => substitute,
        }
    }
}

/// The flags whose nature is [`Nature::Poison`]. The other fast-math flags are labels.
pub(crate) fn poison_flags() -> Flags {
    Flags::all() - (Flags::FAST - Flags::NNAN - Flags::NINF)
}

/// The nature of a kind of metadata on an instruction.
#[rustfmt::skip]
pub(crate) fn of_metadata(ctx: &Context, kind: MdKind) -> Nature {
    match ctx.md_kind_name(kind) {
        b"annotation" | b"fpmath" | b"nosanitize" | b"pcsections" | b"srcloc" | b"heapallocsite" | b"alloc_token"
        | b"coro.outside.frame" | b"llvm.preserve.access.index" | b"callee_type" => Nature::Label,
        b"dbg" | b"prof" | b"unpredictable" | b"nontemporal" | b"make.implicit" | b"irr_loop" => Nature::Hint,
        b"range" | b"nonnull" | b"align" => Nature::Poison,
        b"noundef" | b"dereferenceable" | b"dereferenceable_or_null" | b"nofree" | b"captures" | b"callees"
        | b"tbaa" | b"tbaa.struct" | b"invariant.load" | b"invariant.group" | b"noalias.addrspace" | b"mmra"
        | b"llvm.loop" | b"llvm.access.group" | b"llvm.mem.parallel_loop_access" => Nature::Guarantee,
        b"alias.scope" | b"noalias" => Nature::Scope,
        b"DIAssignID" | b"memprof" | b"callsite" => Nature::Identity,
        _ => Nature::Unlisted,
    }
}

/// What inlining does to an attribute of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Inlining {
    /// It is about its own function alone, or stays true of the caller.
    Own,
    /// It is about all code in the function, so the caller keeps it only if the callee has it.
    Both,
    /// The callee's code needs it, so the caller gains it.
    Either,
    /// It changes what code means or how it is checked, so functions that differ in it are not inlined.
    Same,
    /// The callee's code needs it, and is not inlined into a caller that lacks it.
    Needed,
    /// A level of stack protection. A protected caller takes the higher one.
    Protector,
}

/// The nature of an attribute at a call, and what inlining does to it on a function.
#[rustfmt::skip]
pub(crate) fn of_attribute(ctx: &Context, attribute: &Attribute) -> (Nature, Inlining) {
    use AttrKind::*;
    use Inlining::{Both, Either, Needed, Own, Protector, Same};
    use Nature::{Behaviour, Guarantee, Hint, Interface, Poison};
    let kind = match *attribute {
        Attribute::String(key, _) => return (Interface, of_string_attribute(ctx.text(key))),
        Attribute::Flag(kind) | Attribute::Type(kind, _) | Attribute::Int(kind, _) | Attribute::Ranges(kind, _) => kind,
    };
    match kind {
        Range | NonNull | Align | NoFpClass => (Poison, Own),
        NoUndef | Dereferenceable | DereferenceableOrNull | NoAlias | Writable | Initializes | DeadOnReturn
        | DeadOnUnwind => (Guarantee, Own),

        Captures | ReadNone | ReadOnly | WriteOnly | Returned | Memory | NoFree | NoSync | NoUnwind | NoReturn
        | NoRecurse | NoCallback | WillReturn | Speculatable | NoCreateUndefOrPoison | NoDivergenceSource
        | AllocKind | AllocSize | AllocAlign | AllocPtr => (Behaviour, Own),
        MustProgress => (Behaviour, Both),

        Cold | Hot | InlineHint | MinSize | OptSize | OptDebug | OptForFuzzing => (Hint, Own),

        ZeroExt | SignExt | NoExt | InReg | Nest | ByVal | ByRef | InAlloca | Preallocated | StructRet | ElementType
        | ImmArg | SwiftSelf | SwiftAsync | SwiftError | AlignStack
        | AlwaysInline | NoInline | OptNone | Naked | Builtin | NoBuiltin | Convergent | NoDuplicate | NoMerge
        | ReturnsTwice | PresplitCoroutine | CoroElideSafe | CoroOnlyDestroyWhenComplete
        | FnRetThunkExtern | HybridPatchable | JumpTable | NoCfCheck | NoRedZone | NonLazyBind | UwTable | VScaleRange
        | NoProfile | SkipProfile | DisableSanitizerInstrumentation | NoSanitizeBounds | NoSanitizeCoverage
        | SanitizeRealtime | SanitizeRealtimeBlocking => (Interface, Own),
        NoImplicitFloat | SpeculativeLoadHardening => (Interface, Either),
        NullPointerIsValid => (Interface, Needed),
        StrictFp | SafeStack | ShadowCallStack | SanitizeAddress | SanitizeHwAddress | SanitizeMemory | SanitizeThread
        | SanitizeMemTag | SanitizeType | SanitizeNumericalStability | SanitizeAllocToken => (Interface, Same),
        Ssp | SspStrong | SspReq => (Interface, Protector),
    }
}

/// A string attribute that is not listed is a request to a back end about its own function.
#[rustfmt::skip]
fn of_string_attribute(key: &[u8]) -> Inlining {
    match key {
        b"less-precise-fpmad" | b"no-infs-fp-math" | b"no-nans-fp-math" | b"no-signed-zeros-fp-math"
        | b"approx-func-fp-math" | b"unsafe-fp-math" | b"profile-sample-accurate" => Inlining::Both,
        b"probe-stack" | b"stack-probe-size" | b"no-jump-tables" => Inlining::Either,
        b"sign-return-address" | b"sign-return-address-key" | b"branch-protection-pauth-lr" | b"ptrauth-returns"
        | b"use-sample-profile" => Inlining::Same,
        _ if key.starts_with(b"no-builtin") => Inlining::Needed,
        // `"target-features"` and the denormal modes are compared by their values, in `super::inlining`.
        _ => Inlining::Own,
    }
}
