//! Reads a target's table of intrinsics.
//!
//! A heading, and the indented rows under it, have these columns:
//!
//! ```text
//! extensions | signature | constraints | lanes, if the rows are for several types
//!   name without "llvm." | instructions | their encodings
//! ```
//!
//! Constraints and instructions are written as in inline assembly, with `;` between instructions. Outputs beyond the
//! results are scratch registers, arguments beyond the constraints are ignored, `[1-8]` is a range of numbers, and a row
//! that does not clobber memory has no effect but its results. Of the rows of one name, the first that fits is taken.
//! A range is also for a vector with that number in all its lanes, or after a `-` with its negation. Under the
//! constraints `by rule`, a row has no instructions, and names one of the rules in `lower/asm/rules.rs`.
//!
//! A type is written as `i32`, `f64`, `ptr` or, for a vector, `4i32`. [`Lanes::variable`] lists what a row for several
//! types may put in angle brackets.

use std::collections::HashMap;
use std::sync::OnceLock;

/// The text of a table, which is indexed when it is first needed.
pub struct Table {
    text: &'static str,
    index: OnceLock<HashMap<&'static str, Vec<Row>>>,
}

/// One of the types that a row is for.
#[derive(Clone, Copy, Debug)]
struct Lanes {
    /// 0 for a scalar.
    count: u32,
    kind: char,
    bits: u32,
}

/// One intrinsic at one type.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub name: &'static str,
    extensions: &'static str,
    signature: &'static str,
    constraints: &'static str,
    instructions: &'static str,
    encodings: &'static str,
    lanes: Option<Lanes>,
}

/// One instruction. Each target has its own way of writing the encoding.
#[derive(Clone, Debug)]
pub struct Step {
    pub text: String,
    pub encoding: String,
}

impl Table {
    pub const fn new(text: &'static str) -> Table {
        Table { text, index: OnceLock::new() }
    }

    /// Every row, in order.
    pub fn all(&self) -> Vec<Row> {
        let (mut rows, mut heading) = (Vec::new(), Vec::new());
        for line in self.text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let columns = Vec::from_iter(line.split('|').map(str::trim));
            if !line.starts_with(' ') {
                heading = columns;
                continue;
            }
            let (&[extensions, signature, constraints, ..], &[name, instructions, encodings]) =
                (&heading[..], &columns[..])
            else {
                unreachable!("the row or its heading has the wrong number of columns: {line}");
            };
            let row = Row { name, extensions, signature, constraints, instructions, encodings, lanes: None };
            match heading.get(3) {
                Some(types) => rows.extend(types.split(' ').map(|ty| Row { lanes: Some(Lanes::parse(ty)), ..row })),
                None => rows.push(row),
            }
        }
        rows
    }

    /// The rows of one name.
    pub fn rows(&self, name: &str) -> &[Row] {
        let index = self.index.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for row in self.all() {
                index.entry(row.name).or_default().push(row);
            }
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }
}

impl Row {
    /// The extensions that it needs, all of them.
    pub fn extensions(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.extensions.split(' ').filter(|&name| name != "-")
    }

    /// The results and the parameters, as in `i8,i32(i8,i32,i32)`.
    pub fn signature(&self) -> String {
        self.filled(self.signature)
    }

    pub fn constraints(&self) -> String {
        self.filled(self.constraints)
    }

    pub fn steps(&self) -> Vec<Step> {
        let pairs = self.instructions.split("; ").zip(self.encodings.split("; "));
        pairs.map(|(text, encoding)| Step { text: self.filled(text), encoding: self.filled(encoding) }).collect()
    }

    fn filled(&self, mut rest: &str) -> String {
        let mut filled = String::with_capacity(rest.len());
        while let (Some(lanes), Some((before, after))) = (self.lanes, rest.split_once('<')) {
            let name;
            (name, rest) = after.split_once('>').expect("a variable has its closing bracket");
            filled += before;
            filled += &lanes.variable(name);
        }
        filled + rest
    }
}

impl Lanes {
    fn parse(text: &str) -> Lanes {
        let (count, rest) = text.split_at(text.find(['i', 'f']).expect("a type has a kind"));
        let kind = char::from(rest.as_bytes()[0]);
        Lanes { count: count.parse().unwrap_or(0), kind, bits: rest[1..].parse().expect("a type has a size") }
    }

    fn ty(self) -> String {
        let count = if self.count == 0 { String::new() } else { self.count.to_string() };
        format!("{count}{}{}", self.kind, self.bits)
    }

    fn letter(self) -> String {
        ["b", "h", "s", "d", "q"][self.bits.ilog2() as usize - 3].to_owned()
    }

    fn arrangement(self) -> String {
        format!("{}{}", self.count, self.letter())
    }

    /// Capitals are types, and small letters their spelling in instructions.
    fn variable(self, name: &str) -> String {
        let wide = Lanes { bits: 2 * self.bits, ..self };
        let pairwise = Lanes { count: self.count / 2, ..wide };
        match name {
            "T" => self.ty(),
            "t" => self.arrangement(),
            // Lanes of twice the size.
            "W" => wide.ty(),
            "w" => wide.arrangement(),
            // Half as many of those.
            "P" => pairwise.ty(),
            "p" => pairwise.arrangement(),
            // Integers of the same size.
            "I" => Lanes { kind: 'i', ..self }.ty(),
            // A mask for the lanes.
            "M" => Lanes { kind: 'i', bits: 1, ..self }.ty(),
            // One lane, or one of twice the size, in a register of at least 32 bits.
            "S" => Lanes { count: 0, bits: self.bits.max(32), ..self }.ty(),
            "SW" => Lanes { count: 0, bits: wide.bits.max(32), ..self }.ty(),
            "e" => self.letter(),
            "ew" => wide.letter(),
            // Numbers, for suffixes and encodings.
            "bits" => self.bits.to_string(),
            "last" => (self.bits - 1).to_string(),
            "wide" => wide.bits.to_string(),
            "bytes" => (self.bits / 8).to_string(),
            "size" => (self.bits / 8).ilog2().to_string(),
            "long" => u32::from(self.bits == 64).to_string(),
            "full" => u32::from(self.count * self.bits == 128).to_string(),
            _ => unreachable!("the table has no variable <{name}>"),
        }
    }
}
