//! What shared code knows of AArch64.

use flint_ir::{FloatKind, GlobalId, ObjectFormat, Triple};

use super::features::{self, Feature};
use super::inst::{FP, IP0, IP1, LR, SP, X0};
use super::{AArch64, abi, relocations};
use crate::assembler::Text;
use crate::builtins::Table;
use crate::emit::{Emitter, Writer};
use crate::error::Result;
use crate::facts::*;
use crate::lir::Ty;
use crate::machine::BackEnd;
use crate::mir::{Reg, RegSet};
use crate::requests::Extension;
use crate::target::{InstructionSet, Target};

impl BackEnd for AArch64 {
    fn facts(&self, triple: &Triple) -> std::result::Result<Facts, &'static str> {
        if !matches!(triple.processor(), "aarch64" | "arm64") {
            return Err("AArch64 is supported only little-endian, with plain pointers of 64 bits");
        }
        let is_darwin = triple.object_format() == ObjectFormat::MachO;
        let types = if is_darwin {
            TypeReference::Table { modifier: &relocations::DARWIN_ENTRY, offset: 0, subtracts_place: true }
        } else {
            TypeReference::OwnPointer
        };
        Ok(Facts {
            instruction_set: InstructionSet::AArch64,
            data_layout: if is_darwin {
                "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-n32:64-S128-Fn32"
            } else {
                "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
            },
            word: Ty::I64,
            arithmetic: Arithmetic {
                divides: true,
                funnel_shifts: false,
                converts_unsigned: true,
                converts_halves: true,
                has_vectors: true,
                multiplies_lanes: true,
                has_float_stack: false,
                long_double: if is_darwin { FloatKind::Double } else { FloatKind::Fp128 },
                cycle_counter: CycleCounter::Word,
                helpers: Helpers::Gnu,
                rounding: Rounding { shift: 22, modes: [1, 2, 3, 0] },
            },
            memory: Memory {
                order: MemoryOrder::AcquireRelease,
                ignores_alignment: true,
                copies_words: false,
                inline_copies: 8,
                zeroing_call: None,
                has_segments: false,
                has_coherent_code: false,
                thread_guard: None,
            },
            symbols: Reach {
                folds_offsets: false,
                may_be_absolute: false,
                undefined: !is_darwin,
                null: false,
                calls_through_table: false,
            },
            calls: Calls {
                stack_align: 16,
                stack_register: SP,
                frame_register: FP,
                preserved: abi::PRESERVED,
                chains_frames: is_darwin,
                link_register: Some(LR),
                scratch_register: Some(IP0),
                tail_call_registers: &[IP1],
                exception_registers: [X0, Reg(1)],
                returns_result_address: false,
                variadic_count_register: None,
                probe_size_register: None,
                vectors: VectorPassing::DoublesOrQuads,
                aggregates: Grouping::Arrays,
                groups_wide_integers: true,
                has_quad_float_registers: true,
                varargs: if is_darwin { Varargs::Pointer { pushed_registers: 0 } } else { Varargs::Record(&abi::LIST) },
            },
            unwinding: Unwinding::Dwarf(types),
            syntax: Syntax {
                comment: if is_darwin { ";" } else { "//" },
                type_sigil: '@',
                function_align: 2,
                least_function_align: 2,
            },
            assembly: InlineAssembly {
                registers: RegSet(0x1ff8_ffff).with(RegSet::floats(0xffff_00ff)),
                pairs_are_aligned: false,
                half_modifiers: ["", "H"],
                has_intel_syntax: false,
            },
        })
    }

    /// Each of Apple's processors has all of these.
    fn configure(&self, target: &mut Target, _: &Triple) {
        for feature in [Feature::Crc, Feature::Aes, Feature::Sha2] {
            target.set_extension(feature.name(), target.is_darwin());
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
        name == if target.is_darwin() { &b"darwinpcs"[..] } else { b"aapcs" }
    }

    /// ARMv8.0 loads two words at once only by storing them again.
    fn atomics(&self, _: &Target) -> Atomics {
        Atomics {
            swaps_parts_of_words: true,
            exchanges: true,
            updates_in_place: false,
            pair_swap: Some(abi::PAIR_SWAP),
            pair_load: None,
        }
    }

    fn compile(&self, emitter: &Emitter, id: GlobalId, writer: &mut Writer) -> Result<()> {
        crate::pipeline::compile::<AArch64>(emitter, id, writer)
    }
}
