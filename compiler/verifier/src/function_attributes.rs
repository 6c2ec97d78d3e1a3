//! The attributes of a function or call as a whole.

use flint_ir::AttrKind::{self, *};
use flint_ir::{AttrList, AttrSet, MemoryLocation, ModRef, Type};

use crate::report::Subject;
use crate::{Checked, Verifier};

const INCOMPATIBLE: [(AttrKind, AttrKind); 7] = [
    (NoInline, AlwaysInline),
    (OptSize, OptNone),
    (MinSize, OptNone),
    (OptDebug, OptNone),
    (SanitizeRealtime, SanitizeRealtimeBlocking),
    (OptSize, OptDebug),
    (MinSize, OptDebug),
];

/// The string attributes that take one of a few values.
const CHOICES: [(&str, &[&str]); 6] = [
    ("frame-pointer", &["all", "non-leaf", "none", "reserved", "non-leaf-no-reserve"]),
    ("sign-return-address", &["none", "all", "non-leaf"]),
    ("sign-return-address-key", &["a_key", "b_key"]),
    ("branch-target-enforcement", &["", "true", "false"]),
    ("branch-protection-pauth-lr", &["", "true", "false"]),
    ("guarded-control-stack", &["", "true", "false"]),
];

const SWITCHES: &str = "less-precise-fpmad no-infs-fp-math no-inline-line-tables no-jump-tables no-nans-fp-math \
                        no-signed-zeros-fp-math profile-sample-accurate use-sample-profile";

impl Verifier<'_> {
    pub(crate) fn function_attributes(&mut self, ty: Type, list: AttrList, owner: Subject) -> Checked {
        let (ctx, data) = (self.ctx, self.ctx.attr_list_data(list));
        let (set, has) = (data.function, |kind| ctx.has_attr(data.function, kind));
        if let Some(misplaced) =
            ctx.attrs(set).iter().find(|attribute| attribute.kind().is_some_and(|kind| !kind.fits_function()))
        {
            let text = self.attribute_text(misplaced);
            check!(self, false, "Attribute '{text}' does not apply to functions!", owner);
        }
        check!(self, !has(OptNone) || has(NoInline), "Attribute 'optnone' requires 'noinline'!", owner);
        for (first, second) in INCOMPATIBLE {
            let (a, b) = (first.name(), second.name());
            check!(self, !(has(first) && has(second)), "Attributes '{a} and {b}' are incompatible!", owner);
        }
        let writes_arguments = ctx.attr_memory(set).at(MemoryLocation::Arguments).contains(ModRef::WRITE);
        let writable = data.params.iter().any(|&param| ctx.has_attr(param, Writable));
        check!(
            self,
            writes_arguments || !writable,
            "Attribute writable and memory without argmem: write are incompatible!",
            owner
        );
        self.allocation_attributes(set, ty, owner)?;
        if let Some(range) = ctx.attr_int(set, VScaleRange) {
            let (least, most) = (range >> 32, range & u64::from(u32::MAX));
            check!(self, least != 0, "'vscale_range' minimum must be greater than 0", owner);
            check!(self, least.is_power_of_two(), "'vscale_range' minimum must be power-of-two value", owner);
            check!(self, most == 0 || least <= most, "'vscale_range' minimum cannot be greater than maximum", owner);
            check!(
                self,
                most == 0 || most.is_power_of_two(),
                "'vscale_range' maximum must be power-of-two value",
                owner
            );
        }
        if let Some(names) = ctx.attr_string(set, "vector-function-abi-variant") {
            for name in String::from_utf8_lossy(names).split(',').filter(|name| !name.is_empty()) {
                let is_valid = crate::vector_variants::is_variant_name(name, ctx.signature(ty).1.len());
                check!(self, is_valid, "invalid name for a VFABI variant: {name}", owner);
            }
        }
        self.string_attributes(set, owner)
    }

    fn allocation_attributes(&mut self, set: AttrSet, ty: Type, owner: Subject) -> Checked {
        let ctx = self.ctx;
        if let Some(packed) = ctx.attr_int(set, AllocSize) {
            let arguments = [("element size", (packed >> 32) as u32), ("number of elements", packed as u32)];
            for (what, index) in arguments.into_iter().filter(|argument| argument.1 != u32::MAX) {
                let param = require!(
                    self,
                    ctx.signature(ty).1.get(index as usize),
                    "'allocsize' {what} argument is out of bounds",
                    owner
                );
                check!(
                    self,
                    ctx.is_int(*param),
                    "'allocsize' {what} argument must refer to an integer parameter",
                    owner
                );
            }
        }
        let kind_has = |set, word| {
            let bit = AttrKind::ALLOC_KINDS.iter().position(|&name| name == word).unwrap_or(0);
            ctx.attr_int(set, AllocKind).is_some_and(|kind| kind >> bit & 1 == 1)
        };
        if ctx.has_attr(set, AllocKind) {
            let [alloc, realloc, free, uninitialized, zeroed, aligned] =
                AttrKind::ALLOC_KINDS.map(|word| kind_has(set, word));
            let roles = u8::from(alloc) + u8::from(realloc) + u8::from(free);
            check!(self, roles == 1, "'allockind()' requires exactly one of alloc, realloc, and free", owner);
            let modified = uninitialized || zeroed || aligned;
            check!(
                self,
                !(free && modified),
                "'allockind(\"free\")' doesn't allow uninitialized, zeroed, or aligned modifiers.",
                owner
            );
            check!(self, !(zeroed && uninitialized), "'allockind()' can't be both zeroed and uninitialized", owner);
        }
        let Some(name) = ctx.attr_string(set, "alloc-variant-zeroed") else { return Ok(()) };
        check!(self, !name.is_empty(), "'alloc-variant-zeroed' must not be empty");
        let Some(variant) = self.module.globals.find(name).map(|id| &self.module.globals[id]) else { return Ok(()) };
        let other = variant.function().map_or(AttrSet::EMPTY, |function| ctx.attr_list_data(function.attrs).function);
        let same_family = ctx
            .attr_string(set, "alloc-family")
            .is_none_or(|family| ctx.attr_string(other, "alloc-family") == Some(family));
        check!(self, same_family, "'alloc-variant-zeroed' must name a function belonging to the same 'alloc-family'");
        check!(
            self,
            kind_has(other, "zeroed"),
            "'alloc-variant-zeroed' must name a function with 'allockind(\"zeroed\")'"
        );
        check!(self, variant.value_type == ty, "'alloc-variant-zeroed' must name a function with the same signature");
        Ok(())
    }

    /// Each of these is checked whatever became of the others.
    fn string_attributes(&mut self, set: AttrSet, owner: Subject) -> Checked {
        let ctx = self.ctx;
        let value = |key: &str| ctx.attr_string(set, key).map(String::from_utf8_lossy);
        let mut problems = Vec::new();
        if ctx.attrs(set).last().is_none_or(|last| last.kind().is_some()) {
            return Ok(());
        }
        if value("aarch64_pstate_sm_enabled").and(value("aarch64_pstate_sm_compatible")).is_some() {
            problems.push(
                "Attributes 'aarch64_pstate_sm_enabled and aarch64_pstate_sm_compatible' are incompatible!".to_owned(),
            );
        }
        for state in ["za", "zt0"] {
            let uses = ["new", "in", "out", "inout", "preserves"].map(|usage| format!("aarch64_{usage}_{state}"));
            if uses.iter().map(String::as_str).chain(["aarch64_za_state_agnostic"]).filter_map(value).count() > 1 {
                problems.push(format!(
                    "Attributes '{}' and 'aarch64_za_state_agnostic' are mutually exclusive",
                    uses.join("', '")
                ));
            }
        }
        if value("aarch64_zt0_undef").is_some() && matches!(owner, Subject::Global(_)) {
            problems.push("Attribute 'aarch64_zt0_undef' can only be applied to a callsite.".to_owned());
        }
        let switches = SWITCHES.split_ascii_whitespace().map(|key| (key, &["", "true", "false"][..]));
        for (key, choices) in switches.chain(CHOICES) {
            problems.extend(
                value(key)
                    .filter(|value| !choices.contains(&&**value))
                    .map(|value| format!("invalid value for '{key}' attribute: {value}")),
            );
        }
        if value("sign-return-address-key").is_some() && value("sign-return-address").is_none() {
            problems.push("'sign-return-address-key' present without `sign-return-address`".to_owned());
        }
        for key in ["patchable-function-prefix", "patchable-function-entry", "warn-stack-size"] {
            problems.extend(
                value(key)
                    .filter(|value| value.parse::<u32>().is_err())
                    .map(|value| format!("\"{key}\" takes an unsigned integer: {value}")),
            );
        }
        for key in ["denormal-fp-math", "denormal-fp-math-f32"] {
            let is_mode = |mode: &str| matches!(mode, "" | "ieee" | "preserve-sign" | "positive-zero" | "dynamic");
            let invalid = value(key).filter(|value| !value.splitn(2, ',').all(is_mode));
            problems.extend(invalid.map(|value| format!("invalid value for '{key}' attribute: {value}")));
        }
        problems.iter().map(|problem| self.fail(format_args!("{problem}"), &[owner])).fold(Ok(()), Result::and)
    }
}
