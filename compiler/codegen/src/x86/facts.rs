//! What shared code knows of x86-64 and i386.

use flint_ir::{CallConv, Environment, FloatKind, GlobalId, ObjectFormat, System, Triple};

use super::features::{self, Feature};
use super::inst::{R11, RAX, RBP, RCX, RDX, RSP};
use super::{Mode, X86, abi, abi32, asm, builtin, relocations, win64};
use crate::builtins::Table;
use crate::emit::{Emitter, Writer};
use crate::error::Result;
use crate::facts::*;
use crate::lir::Ty;
use crate::machine::{Assignment, BackEnd, Constraint, Convention, Piece, Variant};
use crate::mir::RegSet;
use crate::requests::Extension;
use crate::target::{InstructionSet, Target};

fn long_mode(is_darwin: bool) -> Facts {
    Facts {
        instruction_set: InstructionSet::X86_64,
        data_layout: if is_darwin {
            "e-m:o-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
        } else {
            "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
        },
        word: Ty::I64,
        arithmetic: Arithmetic {
            divides: true,
            funnel_shifts: true,
            converts_unsigned: false,
            converts_halves: false,
            has_vectors: true,
            multiplies_lanes: false,
            has_float_stack: true,
            long_double: FloatKind::X86Fp80,
            cycle_counter: CycleCounter::Word,
            helpers: Helpers::Gnu,
            rounding: Rounding { shift: 13, modes: [1, 3, 2, 0] },
        },
        memory: Memory {
            order: MemoryOrder::TotalStore,
            ignores_alignment: true,
            copies_words: false,
            inline_copies: 8,
            zeroing_call: None,
            has_segments: true,
            has_coherent_code: true,
            thread_guard: Some(("fs", 40)),
        },
        symbols: Reach {
            folds_offsets: true,
            may_be_absolute: !is_darwin,
            undefined: true,
            null: true,
            calls_through_table: false,
        },
        calls: Calls {
            stack_align: 16,
            stack_register: RSP,
            frame_register: RBP,
            preserved: abi::PRESERVED,
            chains_frames: false,
            link_register: None,
            scratch_register: None,
            tail_call_registers: &[R11],
            exception_registers: [RAX, RDX],
            returns_result_address: true,
            variadic_count_register: Some(RAX),
            probe_size_register: Some(RAX),
            vectors: VectorPassing::Quads,
            aggregates: Grouping::None,
            groups_wide_integers: false,
            has_quad_float_registers: true,
            varargs: Varargs::Record(&abi::LIST),
        },
        unwinding: Unwinding::Dwarf(if is_darwin {
            TypeReference::Table { modifier: &relocations::GOT_LOAD, offset: 4, subtracts_place: false }
        } else {
            TypeReference::OwnPointer
        }),
        syntax: Syntax {
            comment: if is_darwin { "##" } else { "#" },
            type_sigil: '@',
            function_align: 4,
            least_function_align: 0,
        },
        assembly: InlineAssembly {
            registers: RegSet(0xffff).without(RegSet::of(&[RSP, RBP])).with(RegSet::floats(0xffff)),
            pairs_are_aligned: false,
            half_modifiers: ["", ""],
            has_intel_syntax: true,
        },
    }
}

fn protected_mode(is_darwin: bool, system: System) -> Facts {
    let long = long_mode(is_darwin);
    Facts {
        instruction_set: InstructionSet::I386,
        data_layout: if is_darwin {
            "e-m:o-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:128-n8:16:32-S128"
        } else {
            "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32-S128"
        },
        word: Ty::I32,
        arithmetic: Arithmetic { cycle_counter: CycleCounter::Halves(RDX), ..long.arithmetic },
        memory: Memory { thread_guard: Some(("gs", 20)), ..long.memory },
        // ELF's stubs want the table's address in `ebx`, which would take one of six registers and forbid tail calls.
        symbols: Reach {
            may_be_absolute: true,
            undefined: !is_darwin,
            calls_through_table: !is_darwin,
            ..long.symbols
        },
        calls: Calls {
            stack_align: if is_darwin || system == System::Linux { 16 } else { 4 },
            preserved: abi32::PRESERVED,
            tail_call_registers: &[RAX, RCX, RDX],
            variadic_count_register: None,
            groups_wide_integers: true,
            has_quad_float_registers: false,
            varargs: Varargs::Pointer { pushed_registers: 0 },
            ..long.calls
        },
        unwinding: Unwinding::Dwarf(TypeReference::OwnPointer),
        syntax: long.syntax,
        assembly: InlineAssembly {
            registers: long.assembly.registers.within(RegSet(0xff).with(RegSet::floats(0xff))),
            ..long.assembly
        },
    }
}

impl BackEnd for Mode {
    fn facts(&self, triple: &Triple) -> std::result::Result<Facts, &'static str> {
        let is_darwin = triple.object_format() == ObjectFormat::MachO;
        match self {
            _ if triple.environment() == Environment::X32 => Err("32-bit pointers on x86-64 are not supported"),
            Mode::Long => Ok(long_mode(is_darwin)),
            Mode::Protected => Ok(protected_mode(is_darwin, triple.system())),
        }
    }

    fn configure(&self, target: &mut Target, triple: &Triple) {
        target.set_extension(Feature::Long.name(), *self == Mode::Long);
        if triple.darwin_release().is_some_and(|release| release >= 10) {
            target.facts.memory.zeroing_call = Some("__bzero");
        }
    }

    fn set_feature(&self, target: &mut Target, name: &str, enabled: bool) -> Result<()> {
        features::set_feature(*self, target, name, enabled)
    }

    fn set_cpu(&self, target: &mut Target, name: &str) -> Result<()> {
        features::set_cpu(*self, target, name)
    }

    fn extensions(&self) -> &'static [Extension] {
        features::EXTENSIONS
    }

    fn builtins(&self) -> &'static Table {
        &builtin::TABLE
    }

    fn atomics(&self, target: &Target) -> Atomics {
        let has_pairs = *self == Mode::Protected;
        Atomics {
            swaps_parts_of_words: true,
            exchanges: true,
            updates_in_place: true,
            pair_swap: has_pairs.then_some(abi32::PAIR_SWAP),
            pair_load: (has_pairs && target.features.without_float_registers.is_empty()).then_some(abi32::PAIR_LOAD),
        }
    }

    fn compile(&self, emitter: &Emitter, id: GlobalId, writer: &mut Writer) -> Result<()> {
        crate::pipeline::compile::<X86>(emitter, id, writer)
    }
}

impl Convention for Mode {
    /// The names of 32-bit conventions mean nothing in 64-bit code.
    fn has_convention(&self, convention: CallConv) -> bool {
        abi32::Popping::of(convention).is_some() || *self == Mode::Long && abi::Kind::of(convention).is_some()
    }

    fn can_pass(&self, pieces: &[Piece], variant: Variant) -> bool {
        abi::Kind::of(variant.convention) != Some(abi::Kind::Microsoft) || pieces.iter().all(win64::can_pass)
    }

    fn arguments(&self, target: &Target, pieces: &[Piece], variant: Variant) -> Assignment {
        match self {
            Mode::Long => abi::arguments(pieces, variant),
            Mode::Protected => abi32::arguments(target, pieces, variant),
        }
    }

    fn results(&self, _: &Target, pieces: &[Piece], _: Variant) -> Option<Assignment> {
        match self {
            Mode::Long => abi::results(pieces),
            Mode::Protected => abi32::results(pieces),
        }
    }

    fn variable_argument_align(&self, _: &Target, natural: u64) -> u64 {
        match self {
            Mode::Long => natural,
            Mode::Protected => abi32::stack_align(natural),
        }
    }

    fn constraint(&self, code: &str) -> Option<Constraint> {
        asm::constraint(*self, code)
    }

    fn named_register(&self, name: &str) -> Option<Constraint> {
        asm::named_register(*self, name)
    }
}
