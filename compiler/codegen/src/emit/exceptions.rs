//! The language-specific data area: which calls have landing pads, and what each pad catches.

use rustc_hash::FxHashMap;

use super::{Writer, directive};
use crate::lir::{Clause, Tables};
use crate::target::Arch;

const OMITTED: u8 = 0xff;
const ABSOLUTE: u8 = 0;
const ULEB128: u8 = 1;
/// A signed 32-bit offset to a word that holds the address.
pub const INDIRECT_RELATIVE: u8 = 0x9b;

fn unsigned_size(value: u64) -> i64 {
    i64::from((64 - value.leading_zeros()).div_ceil(7).max(1))
}

fn signed_size(value: i64) -> i64 {
    unsigned_size(((value ^ value >> 63) as u64) << 1 | 1)
}

/// The action records, and the exception specifications that they refer to.
#[derive(Default)]
struct Actions {
    /// A type filter, and whether the next record continues the list.
    records: Vec<(i64, bool)>,
    bytes: i64,
    filters: Vec<u32>,
}

impl Actions {
    /// Adds a pad's clauses, and returns the number by which call sites refer to them.
    fn add(&mut self, clauses: &[Clause], arch: Arch) -> i64 {
        if clauses.iter().all(|clause| *clause == Clause::Cleanup) {
            return 0;
        }
        let first = self.bytes + 1;
        for (index, clause) in clauses.iter().enumerate() {
            let filter = match clause {
                Clause::Cleanup => 0,
                Clause::Catch(number) => i64::from(*number),
                Clause::Filter(types) => {
                    let offset: i64 = match arch {
                        Arch::X86_64 => self.filters.iter().map(|&number| unsigned_size(number.into())).sum(),
                        // EHABI counts entries, not bytes.
                        Arch::Arm => self.filters.len() as i64,
                    };
                    self.filters.extend(types.iter().chain(&[0]));
                    -1 - offset
                }
            };
            self.records.push((filter, index + 1 < clauses.len()));
            self.bytes += signed_size(filter) + 1;
        }
        first
    }
}

impl Writer<'_> {
    /// Prints the table in the current section. The function's code lies between its `begin` and `end` labels.
    pub fn exception_table(&mut self, tables: &Tables) {
        let (mut actions, mut known) = (Actions::default(), FxHashMap::default());
        let mut action_of = FxHashMap::default();
        for (block, clauses) in &tables.landings {
            action_of.insert(*block, *known.entry(clauses).or_insert_with(|| actions.add(clauses, self.target.arch)));
        }
        let is_arm = self.target.arch == Arch::Arm;
        let [begin, end, types, header, sites, records] =
            ["begin", "end", "types", "header", "sites", "actions"].map(|kind| self.label_name(kind, 0));

        directive!(self, ".p2align\t2");
        self.define("exception", 0);
        directive!(self, ".byte\t{OMITTED}");
        directive!(self, ".byte\t{}", if is_arm { ABSOLUTE } else { INDIRECT_RELATIVE });
        directive!(self, ".uleb128 {types}-{header}\n{header}:");
        directive!(self, ".byte\t{ULEB128}");
        directive!(self, ".uleb128 {records}-{sites}\n{sites}:");
        // The gaps are listed too, since an exception from an address with no entry ends the program.
        let mut covered = begin.clone();
        for (index, landing) in std::mem::take(&mut self.landings).into_iter().enumerate() {
            let [from, to] = [0, 1].map(|side| self.label_name("try", 2 * index as u32 + side));
            let pad = self.label_name("BB", landing.0);
            directive!(self, ".uleb128 {covered}-{begin}, {from}-{covered}, 0, 0");
            directive!(self, ".uleb128 {from}-{begin}, {to}-{from}, {pad}-{begin}, {}", action_of[&landing]);
            covered = to;
        }
        directive!(self, ".uleb128 {covered}-{begin}, {end}-{covered}, 0, 0\n{records}:");
        for (filter, continues) in actions.records {
            directive!(self, ".sleb128 {filter}, {}", u8::from(continues));
        }
        directive!(self, ".p2align\t2");
        (1..=tables.type_infos.len()).rev().for_each(|number| self.type_reference(tables, number));
        self.define("types", 0);
        for number in actions.filters {
            if is_arm {
                self.type_reference(tables, number as usize);
            } else {
                directive!(self, ".uleb128 {number}");
            }
        }
        directive!(self, ".p2align\t2");
    }

    fn type_reference(&mut self, tables: &Tables, number: usize) {
        match number.checked_sub(1).and_then(|index| tables.type_infos[index].as_ref()) {
            None => directive!(self, ".long\t0"),
            Some(symbol) if self.target.arch == Arch::Arm => directive!(self, ".long\t{}(target2)", symbol.name),
            Some(symbol) if self.target.is_darwin() => directive!(self, ".long\t{}@GOTPCREL+4", symbol.name),
            Some(symbol) => {
                let pointer = self.pointer_to(&symbol.name);
                directive!(self, ".long\t{pointer}-.");
            }
        }
    }
}
