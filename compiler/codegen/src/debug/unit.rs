//! The compile unit, with its functions and variables, and the sections that hold it.

use std::collections::VecDeque;
use std::ops::Range;

use flint_ir::debug_info::{FieldName, NodeKind};
use flint_ir::{Linkage, MdKind, Metadata};
use gimli::constants::*;
use gimli::write::{self, Address, AttributeValue, DwarfUnit, Expression, FileId, RelocationTarget, UnitEntryId};
use gimli::{Register, SectionId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::{Instance, address_steps};
use super::files::{self, Files};
use super::node::Node;
use super::plan::{Description, Holder, Location, Whereabouts};
use super::scopes::enclosing;
use crate::assembler::dwarf::Relocatable;
use crate::assembler::object::lines;
use crate::assembler::{Expr, Label, LabelKind, Name};
use crate::emit::{Emitter, Writer};
use crate::error::Result;
use crate::frame::Places;
use crate::regalloc::Home;

/// The sections that are written, in the order of their labels. The assembler fills the line table.
const SECTIONS: [SectionId; 5] =
    [SectionId::DebugAbbrev, SectionId::DebugInfo, SectionId::DebugLoc, SectionId::DebugRanges, SectionId::DebugLine];

/// The unit in the making.
pub struct Unit<'a> {
    emitter: &'a Emitter<'a>,
    files: &'a Files,
    file_ids: Vec<FileId>,
    pub dwarf: DwarfUnit,
    pub entries: FxHashMap<Metadata, UnitEntryId>,
    pub unfilled: VecDeque<Node<'a>>,
    /// The functions and blocks that have code of their own, where static variables go.
    code_scopes: FxHashMap<Metadata, UnitEntryId>,
    /// What each of `gimli`'s symbols stands for.
    names: Vec<Name<'a>>,
}

/// Describes the module, whose functions have been compiled.
pub fn write_sections(emitter: &Emitter, files: &Files, functions: Vec<Description>, w: &mut Writer) -> Result<()> {
    let (target, mut dwarf) = (emitter.target, DwarfUnit::new(lines::encoding(emitter.target)));
    let file_ids;
    (dwarf.unit.line_program, file_ids) = lines::program(target, &files.paths);
    let mut unit = Unit {
        emitter,
        files,
        file_ids,
        dwarf,
        entries: FxHashMap::default(),
        unfilled: VecDeque::new(),
        code_scopes: FxHashMap::default(),
        names: Vec::new(),
    };
    unit.root(&functions);
    for function in &functions {
        unit.function(function);
    }
    unit.globals();
    unit.fill_entries();

    let mut sections = write::Sections::new(Relocatable::default());
    unit.dwarf.write(&mut sections)?;
    let number = w.number;
    let start = |id| {
        let index = SECTIONS.iter().position(|&known| known == id).expect("strings are kept in their entries");
        Label { kind: LabelKind::Section, function: number, index: index as u32 }
    };
    let meaning = |what| match what {
        RelocationTarget::Symbol(index) => Expr::of(unit.names[index]),
        // Mach-O leaves debug information in the object file, where offsets do not change.
        RelocationTarget::Section(_) if target.is_darwin() => Expr::number(0),
        RelocationTarget::Section(id) => Expr::of(start(id)),
    };
    for id in SECTIONS {
        let Some(contents) = sections.get(id).filter(|contents| !contents.is_empty()) else { continue };
        if target.is_darwin() {
            w.enter_mach_o_section(&format!("__DWARF,__{},regular,debug", &id.name()[1..]));
        } else {
            w.enter_elf_section(id.name(), object::elf::SHT_PROGBITS, 0);
        }
        w.define(start(id));
        if id != SectionId::DebugLine {
            contents.replay(meaning, |directive| w.directive(directive));
        }
    }
    Ok(())
}

impl<'a> Unit<'a> {
    pub fn add(&mut self, parent: UnitEntryId, tag: DwTag) -> UnitEntryId {
        self.dwarf.unit.add(parent, tag)
    }

    pub fn set(&mut self, entry: UnitEntryId, name: DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    pub fn number(&mut self, entry: UnitEntryId, name: DwAt, value: u64) {
        self.set(entry, name, AttributeValue::Udata(value));
    }

    pub fn flag(&mut self, entry: UnitEntryId, name: DwAt, is_set: bool) {
        if is_set {
            self.set(entry, name, AttributeValue::FlagPresent);
        }
    }

    pub fn text(&mut self, entry: UnitEntryId, name: DwAt, text: &[u8]) {
        if !text.is_empty() {
            self.set(entry, name, AttributeValue::String(text.to_vec()));
        }
    }

    pub fn file(&self, node: Node) -> AttributeValue {
        AttributeValue::FileIndex(Some(self.file_ids[self.files.number(node) as usize - 1]))
    }

    fn node(&self, id: Metadata) -> Node<'a> {
        Node::new(&self.emitter.module.ctx, id).expect("only nodes have been kept")
    }

    fn address(&mut self, name: impl Into<Name<'a>>) -> Address {
        self.names.push(name.into());
        Address::Symbol { symbol: self.names.len() - 1, addend: 0 }
    }

    fn whole_function(&mut self, function: u32) -> [Address; 2] {
        [LabelKind::Begin, LabelKind::End].map(|kind| self.address(Label { kind, function, index: 0 }))
    }

    fn between(&mut self, function: u32, points: &Range<u32>) -> [Address; 2] {
        [points.start, points.end].map(|index| self.address(Label { kind: LabelKind::Point, function, index }))
    }

    fn range_list(&mut self, entry: UnitEntryId, ranges: &[[Address; 2]]) {
        let list = write::RangeList(ranges.iter().map(|&[begin, end]| write::Range::StartEnd { begin, end }).collect());
        let list = self.dwarf.unit.ranges.add(list);
        self.set(entry, DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn cover(&mut self, entry: UnitEntryId, ranges: &[[Address; 2]]) {
        let &[[begin, end]] = ranges else { return self.range_list(entry, ranges) };
        self.set(entry, DW_AT_low_pc, AttributeValue::Address(begin));
        self.set(entry, DW_AT_high_pc, AttributeValue::Address(end));
    }

    /// A linked module has several units. The first speaks for all.
    fn root(&mut self, functions: &[Description]) {
        let (root, unit) = (self.dwarf.unit.root(), files::units(self.emitter.module).next().expect("there are files"));
        self.text(root, DW_AT_producer, unit.text(FieldName::Producer));
        self.set(root, DW_AT_language, AttributeValue::Language(DwLang(unit.number(FieldName::Language) as u16)));
        if let Some(file) = unit.child(FieldName::File) {
            self.text(root, DW_AT_name, file.text(FieldName::Filename));
            self.text(root, DW_AT_comp_dir, file.text(FieldName::Directory));
        }
        // `gimli` refers to the line table only once an entry names a file.
        self.set(root, DW_AT_decl_file, self.file(unit));
        let ranges = Vec::from_iter(functions.iter().map(|function| self.whole_function(function.plan.number)));
        if !ranges.is_empty() {
            self.set(root, DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
            self.range_list(root, &ranges);
        }
    }

    fn globals(&mut self) {
        let (emitter, mut addresses) = (self.emitter, FxHashMap::default());
        for (id, global) in emitter.module.globals.iter() {
            let has_address = global.thread_local.is_none()
                && !global.is_declaration()
                && global.linkage != Linkage::AvailableExternally;
            for &(_, node) in global.attachments.iter().filter(|(kind, _)| has_address && *kind == MdKind::DBG) {
                addresses.insert(node, &*emitter.symbols.global(id).name);
            }
        }
        let mut described = FxHashSet::default();
        for unit in files::units(emitter.module).filter(|unit| unit.number(FieldName::EmissionKind) == files::FULL) {
            for ty in unit.list(FieldName::Enums).chain(unit.list(FieldName::RetainedTypes)) {
                if ty.kind().is_type() {
                    self.entry(ty);
                }
            }
            for pair in unit.list(FieldName::Globals) {
                if let Some(variable) = pair.child(FieldName::Var).filter(|variable| described.insert(variable.id)) {
                    self.global(variable, addresses.get(&pair.id).copied().zip(pair.child(FieldName::Expr)));
                }
            }
        }
    }

    fn global(&mut self, variable: Node<'a>, place: Option<(&'a str, Node)>) {
        let declaration = variable.child(FieldName::Declaration);
        let parent = match enclosing(variable).and_then(|scope| self.code_scopes.get(&scope.id)) {
            Some(&local) => local,
            None if declaration.is_some() => self.dwarf.unit.root(),
            None => self.context(variable),
        };
        let entry = self.add(parent, DW_TAG_variable);
        self.identify(entry, variable);
        self.refer(entry, DW_AT_specification, declaration);
        self.refer(entry, DW_AT_type, variable.child(FieldName::Type));
        self.flag(entry, DW_AT_external, variable.number(FieldName::IsLocal) == 0);
        self.flag(entry, DW_AT_declaration, variable.number(FieldName::IsDefinition) == 0);
        if let Some((symbol, expression)) = place.filter(|place| address_steps(place.1).is_some()) {
            let mut location = Expression::new();
            location.op_addr(self.address(symbol));
            follow(&mut location, expression);
            self.set(entry, DW_AT_location, AttributeValue::Exprloc(location));
        }
    }

    fn function(&mut self, Description { plan, places }: &Description) {
        let (mut entries, mut variables) = (Vec::<UnitEntryId>::new(), Vec::new());
        let mut seen = FxHashSet::from_iter(plan.variables.iter().map(|variable| variable.0));
        variables.extend(plan.variables.iter().map(|(instance, whereabouts)| (*instance, Some(whereabouts))));
        for scope in &plan.scopes.all {
            let (node, call) = (self.node(scope.instance.node), scope.instance.inlined_at.map(|call| self.node(call)));
            let entry = match call.filter(|_| node.kind() == NodeKind::Subprogram) {
                _ if entries.is_empty() => self.concrete_function(node, plan.number, places),
                Some(call) => self.inlined_call(entries[scope.parent], node, call),
                None => self.add(entries[scope.parent], DW_TAG_lexical_block),
            };
            let ranges = Vec::from_iter(scope.ranges.iter().map(|points| self.between(plan.number, points)));
            if !ranges.is_empty() {
                self.cover(entry, &ranges);
            }
            entries.push(entry);
            if call.is_none() {
                self.code_scopes.insert(node.id, entry);
            }
            for retained in node.list(FieldName::RetainedNodes).filter(|node| node.kind() == NodeKind::LocalVariable) {
                let instance = Instance { node: retained.id, ..scope.instance };
                if seen.insert(instance) {
                    variables.push((instance, None));
                }
            }
        }
        // Parameters come first, in their order.
        variables.sort_by_key(|(instance, _)| self.node(instance.node).number(FieldName::Arg).wrapping_sub(1));
        for (instance, whereabouts) in variables {
            let node = self.node(instance.node);
            let Some(scope) =
                enclosing(node).and_then(|scope| plan.scopes.find(Instance { node: scope.id, ..instance }))
            else {
                continue;
            };
            let tag = if node.number(FieldName::Arg) == 0 { DW_TAG_variable } else { DW_TAG_formal_parameter };
            let entry = self.add(entries[scope], tag);
            self.identify(entry, node);
            self.refer(entry, DW_AT_type, node.child(FieldName::Type));
            if let Some(whereabouts) = whereabouts {
                self.locate(entry, whereabouts, plan.number, places);
            }
        }
    }

    fn concrete_function(&mut self, node: Node<'a>, number: u32, places: &Places) -> UnitEntryId {
        let parent =
            if node.child(FieldName::Declaration).is_some() { self.dwarf.unit.root() } else { self.context(node) };
        let (entry, range, mut base) =
            (self.add(parent, DW_TAG_subprogram), self.whole_function(number), Expression::new());
        self.subprogram(entry, node);
        self.cover(entry, &[range]);
        base.op_reg(self.register(places.slots.0));
        self.set(entry, DW_AT_frame_base, AttributeValue::Exprloc(base));
        entry
    }

    fn inlined_call(&mut self, parent: UnitEntryId, callee: Node<'a>, call: Node) -> UnitEntryId {
        let entry = self.add(parent, DW_TAG_inlined_subroutine);
        self.refer(entry, DW_AT_abstract_origin, Some(callee));
        self.set(entry, DW_AT_call_file, self.file(call.child(FieldName::Scope).unwrap_or(call)));
        self.number(entry, DW_AT_call_line, call.number(FieldName::Line));
        self.number(entry, DW_AT_call_column, call.number(FieldName::Column));
        entry
    }

    fn register(&self, reg: crate::mir::Reg) -> Register {
        Register(self.emitter.target.back_end.dwarf_number(self.emitter.target, reg))
    }

    fn locate(&mut self, entry: UnitEntryId, whereabouts: &Whereabouts, function: u32, places: &Places) {
        let value = match whereabouts {
            Whereabouts::Always(location) => AttributeValue::Exprloc(self.expression(*location, places)),
            Whereabouts::Over(runs) if runs.is_empty() => return,
            Whereabouts::Over(runs) => {
                let mut list = Vec::new();
                for (points, location) in runs {
                    let [begin, end] = self.between(function, points);
                    list.push(write::Location::StartEnd { begin, end, data: self.expression(*location, places) });
                }
                AttributeValue::LocationListRef(self.dwarf.unit.locations.add(write::LocationList(list)))
            }
        };
        self.set(entry, DW_AT_location, value);
    }

    fn expression(&self, (holder, to_address): Location, places: &Places) -> Expression {
        let mut out = Expression::new();
        let mut in_frame = |area, offset| {
            let (base, offset) = places.locate(area, offset);
            out.op_breg(self.register(base), offset);
        };
        match holder {
            Holder::Frame(area, offset) => in_frame(area, offset),
            Holder::Home(Home::Slot(area)) => in_frame(area, 0),
            Holder::Home(Home::Reg(reg)) if to_address.is_some() => out.op_breg(self.register(reg), 0),
            Holder::Home(Home::Reg(reg)) => out.op_reg(self.register(reg)),
            Holder::Constant(bits) if to_address.is_some() => out.op_constu(bits),
            Holder::Constant(bits) => out.op_implicit_value(bits.to_le_bytes().into()),
        }
        match (holder, to_address) {
            (_, Some(steps)) => {
                if matches!(holder, Holder::Home(Home::Slot(_))) {
                    out.op_deref();
                }
                follow(&mut out, self.node(steps));
            }
            (Holder::Frame(..), None) => out.op(DW_OP_stack_value),
            (Holder::Home(_) | Holder::Constant(_), None) => {}
        }
        out
    }
}

/// Goes on from an address by an expression that [`address_steps`] has accepted.
fn follow(out: &mut Expression, expression: Node) {
    for (operator, argument) in address_steps(expression).expect("the expression has been checked") {
        if operator == DW_OP_deref { out.op_deref() } else { out.op_plus_uconst(argument) }
    }
}
