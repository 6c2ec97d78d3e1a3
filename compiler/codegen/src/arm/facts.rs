//! What shared code knows of 32-bit ARM, and what its files start with.

use flint_ir::{Architecture, CallConv, Environment, FloatKind, GlobalId, ObjectFormat, System, Triple};

use super::abi::{INT_ARGUMENTS, SWAPPED_PAIR};
use super::features::{self, has_v7};
use super::inst::{IP, LR, R0, SP};
use super::{Arm, relocations};
use crate::assembler::{Directive, Text};
use crate::builtins::Table;
use crate::emit::{Emitter, Writer};
use crate::error::Result;
use crate::facts::*;
use crate::lir::Ty;
use crate::machine::BackEnd;
use crate::mir::{Reg, RegSet};
use crate::requests::Extension;
use crate::target::{FloatAbi, InstructionSet, Target};

/// The tags of the build attributes.
const FILE: u8 = 1;
const ARCHITECTURE: u8 = 6;
const PROFILE: u8 = 7;
const USES_ARM_STATE: u8 = 8;
const FLOAT_UNIT: u8 = 10;
const NEEDS_ALIGNMENT: u8 = 24;
const KEEPS_ALIGNMENT: u8 = 25;
const FLOAT_ARGUMENTS: u8 = 28;

fn check(triple: &Triple) -> std::result::Result<(), &'static str> {
    let Architecture::Arm(variant) = triple.architecture() else { unreachable!("the table of targets has chosen") };
    let is_embedded = matches!(triple.environment(), Environment::Eabi | Environment::EabiHardFloat);
    let is_ios = triple.system() == System::Darwin && !is_embedded && triple.processor() != "armv7k";
    match variant.version {
        _ if variant.big_endian => Err("big-endian ARM is not supported"),
        _ if variant.microcontroller => Err("M-profile processors run only Thumb"),
        _ if variant.thumb => Err("Thumb is not supported, only ARM state"),
        Some(..6) => Err("ARMv6 is the oldest architecture supported"),
        _ if triple.system() == System::NetBsd => Err("NetBSD's unwinding tables for ARM are not supported"),
        _ if triple.object_format() == ObjectFormat::MachO && !is_ios => {
            Err("Mach-O for ARM is supported only with the calling convention of iOS")
        }
        _ => Ok(()),
    }
}

impl BackEnd for Arm {
    fn facts(&self, triple: &Triple) -> std::result::Result<Facts, &'static str> {
        check(triple)?;
        let is_darwin = triple.object_format() == ObjectFormat::MachO;
        Ok(Facts {
            instruction_set: InstructionSet::Arm,
            data_layout: if is_darwin {
                "e-m:o-p:32:32-Fi8-f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32"
            } else {
                "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
            },
            word: Ty::I32,
            arithmetic: Arithmetic {
                divides: false,
                funnel_shifts: false,
                converts_unsigned: true,
                converts_halves: false,
                has_vectors: false,
                multiplies_lanes: false,
                has_float_stack: false,
                long_double: FloatKind::Double,
                cycle_counter: CycleCounter::None,
                helpers: if is_darwin { Helpers::Gnu } else { Helpers::Embedded(CallConv::ARM_AAPCS) },
                rounding: Rounding { shift: 22, modes: [1, 2, 3, 0] },
            },
            memory: Memory {
                order: MemoryOrder::Fenced,
                ignores_alignment: false,
                copies_words: true,
                inline_copies: 4,
                zeroing_call: None,
                has_segments: false,
                has_coherent_code: false,
                thread_guard: None,
            },
            symbols: Reach {
                folds_offsets: false,
                may_be_absolute: true,
                undefined: !is_darwin,
                null: true,
                calls_through_table: false,
            },
            calls: Calls {
                stack_align: if is_darwin { 4 } else { 8 },
                stack_register: SP,
                frame_register: Reg(if is_darwin { 7 } else { 11 }),
                preserved: RegSet(0xff0).with(RegSet::floats(0xff00)),
                chains_frames: is_darwin,
                link_register: Some(LR),
                scratch_register: Some(IP),
                tail_call_registers: &[IP],
                exception_registers: [R0, Reg(1)],
                returns_result_address: false,
                variadic_count_register: None,
                probe_size_register: None,
                vectors: VectorPassing::Doubles,
                aggregates: Grouping::Homogeneous,
                groups_wide_integers: true,
                has_quad_float_registers: false,
                varargs: Varargs::Pointer { pushed_registers: INT_ARGUMENTS.into() },
            },
            unwinding: if is_darwin { Unwinding::None } else { Unwinding::Indexed(&relocations::TYPE) },
            syntax: Syntax { comment: "@", type_sigil: '%', function_align: 2, least_function_align: 2 },
            assembly: InlineAssembly {
                // Not `r11`, which may be the frame pointer, nor Darwin's `r7` and `r9`.
                registers: RegSet(if is_darwin { 0x57f } else { 0x7ff }).with(RegSet::floats(0xffff)),
                pairs_are_aligned: true,
                half_modifiers: ["Qe", "RHf"],
                has_intel_syntax: false,
            },
        })
    }

    fn configure(&self, target: &mut Target, triple: &Triple) {
        if let Architecture::Arm(variant) = triple.architecture() {
            features::set_version(target, variant.version.unwrap_or(6));
        }
    }

    fn set_feature(&self, target: &mut Target, name: &str, enabled: bool) -> Result<()> {
        features::set_feature(target, name, enabled)
    }

    fn set_cpu(&self, target: &mut Target, name: &str) -> Result<()> {
        features::set_cpu(target, name)
    }

    fn extensions(&self) -> &'static [Extension] {
        features::EXTENSIONS
    }

    fn announce_extensions(&self, target: &Target, text: &mut Text) {
        features::announce(target, text);
    }

    fn builtins(&self) -> &'static Table {
        static TABLE: Table = Table::new(include_str!("intrinsics.txt"));
        &TABLE
    }

    fn has_abi(&self, target: &Target, name: &[u8]) -> bool {
        matches!(name, b"aapcs" | b"aapcs-linux") && !target.is_darwin()
    }

    /// ARMv6 has exclusive accesses only for whole words.
    fn atomics(&self, target: &Target) -> Atomics {
        Atomics {
            swaps_parts_of_words: has_v7(target),
            exchanges: false,
            updates_in_place: false,
            pair_swap: Some(([0, 1, 2, 3, 4].map(Reg), SWAPPED_PAIR)),
            pair_load: has_v7(target).then_some((R0, [R0, Reg(1)])),
        }
    }

    /// It is then `__aeabi_read_tp`.
    fn calls_for_thread_pointer(&self, target: &Target) -> bool {
        !(has_v7(target) && target.is_hosted)
    }

    fn header(&self, w: &mut Writer) {
        let (target, mut attributes) = (w.target, vec![NEEDS_ALIGNMENT, KEEPS_ALIGNMENT]);
        if target.float_abi == FloatAbi::Hard {
            attributes.push(FLOAT_ARGUMENTS);
        }
        let Some(text) = w.out.text() else { return attribute_section(w, &attributes) };
        text.line(format_args!(".syntax unified"));
        if !target.is_darwin() {
            text.line(format_args!(".arch\t{}\n\t.fpu\tvfpv2", if has_v7(target) { "armv7-a" } else { "armv6" }));
            for tag in attributes {
                text.line(format_args!(".eabi_attribute\t{tag}, 1"));
            }
        }
    }

    fn compile(&self, emitter: &Emitter, id: GlobalId, writer: &mut Writer) -> Result<()> {
        crate::pipeline::compile::<Arm>(emitter, id, writer)
    }
}

/// What an assembler makes of the header. The tags in `set` have the value 1.
fn attribute_section(w: &mut Writer, set: &[u8]) {
    const VENDOR: &[u8] = b"aeabi\0";
    let mut pairs = if has_v7(w.target) { vec![ARCHITECTURE, 10, PROFILE, b'A'] } else { vec![ARCHITECTURE, 6] };
    pairs.extend([USES_ARM_STATE, 1, FLOAT_UNIT, 2]);
    pairs.extend(set.iter().flat_map(|&tag| [tag, 1]));
    let of_file = 1 + 4 + pairs.len();
    w.enter_elf_section(".ARM.attributes", object::elf::SHT_ARM_ATTRIBUTES, 0);
    w.field(1, b'A'.into());
    w.field(4, (4 + VENDOR.len() + of_file) as i64);
    w.directive(Directive::Bytes(VENDOR));
    w.field(1, FILE.into());
    w.field(4, of_file as i64);
    w.directive(Directive::Bytes(&pairs));
}
