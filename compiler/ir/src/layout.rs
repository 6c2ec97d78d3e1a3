//! The data layout string: byte order, pointer sizes and alignments.

use crate::{Architecture, Environment, ObjectFormat, Triple};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    /// No alignment.
    pub const ONE: Align = Align(0);
    /// The greatest alignment that the IR can state.
    pub const MAX: Align = Align(32);

    /// This many bytes, if that is a power of two.
    pub fn new(bytes: u64) -> Option<Align> {
        bytes.is_power_of_two().then(|| Align(bytes.trailing_zeros() as u8))
    }

    /// Two to the `exponent` bytes.
    pub const fn from_log2(exponent: u8) -> Align {
        Align(exponent & 63)
    }

    /// The least alignment that is at least `bytes`.
    #[inline]
    pub fn covering(bytes: u64) -> Align {
        bytes.checked_next_power_of_two().and_then(Align::new).unwrap_or(Align::MAX)
    }

    /// The number of bytes.
    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The exponent.
    pub fn log2(self) -> u8 {
        self.0
    }

    /// `size`, rounded up to a multiple of this. It saturates.
    pub fn round_up(self, size: u64) -> u64 {
        size.checked_next_multiple_of(self.bytes()).unwrap_or(u64::MAX)
    }

    /// What is known of an address `offset` bytes past one with this alignment.
    pub fn at_offset(self, offset: u64) -> Align {
        Align(self.0.min(offset.trailing_zeros() as u8))
    }
}

keywords! {
    /// How symbol names are decorated.
    Mangling { Elf = "e", Goff = "l", Mips = "m", MachO = "o", WinCoffX86 = "x", WinCoff = "w", XCoff = "a" }
}

/// The alignments of the integers, floats or vectors of one size.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AlignRule {
    pub bits: u32,
    pub abi: Align,
    pub preferred: Align,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PointerRule {
    space: u32,
    pub rule: AlignRule,
    index_bits: u32,
}

/// A parsed data layout. The sizes of types are methods of [`Context`](crate::Context).
#[derive(Clone, Debug)]
pub struct DataLayout {
    text: String,
    /// Whether the most significant byte comes first.
    pub big_endian: bool,
    /// The address space of `alloca`.
    pub alloca_space: u32,
    /// The address space of functions.
    pub program_space: u32,
    /// The address space of the variables that the compiler adds.
    pub globals_space: u32,
    /// The natural alignment of the stack.
    pub stack_align: Option<Align>,
    /// The alignment of a pointer to a function, and whether it is also a multiple of the function's own.
    pub function_pointer_align: Option<(Align, bool)>,
    /// How symbols are decorated.
    pub mangling: Option<Mangling>,
    /// The widths of the target's integer registers.
    pub native_widths: Vec<u32>,
    /// The address spaces whose pointers have no stable integer value.
    pub non_integral_spaces: Vec<u32>,
    pub(crate) ints: Vec<AlignRule>,
    pub(crate) floats: Vec<AlignRule>,
    pub(crate) vectors: Vec<AlignRule>,
    pub(crate) aggregate: AlignRule,
    pointers: Vec<PointerRule>,
}

const fn rule(bits: u32, abi: u8, preferred: u8) -> AlignRule {
    AlignRule { bits, abi: Align(abi), preferred: Align(preferred) }
}

impl Default for DataLayout {
    fn default() -> DataLayout {
        DataLayout {
            text: String::new(),
            big_endian: false,
            alloca_space: 0,
            program_space: 0,
            globals_space: 0,
            stack_align: None,
            function_pointer_align: None,
            mangling: None,
            native_widths: Vec::new(),
            non_integral_spaces: Vec::new(),
            ints: vec![rule(8, 0, 0), rule(16, 1, 1), rule(32, 2, 2), rule(64, 2, 3)],
            floats: vec![rule(16, 1, 1), rule(32, 2, 2), rule(64, 3, 3), rule(128, 4, 4)],
            vectors: vec![rule(64, 3, 3), rule(128, 4, 4)],
            aggregate: rule(0, 0, 3),
            pointers: vec![PointerRule { space: 0, rule: rule(64, 3, 3), index_bits: 64 }],
        }
    }
}

fn malformed(form: &str) -> String {
    format!("malformed specification, must be of the form \"{form}\"")
}

fn address_space(text: &str) -> Result<u32, String> {
    if text.is_empty() {
        return Err("address space component cannot be empty".into());
    }
    text.parse().ok().filter(|&space| space < 1 << 24).ok_or_else(|| "address space must be a 24-bit integer".into())
}

fn size(text: &str, what: &str) -> Result<u32, String> {
    if text.is_empty() {
        return Err(format!("{what} component cannot be empty"));
    }
    let size = text.parse().ok().filter(|size| (1..1 << 24).contains(size));
    size.ok_or_else(|| format!("{what} must be a non-zero 24-bit integer"))
}

fn alignment(text: &str, what: &str, zero_allowed: bool) -> Result<Align, String> {
    if text.is_empty() {
        return Err(format!("{what} alignment component cannot be empty"));
    }
    match text.parse::<u16>().map_err(|_| format!("{what} alignment must be a 16-bit integer"))? {
        0 if zero_allowed => Ok(Align::ONE),
        0 => Err(format!("{what} alignment must be non-zero")),
        bits => Align::new(u64::from(bits / 8))
            .filter(|_| bits % 8 == 0)
            .ok_or_else(|| format!("{what} alignment must be a power of two times the byte width")),
    }
}

fn align_rule(bits: u32, abi: &str, preferred: Option<&&str>, zero_allowed: bool) -> Result<AlignRule, String> {
    let abi = alignment(abi, "ABI", zero_allowed)?;
    let preferred = preferred.map_or(Ok(abi), |text| alignment(text, "preferred", false))?;
    if preferred < abi {
        return Err("preferred alignment cannot be less than the ABI alignment".into());
    }
    Ok(AlignRule { bits, abi, preferred })
}

impl DataLayout {
    /// Parses the string of `target datalayout`.
    pub fn parse(text: &str) -> Result<DataLayout, String> {
        let mut layout = DataLayout { text: text.to_owned(), ..DataLayout::default() };
        for specification in text.split('-').filter(|_| !text.is_empty()) {
            layout.apply(specification)?;
        }
        Ok(layout)
    }

    /// The usual layout of a target triple, for the architectures that tests commonly name.
    pub fn for_triple(triple: &Triple) -> Option<DataLayout> {
        let m = match triple.object_format() {
            ObjectFormat::Elf => "e",
            ObjectFormat::MachO => "o",
            ObjectFormat::Coff => "w",
        };
        let apple = triple.object_format() == ObjectFormat::MachO;
        let x86_spaces = "p270:32:32-p271:32:32-p272:64:64";
        let text = match triple.architecture() {
            Architecture::X86_64 => {
                let pointers = if triple.environment() == Environment::X32 { "-p:32:32" } else { "" };
                format!("e-m:{m}{pointers}-{x86_spaces}-i64:64-i128:128-f80:128-n8:16:32:64-S128")
            }
            Architecture::X86 if triple.object_format() == ObjectFormat::Coff => {
                let f80 = if triple.environment() == Environment::Gnu { 32 } else { 128 };
                format!("e-m:x-p:32:32-{x86_spaces}-i64:64-i128:128-f80:{f80}-n8:16:32-a:0:32-S32")
            }
            Architecture::X86 => {
                let f80 = if triple.is_darwin() { 128 } else { 32 };
                format!("e-m:{m}-p:32:32-{x86_spaces}-i128:128-f64:32:64-f80:{f80}-n8:16:32-S128")
            }
            Architecture::AArch64 if apple => format!("e-m:o-{x86_spaces}-i64:64-i128:128-n32:64-S128-Fn32"),
            Architecture::AArch64 => format!("e-m:{m}-{x86_spaces}-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"),
            Architecture::RiscV64 => "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128".to_owned(),
            Architecture::RiscV32 => "e-m:e-p:32:32-i64:64-n32-S128".to_owned(),
            Architecture::Arm(variant) => {
                let order = if variant.big_endian { 'E' } else { 'e' };
                let rest = if apple {
                    "f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32"
                } else {
                    "i64:64-v128:64:128-a:0:32-n32-S64"
                };
                format!("{order}-m:{m}-p:32:32-Fi8-{rest}")
            }
            _ => return None,
        };
        DataLayout::parse(&text).ok()
    }

    fn apply(&mut self, specification: &str) -> Result<(), String> {
        let letter = specification.chars().next().ok_or("empty specification is not allowed")?;
        let rest = &specification[letter.len_utf8()..];
        let parts: Vec<&str> = rest.split(':').collect();
        match letter {
            'n' if rest.starts_with('i') => {
                if parts[0] != "i" || parts.len() < 2 {
                    return Err(malformed("ni:<address space>[:<address space>]..."));
                }
                for part in &parts[1..] {
                    match address_space(part)? {
                        0 => return Err("address space 0 cannot be non-integral".into()),
                        space => self.non_integral_spaces.push(space),
                    }
                }
            }
            'n' => self.native_widths = parts.iter().map(|part| size(part, "size")).collect::<Result<_, _>>()?,
            'i' | 'f' | 'v' => self.apply_primitive(letter, &parts)?,
            'p' => self.apply_pointer(&parts)?,
            'a' if !(2..=3).contains(&parts.len()) => return Err(malformed("a:<abi>[:<pref>]")),
            'a' if !matches!(parts[0], "" | "0") => return Err("size must be zero".into()),
            'a' => self.aggregate = align_rule(0, parts[1], parts.get(2), true)?,
            // Stack objects once had their own alignment. It has no effect any more.
            's' => {}
            'e' | 'E' if rest.is_empty() => self.big_endian = letter == 'E',
            'e' | 'E' => return Err("malformed specification, must be just 'e' or 'E'".into()),
            'S' if rest.is_empty() => return Err(malformed("S<size>")),
            'S' if rest == "0" => self.stack_align = None,
            'S' => self.stack_align = Some(alignment(rest, "stack natural", false)?),
            'F' => {
                let kind = rest.chars().next().ok_or_else(|| malformed("F<type><abi>"))?;
                if !matches!(kind, 'i' | 'n') {
                    return Err(format!("unknown function pointer alignment type '{kind}'"));
                }
                self.function_pointer_align = Some((alignment(&rest[1..], "ABI", false)?, kind == 'n'));
            }
            'P' | 'A' | 'G' if rest.is_empty() => return Err(malformed(&format!("{letter}<address space>"))),
            'P' => self.program_space = address_space(rest)?,
            'A' => self.alloca_space = address_space(rest)?,
            'G' => self.globals_space = address_space(rest)?,
            'm' => {
                let mode = rest.strip_prefix(':').filter(|mode| !mode.is_empty());
                let mode = mode.ok_or_else(|| malformed("m:<mangling>"))?;
                self.mangling = Some(Mangling::from_name(mode).ok_or("unknown mangling mode")?);
            }
            _ => return Err(format!("unknown specifier '{letter}'")),
        }
        Ok(())
    }

    fn apply_primitive(&mut self, letter: char, parts: &[&str]) -> Result<(), String> {
        if !(2..=3).contains(&parts.len()) {
            return Err(malformed(&format!("{letter}<size>:<abi>[:<pref>]")));
        }
        let rule = align_rule(size(parts[0], "size")?, parts[1], parts.get(2), false)?;
        let rules = match letter {
            'i' if rule.bits == 8 && rule.abi != Align::ONE => return Err("i8 must be 8-bit aligned".into()),
            'i' => &mut self.ints,
            'f' => &mut self.floats,
            _ => &mut self.vectors,
        };
        match rules.binary_search_by_key(&rule.bits, |rule| rule.bits) {
            Ok(at) => rules[at] = rule,
            Err(at) => rules.insert(at, rule),
        }
        Ok(())
    }

    fn apply_pointer(&mut self, parts: &[&str]) -> Result<(), String> {
        if !(3..=5).contains(&parts.len()) {
            return Err(malformed("p[<n>]:<size>:<abi>[:<pref>[:<idx>]]"));
        }
        let number = parts[0].trim_start_matches(['u', 'e']);
        let space = if number.is_empty() { 0 } else { address_space(number)? };
        let rule = align_rule(size(parts[1], "pointer size")?, parts[2], parts.get(3), false)?;
        let index_bits = parts.get(4).map_or(Ok(rule.bits), |text| size(text, "index size"))?;
        if index_bits > rule.bits {
            return Err("index size cannot be larger than the pointer size".into());
        }
        if number.len() < parts[0].len() {
            self.non_integral_spaces.push(space);
        }
        match self.pointers.iter_mut().find(|pointer| pointer.space == space) {
            Some(known) => *known = PointerRule { space, rule, index_bits },
            None => self.pointers.push(PointerRule { space, rule, index_bits }),
        }
        Ok(())
    }

    /// The string that this was parsed from. It is empty if the module states no layout.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn pointer(&self, space: u32) -> &PointerRule {
        self.pointers.iter().find(|pointer| pointer.space == space).unwrap_or(&self.pointers[0])
    }

    /// The size in bits of a pointer.
    pub fn pointer_bits(&self, space: u32) -> u32 {
        self.pointer(space).rule.bits
    }

    /// The width in which `getelementptr` computes offsets.
    pub fn index_bits(&self, space: u32) -> u32 {
        self.pointer(space).index_bits
    }
}
