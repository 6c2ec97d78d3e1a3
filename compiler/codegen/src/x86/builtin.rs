//! The instructions of the table of intrinsics.
//!
//! An encoding is `bytes` and all its bytes, for an instruction whose registers are fixed. Otherwise it is these words:
//!
//! | word | meaning |
//! |---|---|
//! | `vex`, `sse` | It has only that form. Without either, AVX gives an instruction on vectors its VEX form |
//! | `66`, `f2`, `f3`, `w` | A prefix, and the bit for operands of 64 bits |
//! | `=0f38f0` | The opcode, with the bytes of its map |
//! | `/7` | The number that extends the opcode |
//! | `:mvr` | The field of each operand: `r`eg, r/`m`, `v`vvv, an `i`mmediate byte, or the `u`pper half of that byte |

use smallvec::SmallVec;

use super::asm::modified;
use super::encoder::{Encoder, Map, Middle, Opcode, Vex};
use super::line::{Arg, Memory};
use crate::assembler::{self, Chunk, Expr, Text};
use crate::builtins::{Step, Table};
use crate::lir::Ty;
use crate::mir::{Operand, Reg, Role};

pub static TABLE: Table = Table::new(include_str!("intrinsics.txt"));

/// One instruction of a row, with its operands in place.
pub struct BuiltinLine<'a> {
    step: &'a Step,
    args: SmallVec<[Arg<'a>; 4]>,
    /// AVX has given it its VEX form, in which an operand that is read and written is named twice.
    is_converted: bool,
    repeats_last: bool,
}

fn hexadecimal(digits: &str) -> u32 {
    u32::from_str_radix(digits, 16).expect("the table has hexadecimal here")
}

/// The number and the modifier of `$1` or `${1:k}`.
fn reference(text: &str) -> (usize, Option<char>) {
    let inner = text.trim_matches(['$', '{', '}']);
    let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
    (number.parse().expect("the table refers to operands by number"), modifier.chars().next())
}

fn argument<'a>(text: &str, args: &[Arg<'a>]) -> Arg<'a> {
    if let Some(number) = text.strip_prefix("$$") {
        return Arg::number(number.parse().expect("the table has decimal immediates"));
    }
    let Some(address) = text.strip_prefix('(') else {
        let (index, modifier) = reference(text);
        return modifier.map_or(Some(args[index]), |letter| modified(args[index], letter)).expect("the modifier fits");
    };
    match Vec::from_iter(address.trim_end_matches(')').split(',').map(|part| argument(part, args)))[..] {
        [Arg::Reg(base, _), Arg::Reg(index, ty), Arg::Imm(scale)] => {
            let memory = Memory { index: Some(index), shift: scale.offset.ilog2() as u8, ..Memory::at(base, 0) };
            Arg::Gather(memory, ty)
        }
        _ => unreachable!("{text} is not a base, a vector of indices and a scale"),
    }
}

impl<'a> BuiltinLine<'a> {
    pub fn new(step: &'a Step, operands: &[Operand], all: &[Arg<'a>], has_avx: bool) -> Self {
        let mut line = BuiltinLine { step, args: SmallVec::new(), is_converted: false, repeats_last: false };
        let Some((_, named)) = step.text.split_once(' ').filter(|_| !line.has_word("bytes")) else { return line };
        line.args = named.split(", ").map(|text| argument(text, all)).collect();
        let is_on_vectors = line.args.iter().any(|arg| matches!(arg, Arg::Reg(reg, _) if reg.is_float()));
        line.is_converted = has_avx && is_on_vectors && !line.has_word("vex") && !line.has_word("sse");
        if let Some(last) = named.rsplit(", ").next().filter(|_| line.is_converted) {
            line.repeats_last = matches!(operands[reference(last).0], Operand::Reg { role: Role::Modify, .. });
        }
        line
    }

    fn has_word(&self, word: &str) -> bool {
        self.step.encoding.split(' ').any(|each| each == word)
    }
}

impl assembler::Line for BuiltinLine<'_> {
    fn print(&self, text: &mut Text) {
        if self.args.is_empty() {
            return text.push(&self.step.text.replace("$$", "$").replacen(' ', "\t", 1));
        }
        text.push(if self.is_converted { "v" } else { "" });
        text.push(self.step.text.split(' ').next().unwrap_or_default());
        for (place, arg) in self.args.iter().chain(self.args.last().filter(|_| self.repeats_last)).enumerate() {
            text.push(if place == 0 { "\t" } else { ", " });
            arg.print(text);
        }
    }

    fn encode(&self, chunk: &mut Chunk) {
        if let Some(bytes) = self.step.encoding.strip_prefix("bytes") {
            return chunk.bytes(&Vec::from_iter(bytes.split_whitespace().map(|byte| hexadecimal(byte) as u8)));
        }
        let (mut opcode, mut middle, mut fields) = (Opcode::plain(0), None, "");
        for word in self.step.encoding.split(' ') {
            match word.split_at(1) {
                _ if word == "vex" || word == "sse" => {}
                ("w", "") => opcode.is_wide = true,
                ("=", digits) => {
                    let bytes = hexadecimal(digits);
                    (opcode.map, opcode.byte) = (Map::after(bytes >> 8), bytes as u8);
                }
                ("/", digit) => middle = Some(Middle::Extension(hexadecimal(digit) as u8)),
                (":", letters) => fields = letters,
                _ => {
                    // Of two prefixes, the first gives the size of the operands.
                    if opcode.prefix != 0 {
                        chunk.byte(opcode.prefix);
                    }
                    opcode.prefix = hexadecimal(word) as u8;
                }
            }
        }
        let (mut place, mut immediate) = (None, None);
        let mut source = self.args.last().filter(|_| self.repeats_last).map(register);
        for (arg, field) in self.args.iter().zip(fields.chars()) {
            match (field, *arg) {
                ('r', Arg::Reg(reg, ty)) => middle = Some(Middle::Reg(reg, ty)),
                ('v', _) => source = Some(register(arg)),
                ('m', Arg::Gather(memory, _)) => place = Some(Arg::Mem(memory)),
                ('m', _) => place = Some(*arg),
                ('i', Arg::Imm(value)) => immediate = Some(value),
                ('u', _) => immediate = Some(Expr::number(i64::from(register(arg).number() << 4))),
                _ => unreachable!("{arg:?} does not fit the field '{field}' of {}", self.step.text),
            }
        }
        let is_long = self.args.iter().any(|arg| matches!(arg, Arg::Reg(_, Ty::V256) | Arg::Gather(_, Ty::V256)));
        let vex = (self.is_converted || self.has_word("vex")).then_some(Vex { source, is_long });
        let (middle, place) = middle.zip(place).expect("an instruction with operands has both of these fields");
        Encoder::new(chunk, vex).with_operands(opcode, middle, &place, immediate.as_ref().map(|value| (1, value)));
    }
}

fn register(arg: &Arg) -> Reg {
    match *arg {
        Arg::Reg(reg, _) => reg,
        _ => unreachable!("{arg:?} is no register"),
    }
}
