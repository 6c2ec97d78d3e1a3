//! The unwinding tables of the EHABI. An assembler builds them from directives, and in an object file we do.

use object::elf::{SHF_ALLOC, SHT_ARM_EXIDX, SHT_PROGBITS};

use super::line::Arg;
use super::relocations::{DEPENDENCY, DISTANCE_31};
use crate::assembler::{Directive, ElfSection, Expr, Label, Name, Section};
use crate::emit::Writer;
use crate::lir::Tables;
use crate::mir::{Reg, RegSet};
use crate::symbols::{quote, unquote};

const CANNOT_UNWIND: i64 = 1;
/// The first byte of a description for the two personality routines that the run-time library has for any language.
const SHORT_FORM: u8 = 0x80;
const LONG_FORM: u8 = 0x81;
const FINISH: u8 = 0xb0;

/// One step of a prologue.
#[derive(Clone, Copy)]
pub enum Step {
    Pad(i64),
    Save(RegSet),
    /// So many registers from `d8` on.
    SaveFloats(u32),
    /// To this far above the stack pointer.
    SetPointer(Reg, i64),
}

/// Takes note of a prologue.
#[derive(Default)]
pub struct Unwinder {
    steps: Vec<Step>,
    start: Option<Label>,
}

impl Unwinder {
    pub fn start(&mut self, w: &mut Writer) {
        match (w.target.is_darwin(), w.out.text()) {
            (true, _) => {}
            (false, Some(text)) => text.push("\t.fnstart\n"),
            (false, None) => {
                let start = w.local_label();
                w.define(start);
                self.start = Some(start);
            }
        }
    }

    pub fn note(&mut self, w: &mut Writer, step: Step) {
        self.steps.push(step);
        let Some(text) = w.out.text().filter(|text| !text.target.is_darwin()) else { return };
        let (directive, first, rest) = match step {
            Step::Pad(bytes) => (".pad", Arg::Imm(bytes), String::new()),
            Step::Save(regs) => (".save", Arg::List(regs), String::new()),
            Step::SaveFloats(count) => (".vsave", Arg::SavedFloats(count), String::new()),
            Step::SetPointer(reg, offset) => (".setfp", Arg::Reg(reg), format!(", sp, #{offset}")),
        };
        write!(text, "\t{directive}\t");
        first.print(text);
        writeln!(text, "{rest}");
    }

    pub fn finish(&self, w: &mut Writer, tables: &Tables) {
        if let Some(start) = self.start {
            return self.write_tables(w, start, tables);
        }
        if w.target.is_darwin() {
            return;
        }
        let say = |w: &mut Writer, line: &str| w.out.text().expect("this is text").line(format_args!("{line}"));
        if let Some(personality) = w.personality.clone() {
            say(w, &format!(".personality {}\n\t.handlerdata", personality.name));
            w.exception_table(tables);
        } else if !w.unwinds {
            say(w, ".cantunwind");
        }
        say(w, ".fnend");
    }

    /// The program that undoes the prologue.
    fn program(&self) -> Vec<u8> {
        let (mut program, mut steps) = (Vec::new(), &self.steps[..]);
        let pointer = steps.iter().enumerate().find_map(|(place, step)| match *step {
            Step::SetPointer(reg, offset) => Some((place, reg, offset)),
            _ => None,
        });
        if let Some((place, reg, mut above_saves)) = pointer {
            // The stack pointer may have moved by any amount, so the saved registers are found from the frame pointer.
            if let [saves @ .., Step::Pad(_)] = steps {
                steps = saves;
            }
            for step in &steps[place..] {
                above_saves += match *step {
                    Step::Save(regs) => i64::from(4 * regs.len()),
                    Step::SaveFloats(count) => i64::from(8 * count),
                    Step::Pad(bytes) => bytes,
                    Step::SetPointer(..) => 0,
                };
            }
            program.push(0x90 | reg.0 as u8);
            move_stack_pointer(&mut program, -above_saves);
        }
        for step in steps.iter().rev() {
            match *step {
                Step::Pad(bytes) => move_stack_pointer(&mut program, bytes),
                Step::Save(regs) => program.extend((0x8000 | regs.0 as u16 >> 4).to_be_bytes()),
                Step::SaveFloats(count) => program.extend([0xc9, 0x80 | (count - 1) as u8]),
                Step::SetPointer(..) => {}
            }
        }
        program
    }

    fn write_tables(&self, w: &mut Writer, start: Label, tables: &Tables) {
        let (program, personality) = (self.program(), w.personality.clone());
        let distance = |name: Name<'static>| Expr::of(name).with(&DISTANCE_31);
        let (entry, routine) = match personality {
            None if !w.unwinds => (Expr::number(CANNOT_UNWIND), None),
            None if program.len() <= 3 => {
                (Expr::number(words(&[SHORT_FORM], &program)[0]), Some("__aeabi_unwind_cpp_pr0"))
            }
            _ => {
                let description = w.local_label();
                enter_section(w, ".ARM.extab", SHT_PROGBITS);
                w.define(description);
                // The count is that of the words after the first.
                if let Some(personality) = &personality {
                    w.directive(Directive::Value(4, Expr::of(&*personality.name).with(&DISTANCE_31)));
                    for word in words(&[(program.len() / 4) as u8], &program) {
                        w.field(4, word);
                    }
                    w.exception_table(tables);
                } else {
                    for word in words(&[LONG_FORM, ((program.len() + 1) / 4) as u8], &program).into_iter().chain([0]) {
                        w.field(4, word);
                    }
                }
                (distance(description.into()), personality.is_none().then_some("__aeabi_unwind_cpp_pr1"))
            }
        };
        enter_section(w, ".ARM.exidx", SHT_ARM_EXIDX);
        if let Some(routine) = routine {
            w.directive(Directive::Value(0, Expr::of(routine).with(&DEPENDENCY)));
        }
        w.directive(Directive::Value(4, distance(start.into())));
        w.directive(Directive::Value(4, entry));
    }
}

fn move_stack_pointer(program: &mut Vec<u8>, mut bytes: i64) {
    const LONGEST_STEP: i64 = 0x100;
    if bytes > 2 * LONGEST_STEP {
        program.push(0xb2);
        gimli::leb128::write::unsigned(program, (bytes as u64 - 0x204) / 4).expect("a vector takes anything");
        return;
    }
    while bytes != 0 {
        let step = bytes.clamp(-LONGEST_STEP, LONGEST_STEP);
        program.push((step.abs() / 4 - 1) as u8 | if step < 0 { 0x40 } else { 0 });
        bytes -= step;
    }
}

/// A program is read from the top byte of each word down.
fn words(header: &[u8], program: &[u8]) -> Vec<i64> {
    let mut bytes = [header, program].concat();
    bytes.resize(bytes.len().next_multiple_of(4), FINISH);
    bytes.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word).into()).collect()
}

/// Each section of code has tables of its own, which the linker keeps in the order of the code.
fn enter_section(w: &mut Writer, prefix: &str, kind: u32) {
    let Some((function, Section::Elf(code))) = w.home.clone() else { unreachable!("only ELF is written as an object") };
    let suffix = if code.name == ".text" { Vec::new() } else { unquote(&code.name) };
    let section = ElfSection {
        name: quote(&[prefix.as_bytes(), &suffix].concat()),
        kind,
        flags: SHF_ALLOC,
        linked_to: (kind == SHT_ARM_EXIDX).then_some(function),
        ..code
    };
    w.directive(Directive::Section(&Section::Elf(section)));
    w.directive(Directive::Align(2));
}
