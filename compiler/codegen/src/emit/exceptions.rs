//! The language-specific data area: which calls have landing pads, and what each pad catches.

use rustc_hash::FxHashMap;

use super::Writer;
use crate::assembler::object::frames::INDIRECT_RELATIVE;
use crate::assembler::{Directive, Expr, Label, LabelKind, Name};
use crate::facts::{TypeReference, Unwinding};
use crate::lir::{Clause, Tables};

const OMITTED: u8 = 0xff;
const ABSOLUTE: u8 = 0;
const ULEB128: u8 = 1;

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
    fn add(&mut self, clauses: &[Clause], is_indexed: bool) -> i64 {
        if clauses.iter().all(|clause| *clause == Clause::Cleanup) {
            return 0;
        }
        let first = self.bytes + 1;
        for (index, clause) in clauses.iter().enumerate() {
            let filter = match clause {
                Clause::Cleanup => 0,
                Clause::Catch(number) => i64::from(*number),
                Clause::Filter(types) => {
                    // An indexed unwinder counts entries, not bytes.
                    let size = |&number: &u32| if is_indexed { 1 } else { unsigned_size(number.into()) };
                    let offset: i64 = self.filters.iter().map(size).sum();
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
    /// Writes the table in the current section. The function's code lies between its `Begin` and `End` labels.
    pub fn exception_table(&mut self, tables: &Tables) {
        let is_indexed = matches!(self.target.facts.unwinding, Unwinding::Indexed(_));
        let (mut actions, mut known) = (Actions::default(), FxHashMap::default());
        let mut action_of = FxHashMap::default();
        for (block, clauses) in &tables.landings {
            action_of.insert(*block, *known.entry(clauses).or_insert_with(|| actions.add(clauses, is_indexed)));
        }
        let [begin, end] = [LabelKind::Begin, LabelKind::End].map(|kind| self.label(kind, 0));
        let [table, header, sites, records, types] =
            [0, 1, 2, 3, 4].map(|index| self.label(LabelKind::Exception, index));

        self.directive(Directive::Align(2));
        self.define(table);
        self.field(1, OMITTED.into());
        self.field(1, if is_indexed { ABSOLUTE } else { INDIRECT_RELATIVE }.into());
        self.distance(header, types);
        self.define(header);
        self.field(1, ULEB128.into());
        self.distance(sites, records);
        self.define(sites);
        // The gaps are listed too, since an exception from an address with no entry ends the program.
        let mut covered = begin;
        for (index, landing) in std::mem::take(&mut self.landings).into_iter().enumerate() {
            let [from, to] = [0, 1].map(|side| self.label(LabelKind::Try, 2 * index as u32 + side));
            self.call_site([covered, from], None);
            self.call_site([from, to], Some((self.block(landing), action_of[&landing])));
            covered = to;
        }
        self.call_site([covered, end], None);
        self.define(records);
        for (filter, continues) in actions.records {
            self.directive(Directive::Signed(filter));
            self.directive(Directive::Signed(continues.into()));
        }
        self.directive(Directive::Align(2));
        for number in (1..=tables.type_infos.len()).rev() {
            self.type_reference(tables, number);
        }
        self.define(types);
        for number in actions.filters {
            if is_indexed {
                self.type_reference(tables, number as usize);
            } else {
                self.directive(Directive::Unsigned(Expr::number(number.into())));
            }
        }
        self.directive(Directive::Align(2));
    }

    fn distance(&mut self, from: Label, to: Label) {
        self.directive(Directive::Unsigned(Expr::of(to).minus(from)));
    }

    /// The entry for a run of code, with its landing pad and its first action.
    fn call_site(&mut self, [from, to]: [Label; 2], landing: Option<(Label, i64)>) {
        let begin = self.label(LabelKind::Begin, 0);
        self.distance(begin, from);
        self.distance(from, to);
        let (pad, action) = landing.map_or((Expr::number(0), 0), |(pad, action)| (Expr::of(pad).minus(begin), action));
        self.directive(Directive::Unsigned(pad));
        self.directive(Directive::Unsigned(Expr::number(action)));
    }

    /// The name by which unwinding information refers to a word that points at a symbol.
    pub(super) fn indirect(&mut self, name: &std::sync::Arc<str>) -> String {
        match self.target.facts.unwinding {
            Unwinding::Dwarf(TypeReference::OwnPointer) => self.pointer_to(name),
            _ => name.to_string(),
        }
    }

    fn type_reference(&mut self, tables: &Tables, number: usize) {
        let Some(symbol) = number.checked_sub(1).and_then(|index| tables.type_infos[index].as_ref()) else {
            return self.field(4, 0);
        };
        let name = self.indirect(&symbol.name);
        let value = Expr::of(&*name);
        let value = match self.target.facts.unwinding {
            Unwinding::Indexed(modifier) => value.with(modifier),
            Unwinding::Dwarf(TypeReference::OwnPointer) => value.minus(Name::Here),
            Unwinding::Dwarf(TypeReference::Table { modifier, offset, subtracts_place }) => {
                Expr { minus: subtracts_place.then_some(Name::Here), ..value.with(modifier).plus(offset) }
            }
            Unwinding::None => unreachable!("lowering makes no landing pads without an unwinder"),
        };
        self.directive(Directive::Value(4, value));
    }
}
