//! Divides the code into units, and separates each unit's instructions from the addresses in them.

use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

use crate::image::{Image, Kind, Role, Symbol};
use crate::{Unreadable, names};

/// How an address is used, which decides how much may be read through it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    /// So many bytes are read or written there.
    Access(u64),
    /// It is the target of a branch, or the start of something whose extent is known.
    Exact,
    /// It is stored in data.
    Pointer,
    /// Code takes it as a value, perhaps with an offset folded in.
    Taken,
    /// As `Taken` or `Pointer`, but text there has a length, and does not last to a NUL.
    Counted,
    /// Code adds a register to it.
    Indexed,
}

#[derive(Clone, Copy)]
pub(crate) struct Reference {
    /// The address of the instruction or field that holds it.
    pub(crate) place: u64,
    pub(crate) target: u64,
    pub(crate) usage: Use,
}

/// A function, a cold part of one, or code without a symbol.
#[derive(Default)]
pub(crate) struct Unit {
    pub(crate) name: String,
    pub(crate) range: Range<u64>,
    /// Whether a breakpoint may stand on its first byte, and sees calls of it.
    pub(crate) is_entry: bool,
    /// The instructions, with zeros for the addresses that `references` holds.
    pub(crate) masked: Vec<u8>,
    pub(crate) references: Vec<Reference>,
    pub(crate) is_rust: bool,
    pub(crate) has_computed_jump: bool,
    /// Whether it loads signed 32-bit entries from a table, as a lookup in a table of offsets does.
    pub(crate) reads_offsets: bool,
    pub(crate) has_unwind_entry: bool,
}

/// All units, in the order of their addresses.
pub(crate) struct Code {
    pub(crate) units: Vec<Unit>,
}

impl Code {
    pub(crate) fn read(image: &Image) -> Result<Code, Unreadable> {
        let functions: Vec<&Symbol> = image.symbols.iter().filter(|symbol| symbol.kind == Kind::Function).collect();
        if functions.is_empty() {
            return Err(Unreadable::Stripped);
        }
        let mut named: Vec<&Symbol> = Vec::new();
        let mut units = Vec::new();
        for section in image.sections.iter().filter(|section| section.role == Role::Code) {
            let first_from = |address: u64| functions.partition_point(|symbol| symbol.range.start < address);
            let mut covered = section.range.start;
            for symbol in &functions[first_from(section.range.start)..first_from(section.range.end)] {
                let start = symbol.range.start;
                // An alias, or a label in another function, which need not even be the start of an instruction.
                if start < covered {
                    continue;
                }
                units.extend(unnamed(image, covered..start));
                let next = functions.get(first_from(start + 1)).map_or(u64::MAX, |next| next.range.start);
                covered = section.range.end.min(if symbol.range.is_empty() { next } else { symbol.range.end });
                named.push(symbol);
                units.push(Unit { range: start..covered, is_entry: true, ..Unit::default() });
            }
            units.extend(unnamed(image, covered..section.range.end));
        }
        let names = named.iter().zip(names::unique(&named));
        for (unit, (symbol, name)) in units.iter_mut().filter(|unit| unit.is_entry).zip(names) {
            unit.is_entry = !names::is_cold_part(&symbol.name);
            unit.is_rust = names::is_rust(names::stem(&symbol.name));
            unit.name = name;
        }
        for index in 0..units.len() {
            let next = units.get(index + 1).map(|next| next.range.start);
            units[index].decode(image, next);
        }
        Ok(Code { units })
    }

    pub(crate) fn unit_at(&self, address: u64) -> Option<usize> {
        let index = self.units.partition_point(|unit| unit.range.end <= address);
        Some(index).filter(|&index| self.units.get(index).is_some_and(|unit| unit.range.contains(&address)))
    }
}

/// What lies between two functions, unless it is padding.
fn unnamed(image: &Image, range: Range<u64>) -> Option<Unit> {
    let bytes = image.bytes(range.clone());
    let mut instructions = Decoder::new(64, bytes, DecoderOptions::NONE).into_iter();
    if bytes.iter().all(|&byte| byte == 0) || instructions.all(|instruction| is_padding(&instruction)) {
        return None;
    }
    Some(Unit { range, ..Unit::default() })
}

fn is_padding(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3)
}

/// The GOT slot that a PLT entry jumps through.
pub(crate) fn slot_of_stub(image: &Image, address: u64) -> Option<u64> {
    const ENTRY_SIZE: u64 = 16;
    if image.section_at(address)?.role != Role::Stubs {
        return None;
    }
    let decoder = Decoder::with_ip(64, image.bytes(address..address + ENTRY_SIZE), address, DecoderOptions::NONE);
    let jump = decoder.into_iter().find(|instruction| instruction.mnemonic() == Mnemonic::Jmp)?;
    Some(jump.memory_displacement64()).filter(|_| jump.is_ip_rel_memory_operand())
}

impl Unit {
    fn decode(&mut self, image: &Image, next_unit: Option<u64>) {
        let bytes = image.bytes(self.range.clone());
        self.masked = bytes.to_vec();
        let mut decoder = Decoder::with_ip(64, bytes, self.range.start, DecoderOptions::NONE);
        let mut instruction = Instruction::default();
        let mut last = Mnemonic::Nop;
        while decoder.can_decode() {
            decoder.decode_out(&mut instruction);
            if instruction.is_invalid() {
                self.is_entry &= instruction.ip() != self.range.start;
                continue;
            }
            if !is_padding(&instruction) {
                last = instruction.mnemonic();
            }
            self.separate(image, &decoder, &instruction);
        }
        // A compiler ends a function with a call only if it does not return.
        let stops = matches!(last, Mnemonic::Ret | Mnemonic::Jmp | Mnemonic::Call | Mnemonic::Ud2 | Mnemonic::Hlt);
        if !stops && let Some(target) = next_unit {
            self.references.push(Reference { place: self.range.end, target, usage: Use::Exact });
        }
    }

    /// Moves an instruction's addresses from `masked` to `references`.
    fn separate(&mut self, image: &Image, decoder: &Decoder, instruction: &Instruction) {
        let fields = decoder.get_constant_offsets(instruction);
        let displacement = (fields.displacement_offset(), fields.displacement_size());
        let immediate = (fields.immediate_offset(), fields.immediate_size());
        if instruction.op0_kind() == OpKind::NearBranch64 {
            if !self.range.contains(&instruction.near_branch64()) {
                self.refer(instruction, immediate, instruction.near_branch64(), Use::Exact);
            }
            return;
        }
        let is_relative = instruction.is_ip_rel_memory_operand();
        self.has_computed_jump |= instruction.mnemonic() == Mnemonic::Jmp && !is_relative;
        self.reads_offsets |= instruction.mnemonic() == Mnemonic::Movsxd && instruction.memory_index_scale() == 4;
        let target = instruction.memory_displacement64();
        if is_relative || (displacement.1 >= 4 && image.may_be_address(target)) {
            let has_register =
                instruction.memory_base() != Register::None || instruction.memory_index() != Register::None;
            let usage = if has_register && !is_relative {
                Use::Indexed
            } else if instruction.mnemonic() == Mnemonic::Lea {
                Use::Taken
            } else {
                Use::Access(access_size(instruction))
            };
            self.refer(instruction, displacement, target, usage);
        }
        if immediate.1 >= 4
            && let Ok(target) = instruction.try_immediate(instruction.op_count().saturating_sub(1))
            && image.may_be_address(target)
        {
            self.refer(instruction, immediate, target, Use::Taken);
        }
    }

    fn refer(&mut self, instruction: &Instruction, (offset, size): (usize, usize), target: u64, usage: Use) {
        let place = instruction.ip() + offset as u64;
        self.masked[(place - self.range.start) as usize..][..size].fill(0);
        self.references.push(Reference { place, target, usage });
    }
}

/// At most how many bytes an instruction touches.
fn access_size(instruction: &Instruction) -> u64 {
    instruction.memory_size().size().max(1) as u64
}
