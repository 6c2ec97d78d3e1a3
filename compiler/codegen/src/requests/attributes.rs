//! The attributes of functions, calls and parameters.

use flint_ir::{self as ir, AttrKind, AttrSet, Attribute};

use super::Names;
use crate::error::{Error, Result, unsupported};
use crate::target::Target;

const PAGE_BYTES: u64 = 4096;
/// The smallest character array that plain `ssp` protects, unless the function says otherwise.
const PROTECTED_BUFFER_BYTES: u64 = 8;

#[rustfmt::skip]
pub(super) const HARMLESS: Names = Names(&[
    "alloc-family", "alloc-variant-zeroed", "approx-func-fp-math", "correctly-rounded-divide-sqrt-fp-math",
    "denormal-fp-math", "denormal-fp-math-f32", "dontcall-warn", "fp-contract-model", "function-inline-*",
    "gc-leaf-function", "indirect-tls-seg-refs", "inline-remark", "less-precise-fpmad", "min-legal-vector-width",
    "modular-format", "no-builtin-*", "no-builtins", "no-infs-fp-math", "no-inline-line-tables", "no-nans-fp-math",
    "no-realign-stack", "no-signed-zeros-fp-math", "no-stack-arg-probe", "no-trapping-math", "nooutline",
    "prefer-vector-width", "profile-sample-accurate", "reciprocal-estimates", "sample-profile-suffix-elision-policy",
    "sign-return-address-key", "thunk", "tune-cpu", "uniform-work-group-size", "unsafe-fp-math", "use-sample-profile",
    "vector-function-abi-variant", "warn-stack-size",
]);

/// Instrumentation and hardening that this compiler lacks, each with the value that turns it off.
pub(super) const MUST_BE_OFF: [(&str, &str); 7] = [
    ("branch-target-enforcement", "false"),
    ("fentry-call", "false"),
    ("function-instrument", "xray-never"),
    ("patchable-function-entry", "0"),
    ("patchable-function-prefix", "0"),
    ("sign-return-address", "none"),
    ("zero-call-used-regs", "skip"),
];

/// These shape only the body of a function, so its callers need not know them.
#[rustfmt::skip]
const OF_THE_BODY: Names = Names(&[
    "disable-tail-calls", "frame-pointer", "implicit-section-name", "instrument-function-*", "interrupt",
    "no-jump-tables", "no_caller_saved_registers", "patchable-function", "probe-stack", "split-stack",
    "stack-probe-size", "stack-protector-buffer-size", "stackrealign", "target-cpu", "target-features",
    "use-soft-float", "xray-*",
]);

/// Which functions keep a frame pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FramePointer {
    /// Only those that cannot do without.
    None,
    /// Those that make calls. If `reserved`, the others leave the register alone.
    NonLeaf {
        reserved: bool,
    },
    All,
}

/// What the attributes of a defined function ask for.
#[derive(Clone, Debug)]
pub struct Requests {
    /// The module's target, with the function's own processor and features.
    pub target: Target,
    pub frame_pointer: FramePointer,
    /// The caller's stack may be misaligned, and the frame must have at least this alignment.
    pub realign: Option<u64>,
    /// The stack grows by steps of `probe_step`, each of which is touched.
    pub probes: bool,
    pub probe_step: u64,
    /// The function that does the touching, if it is not done inline.
    pub probe_function: Option<String>,
    pub protected_buffer: u64,
    /// Float registers are for the program's own floats, and not for moving memory.
    pub no_implicit_float: bool,
    /// The program may look at the exceptions that its float arithmetic raises.
    pub is_strict: bool,
    pub no_jump_tables: bool,
    pub no_tail_calls: bool,
}

/// Whether a keyword attribute asks for nothing that this compiler lacks. Those that shape the code are read where it
/// is made.
#[rustfmt::skip]
fn is_supported(kind: AttrKind) -> bool {
    use AttrKind::*;
    match kind {
        // Honoured.
        AlignStack | ByVal | ElementType | InReg | Naked | Nest | NoImplicitFloat | NoRedZone | NoUnwind | NonLazyBind
        | ReturnsTwice | SignExt | Ssp | SspReq | SspStrong | StructRet | UwTable | ZeroExt => true,
        // Facts about values and effects.
        Align | AllocAlign | AllocKind | AllocPtr | AllocSize | ByRef | Captures | Convergent | DeadOnReturn
        | DeadOnUnwind | Dereferenceable | DereferenceableOrNull | ImmArg | Initializes | Memory | MustProgress
        | NoAlias | NoCallback | NoCreateUndefOrPoison | NoDivergenceSource | NoExt | NoFpClass | NoFree | NoRecurse
        | NoReturn | NoSync | NoUndef | NonNull | NullPointerIsValid | Range | ReadNone | ReadOnly | Returned
        | Speculatable | StrictFp | VScaleRange | WillReturn | Writable | WriteOnly => true,
        // Hints.
        AlwaysInline | Builtin | Cold | Hot | InlineHint | JumpTable | MinSize | NoBuiltin | NoCfCheck
        | NoDuplicate | NoInline | NoMerge | OptDebug | OptForFuzzing | OptNone | OptSize => true,
        // Meant for passes that run before code generation.
        CoroElideSafe | CoroOnlyDestroyWhenComplete | DisableSanitizerInstrumentation | NoProfile | NoSanitizeBounds
        | NoSanitizeCoverage | PresplitCoroutine | SanitizeAddress | SanitizeAllocToken | SanitizeHwAddress
        | SanitizeMemory | SanitizeNumericalStability | SanitizeRealtime | SanitizeRealtimeBlocking | SanitizeThread
        | SanitizeType | SkipProfile => true,
        FnRetThunkExtern | HybridPatchable | InAlloca | Preallocated | SafeStack | SanitizeMemTag | ShadowCallStack
        | SpeculativeLoadHardening | SwiftAsync | SwiftError | SwiftSelf => false,
    }
}

fn refuse<T>(name: &str, value: &str) -> Result<T> {
    if value.is_empty() {
        return unsupported(format_args!("the function attribute \"{name}\""));
    }
    unsupported(format_args!("the function attribute \"{name}\"=\"{value}\""))
}

impl Requests {
    /// Reads the attributes of a definition.
    pub fn new(ctx: &ir::Context, attrs: AttrSet, target: &Target) -> Result<Requests> {
        let mut requests = Requests {
            target: target.clone(),
            frame_pointer: if target.facts.calls.chains_frames {
                FramePointer::NonLeaf { reserved: true }
            } else {
                FramePointer::None
            },
            realign: ctx.attr_int(attrs, AttrKind::AlignStack),
            probes: false,
            probe_step: PAGE_BYTES,
            probe_function: None,
            protected_buffer: PROTECTED_BUFFER_BYTES,
            no_implicit_float: ctx.has_attr(attrs, AttrKind::NoImplicitFloat),
            is_strict: ctx.has_attr(attrs, AttrKind::StrictFp),
            no_jump_tables: false,
            no_tail_calls: false,
        };
        // Strings are sorted, so the processor comes before the features that amend it.
        for attribute in ctx.attrs(attrs) {
            if let Attribute::String(name, value) = *attribute {
                requests.apply(&String::from_utf8_lossy(ctx.text(name)), &String::from_utf8_lossy(ctx.text(value)))?;
            } else if let Some(kind) = attribute.kind().filter(|&kind| !is_supported(kind)) {
                return unsupported(format_args!("the function attribute {}", kind.name()));
            }
        }
        // The assembler is told the architecture once, for the whole module.
        requests.target.features.revision = requests.target.features.revision.min(target.features.revision);
        requests.no_implicit_float |= !requests.target.features.without_float_registers.is_empty();
        if target.frame_pointer {
            requests.frame_pointer = FramePointer::All;
        }
        Ok(requests)
    }

    fn apply(&mut self, name: &str, value: &str) -> Result<()> {
        match (name, value) {
            ("frame-pointer", "none") | ("target-cpu", "") => {}
            ("frame-pointer", "all" | "reserved") => self.frame_pointer = FramePointer::All,
            ("frame-pointer", "non-leaf") => self.frame_pointer = FramePointer::NonLeaf { reserved: true },
            ("frame-pointer", "non-leaf-no-reserve") => self.frame_pointer = FramePointer::NonLeaf { reserved: false },
            ("stackrealign", _) => self.realign = self.realign.or(Some(1)),
            ("probe-stack", "inline-asm") => self.probes = true,
            ("probe-stack", _) if self.target.facts.calls.probe_size_register.is_some() && !value.is_empty() => {
                self.probes = true;
                self.probe_function = Some(value.to_owned());
            }
            ("stack-probe-size", _) if let Ok(bytes) = value.parse::<u32>() => {
                let align = self.target.stack_align();
                self.probe_step = (u64::from(bytes) / align * align).clamp(align, 1 << 30);
            }
            ("stack-protector-buffer-size", _) if let Ok(bytes) = value.parse() => self.protected_buffer = bytes,
            ("no-jump-tables", _) => self.no_jump_tables = value == "true",
            ("disable-tail-calls", _) => self.no_tail_calls = value == "true",
            ("target-cpu", _) => self.target.set_cpu(value)?,
            ("target-features", _) => {
                for entry in value.split(',').filter(|entry| !entry.is_empty()) {
                    self.target.set_feature(entry)?;
                }
            }
            ("use-soft-float", "true") => self.target.set_feature("+soft-float")?,
            ("use-soft-float", "false") => {}
            // These are honoured in choosing the section, and in the function's callers.
            ("implicit-section-name" | "dontcall-error", _) => {}
            _ if HARMLESS.contains(name) || MUST_BE_OFF.contains(&(name, value)) => {}
            _ => return refuse(name, value),
        }
        Ok(())
    }
}

/// Checks the attributes of a call, or of the function that it names.
pub fn check_call(ctx: &ir::Context, attrs: AttrSet) -> Result<()> {
    for attribute in ctx.attrs(attrs) {
        // No keyword of a function changes how it is called, but for `preallocated`, which comes with an operand bundle.
        let Attribute::String(name, value) = *attribute else { continue };
        let (name, value) = (String::from_utf8_lossy(ctx.text(name)), String::from_utf8_lossy(ctx.text(value)));
        if name == "dontcall-error" {
            return Err(Error::new(format!("call to a function marked \"dontcall-error\": {value}")));
        }
        if !(OF_THE_BODY.contains(&name) || HARMLESS.contains(&name) || MUST_BE_OFF.iter().any(|known| known.0 == name))
        {
            return refuse(&name, &value);
        }
    }
    Ok(())
}

/// Checks the attributes of a parameter, an argument or a result.
pub fn check_parameter(ctx: &ir::Context, attrs: AttrSet) -> Result<()> {
    for attribute in ctx.attrs(attrs) {
        if let Attribute::String(name, _) = *attribute {
            return unsupported(format_args!("the parameter attribute \"{}\"", ctx.text(name).escape_ascii()));
        }
        if let Some(kind) = attribute.kind().filter(|&kind| !is_supported(kind)) {
            return unsupported(format_args!("the attribute {}", kind.name()));
        }
    }
    Ok(())
}
