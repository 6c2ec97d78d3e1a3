//! Assembly text, for the GNU or the LLVM assembler.

use std::fmt::{self, Write};

use object::elf;

use super::object::frames::{INDIRECT_RELATIVE, RELATIVE};
use super::{Directive, ElfSection, Expr, FrameRule, Label, Mark, Name, Section};
use crate::target::Target;

/// Mach-O's linker wants the table's address in a whole word, relative to its place.
const RELATIVE_WORD: u8 = 0x10;

/// Text in the making. Each byte is one character, as in [`crate::symbols::text_of`].
pub struct Text<'a> {
    pub target: &'a Target,
    text: String,
}

impl<'a> Text<'a> {
    pub fn new(target: &'a Target) -> Self {
        Text { target, text: String::new() }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn reserve(&mut self, bytes: usize) {
        self.text.reserve(bytes);
    }

    #[inline]
    pub fn push(&mut self, text: &str) {
        self.text.push_str(text);
    }

    #[inline]
    pub fn character(&mut self, character: char) {
        self.text.push(character);
    }

    /// Appends a mnemonic that is written in any case.
    pub fn lower_case(&mut self, text: &str) {
        self.text.extend(text.bytes().map(|byte| char::from(byte.to_ascii_lowercase())));
    }

    /// Makes `write!` work, with no error to handle.
    pub fn write_fmt(&mut self, arguments: fmt::Arguments) {
        self.text.write_fmt(arguments).expect("a string takes anything");
    }

    /// Appends a directive on a line of its own.
    pub fn line(&mut self, arguments: fmt::Arguments) {
        writeln!(self, "\t{arguments}");
    }

    /// Appends a number; this is several times faster than formatting it.
    pub fn number(&mut self, number: i64) {
        self.text.push_str(itoa::Buffer::new().format(number));
    }

    pub fn label(&mut self, label: Label) {
        self.push(self.target.private_prefix());
        self.push(label.kind.spelling());
        self.number(label.function.into());
        self.character('_');
        self.number(label.index.into());
    }

    fn name(&mut self, name: Name) {
        match name {
            Name::Label(label) => self.label(label),
            Name::Symbol(symbol) => self.push(symbol),
            Name::Here => self.character('.'),
        }
    }

    pub fn expr(&mut self, expr: &Expr) {
        let [before, after_name, after_offset] = expr.modifier.map_or([""; 3], |modifier| modifier.spelling);
        match expr.name {
            None => self.number(expr.offset),
            Some(name) => {
                self.push(before);
                self.name(name);
                self.push(after_name);
                if expr.offset > 0 {
                    self.character('+');
                }
                if expr.offset != 0 {
                    self.number(expr.offset);
                }
                self.push(after_offset);
            }
        }
        let Some(minus) = expr.minus else { return };
        let adds_place = expr.modifier.is_some_and(|modifier| modifier.is_relative);
        self.push(if adds_place { "+(.-" } else { "-" });
        self.name(minus);
        self.push(if adds_place { ")" } else { "" });
    }

    fn line_with(&mut self, start: &[&str], expr: &Expr) {
        self.character('\t');
        for part in start {
            self.push(part);
        }
        self.expr(expr);
        self.character('\n');
    }

    pub fn directive(&mut self, directive: Directive) {
        let is_darwin = self.target.is_darwin();
        match directive {
            Directive::Section(Section::Elf(section)) => self.elf_section(section),
            Directive::Section(Section::MachO(section)) => self.line(format_args!(".section\t{section}")),
            Directive::Align(power) => self.line_with(&[".p2align\t"], &Expr::number(power.into())),
            Directive::Define(name) => {
                self.name(name);
                self.push(":\n");
            }
            Directive::Mark(name, mark) => self.mark(name, mark),
            Directive::Size(name, size) => self.line_with(&[".size\t", name, ", "], &size),
            Directive::Set(name, value) => self.line_with(&[".set\t", name, ", "], &value),
            Directive::Common { name, size, align } => {
                let align = if is_darwin { align.ilog2().into() } else { align };
                self.line(format_args!(".comm\t{name},{size},{align}"));
            }
            Directive::Zerofill { name, size, align } => {
                self.line(format_args!(".zerofill __DATA,__bss,{name},{size},{}", align.ilog2()));
            }
            Directive::Value(bytes, value) => {
                let name = match bytes {
                    1 => ".byte\t",
                    2 => ".short\t",
                    4 => ".long\t",
                    8 => ".quad\t",
                    _ => unreachable!("no directive has {bytes} bytes"),
                };
                self.line_with(&[name], &value);
            }
            Directive::Bytes(bytes) => {
                let (name, bytes) = bytes.strip_suffix(&[0]).map_or(("\t.ascii\t", bytes), |text| ("\t.asciz\t", text));
                self.push(name);
                self.string(bytes);
            }
            Directive::Zeros(bytes) => {
                self.line(format_args!(".{}\t{bytes}", if is_darwin { "space" } else { "zero" }))
            }
            Directive::Unsigned(value) => self.line_with(&[".uleb128 "], &value),
            Directive::Signed(value) => self.line_with(&[".sleb128 "], &Expr::number(value)),
            Directive::StartFrame(_) => self.push("\t.cfi_startproc\n"),
            Directive::Personality(routine, table) => {
                self.line(format_args!(".cfi_personality {INDIRECT_RELATIVE}, {routine}"));
                let start = format!(".cfi_lsda {}, ", if is_darwin { RELATIVE_WORD } else { RELATIVE });
                self.line_with(&[&start], &Expr::of(table));
            }
            Directive::Frame(rule) => self.frame_rule(rule),
            Directive::EndFrame => self.push("\t.cfi_endproc\n"),
            Directive::File(number, path) => {
                write!(self, "\t.file\t{number} ");
                self.string(path);
            }
            Directive::Row(row) => {
                let flag = if row.ends_prologue { " prologue_end" } else { "" };
                self.line(format_args!(".loc\t{} {} {}{flag}", row.file, row.line, row.column));
            }
        }
    }

    /// Ends a line with a string in quotes.
    fn string(&mut self, bytes: &[u8]) {
        self.character('"');
        for &byte in bytes {
            match byte {
                b'"' | b'\\' => self.text.extend(['\\', char::from(byte)]),
                b'\n' => self.push("\\n"),
                b' '..=b'~' => self.character(char::from(byte)),
                _ => {
                    self.character('\\');
                    self.text.extend([byte >> 6, byte >> 3 & 7, byte & 7].map(|digit| char::from(b'0' + digit)));
                }
            }
        }
        self.push("\"\n");
    }

    fn mark(&mut self, name: &str, mark: Mark) {
        let (directive, kind) = match mark {
            Mark::Global => ("globl", None),
            Mark::Weak => ("weak", None),
            Mark::Hidden => ("hidden", None),
            Mark::Protected => ("protected", None),
            Mark::Function => ("type", Some("function")),
            Mark::Object => ("type", Some("object")),
            Mark::IndirectFunction => ("type", Some("gnu_indirect_function")),
            Mark::ThreadLocal => return,
            Mark::WeakDefinition => ("weak_definition", None),
            Mark::WeakReference => ("weak_reference", None),
            Mark::PrivateExtern => ("private_extern", None),
            Mark::NoDeadStrip => ("no_dead_strip", None),
            Mark::IndirectSymbol => ("indirect_symbol", None),
        };
        for part in ["\t.", directive, "\t", name] {
            self.push(part);
        }
        if let Some(kind) = kind {
            self.text.extend([',', self.target.facts.syntax.type_sigil]);
            self.push(kind);
        }
        self.character('\n');
    }

    fn frame_rule(&mut self, rule: FrameRule) {
        let back_end = self.target.back_end;
        let named = |name: &str, reg| format!("{name} {}, ", back_end.frame_name(reg));
        match rule {
            FrameRule::Base(reg, offset) => self.line_with(&[&named(".cfi_def_cfa", reg)], &Expr::number(offset)),
            FrameRule::BaseRegister(reg) => {
                self.line(format_args!(".cfi_def_cfa_register {}", back_end.frame_name(reg)))
            }
            FrameRule::BaseOffset(offset) => self.line_with(&[".cfi_def_cfa_offset "], &Expr::number(offset)),
            FrameRule::Saved(reg, offset) => self.line_with(&[&named(".cfi_offset", reg)], &Expr::number(offset)),
            FrameRule::Remember => self.push("\t.cfi_remember_state\n"),
            FrameRule::Restore => self.push("\t.cfi_restore_state\n"),
        }
    }

    fn elf_section(&mut self, section: &ElfSection) {
        let ElfSection { name, kind, flags, group, linked_to, unique } = section;
        let is_plain = group.is_none() && linked_to.is_none() && unique.is_none();
        if is_plain && matches!(name.as_str(), ".text" | ".data" | ".bss") {
            return self.line(format_args!("{name}"));
        }
        write!(self, "\t.section\t{name},\"");
        let letters = [
            ('a', flags & elf::SHF_ALLOC != 0),
            ('e', flags & elf::SHF_EXCLUDE != 0),
            ('w', flags & elf::SHF_WRITE != 0),
            ('x', flags & elf::SHF_EXECINSTR != 0),
            ('T', flags & elf::SHF_TLS != 0),
            ('o', linked_to.is_some()),
            ('G', group.is_some()),
            ('R', flags & elf::SHF_GNU_RETAIN != 0),
        ];
        self.text.extend(letters.iter().filter(|letter| letter.1).map(|letter| letter.0));
        let kind = match *kind {
            elf::SHT_PROGBITS => "progbits",
            elf::SHT_NOBITS => "nobits",
            elf::SHT_NOTE => "note",
            elf::SHT_INIT_ARRAY => "init_array",
            elf::SHT_FINI_ARRAY => "fini_array",
            elf::SHT_PREINIT_ARRAY => "preinit_array",
            other => unreachable!("an assembler makes sections of type {other} itself"),
        };
        let sigil = self.target.facts.syntax.type_sigil;
        write!(self, "\",{sigil}{kind}");
        if let Some(symbol) = linked_to {
            write!(self, ",{symbol}");
        }
        if let Some(group) = group {
            write!(self, ",{}{}", group.name, if group.is_comdat { ",comdat" } else { "" });
        }
        if let Some(number) = unique {
            write!(self, ",unique,{number}");
        }
        self.character('\n');
    }
}
