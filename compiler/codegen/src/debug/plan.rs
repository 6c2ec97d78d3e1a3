//! The rows, scopes and locations of one function, over the points of its machine code.
//!
//! A point is an instruction of the machine IR, the jumps that end a block, or the function's end.

use std::ops::Range;

use flint_ir::debug_info::FieldName;
use flint_ir::{self as ir, MdKind, Metadata};
use rustc_hash::FxHashMap;

use super::bindings::{Instance, Source, State};
use super::node::Node;
use super::scopes::Scopes;
use crate::assembler::Row;
use crate::branches;
use crate::emit::Writer;
use crate::frame::Places;
use crate::lir::{self, Area, Origin};
use crate::mir::{self, Opcode, Reg};
use crate::regalloc::{Home, Step, Trail};

/// What to write at each point.
pub struct Marks {
    first_row: Row,
    /// Whether it needs a label, and its row.
    points: Vec<(bool, Option<Row>)>,
    passed: u32,
}

impl Marks {
    pub fn first_row(&self) -> Row {
        self.first_row
    }

    /// The number of the next point, if it needs a label, and its row.
    pub fn pass(&mut self) -> (Option<u32>, Option<Row>) {
        let (is_labelled, row) = self.points[self.passed as usize];
        self.passed += 1;
        (is_labelled.then_some(self.passed - 1), row)
    }
}

/// Where a value of the IR is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holder {
    Home(Home),
    /// It is the address of a place in the frame.
    Frame(Area, i64),
    Constant(u64),
}

/// That, and [`Binding::to_address`](super::bindings::Binding::to_address).
pub type Location = (Holder, Option<Metadata>);

/// Where a variable is.
pub enum Whereabouts {
    Always(Location),
    Over(Vec<(Range<u32>, Location)>),
}

/// All that is known of a function before it has a frame.
pub struct Plan {
    /// That of its labels.
    pub number: u32,
    pub scopes: Scopes,
    pub variables: Vec<(Instance, Whereabouts)>,
}

/// The same, once it has.
pub struct Description {
    pub plan: Plan,
    pub places: Places,
}

impl Plan {
    pub fn with_places(self, places: Places) -> Description {
        Description { plan: self, places }
    }
}

struct Point {
    origin: Origin,
    starts_block: bool,
    is_empty: bool,
    /// Its place in the allocation, unless it has been made or changed since.
    step: Option<Step>,
    /// A debugger may look at the function while this is under way.
    is_call: bool,
}

fn points<T: Copy + Eq>(function: &mir::Function<T>, trail: Option<&Trail<T>>) -> Vec<Point> {
    let mut points = Vec::with_capacity(function.insts.len() + function.blocks.len());
    let allocated = FxHashMap::from_iter(trail.iter().flat_map(|trail| &trail.blocks).map(|block| (block.name, block)));
    for (place, block) in function.blocks.iter().enumerate() {
        let start = points.len();
        for inst in function.insts_of(block) {
            // An epilogue takes the frame away, and an instruction under a condition may be on a path not taken.
            let is_sure = !matches!(inst.opcode, Opcode::Return | Opcode::TailCall) && inst.flags.is_none();
            points.push(Point {
                origin: inst.origin,
                starts_block: points.len() == start,
                is_empty: inst.opcode == Opcode::Nop,
                step: trail.filter(|_| is_sure).and_then(|trail| trail.step_of(inst)),
                is_call: matches!(inst.opcode, Opcode::Call | Opcode::Asm(_)),
            });
        }
        let same = allocated.get(&block.name).filter(|same| same.exit_origin == block.exit_origin);
        points.push(Point {
            origin: block.exit_origin,
            starts_block: points.len() == start,
            is_empty: branches::jumps(&function.blocks, place) == (None, None),
            step: same.map(|same| Step::Original(same.insts.end - 1)),
            is_call: false,
        });
    }
    points
}

/// Gives the state at each instruction of the IR, quickly if they come in order.
struct Cursor {
    entries: Vec<Option<State>>,
    /// By instruction: its place in the function.
    order: Vec<u32>,
    at: Option<ir::Inst>,
    state: State,
}

impl Cursor {
    fn seek(&mut self, source: &Source, inst: ir::Inst) -> Option<&State> {
        let (body, block) = (source.body, source.body.block_of(inst)?);
        let is_behind =
            |at: ir::Inst| body.block_of(at) == Some(block) && self.order[at.index()] <= self.order[inst.index()];
        if !self.at.is_some_and(is_behind) {
            self.state.clone_from(self.entries[block.index()].as_ref()?);
            self.at = body.first_inst(block);
            source.apply_changes(self.at?, &mut self.state);
        }
        while self.at != Some(inst) {
            self.at = body.next_inst(self.at?);
            source.apply_changes(self.at?, &mut self.state);
        }
        Some(&self.state)
    }
}

impl<'a> Source<'a> {
    /// Decides what to say of an allocated function, and has the writer mark the points that this takes. `registers`
    /// are those of the watched values.
    pub fn plan<T: Copy + Eq>(
        &self,
        lowered: &lir::Function,
        registers: &[Option<Reg>],
        function: &mir::Function<T>,
        trail: Option<&Trail<T>>,
        writer: &mut Writer,
    ) -> Plan {
        let points = points(function, trail);
        let (mut marks, scopes) = self.rows_and_scopes(&points);
        let locate = |binding: u32, point: Option<&Point>| {
            let holder = self.fixed_holder(lowered, binding).or_else(|| {
                let (place, point) = (self.lowered[binding as usize]?, point?);
                let (value, reg) = (self.watched()[place], registers[place]?);
                // Parameters are also seen through views of their registers.
                let mut sources = std::iter::successors(Some(value), |&view| match lowered[view].op {
                    lir::Op::Truncate | lir::Op::ZeroExtend | lir::Op::Simd(..) => Some(lowered[view].args[0]),
                    _ => None,
                });
                let is_parameter = sources.any(|source| lowered[source].op == lir::Op::Param);
                let home = trail?.home(reg, is_parameter, point.step?, point.is_call)?;
                let is_whole = function.types[reg.index()].bytes() >= lowered[value].ty.bytes();
                (is_whole || matches!(home, Home::Reg(_))).then_some(Holder::Home(home))
            })?;
            Some((holder, self.bindings[binding as usize].to_address))
        };
        let whereabouts = self.follow_variables(&points, locate);
        let mut ranges = Vec::from_iter(scopes.all.iter().flat_map(|scope| &scope.ranges));
        for each in &whereabouts {
            if let Whereabouts::Over(runs) = each {
                ranges.extend(runs.iter().map(|run| &run.0));
            }
        }
        for point in ranges.into_iter().flat_map(|range| [range.start, range.end]) {
            marks.points[point as usize].0 = true;
        }
        writer.marks = Some(marks);
        // A debugger walks the stack through every function.
        writer.unwinds |= matches!(writer.target.facts.unwinding, crate::facts::Unwinding::Dwarf(_));
        Plan { number: writer.number, scopes, variables: self.variables.iter().copied().zip(whereabouts).collect() }
    }

    fn location(&self, origin: Origin) -> Option<Node<'a>> {
        Node::new(self.ctx, self.body.attachment(origin.inst()?, MdKind::DBG)?)
    }

    fn rows_and_scopes(&self, points: &[Point]) -> (Marks, Scopes) {
        let lines = [FieldName::ScopeLine, FieldName::Line].map(|name| self.subprogram.number(name) as u32);
        let line = if lines[0] != 0 { lines[0] } else { lines[1] };
        let first_row = Row { file: self.files.number(self.subprogram), line, column: 0, ends_prologue: false };
        let mut marks = Marks { first_row, points: vec![(false, None); points.len() + 1], passed: 0 };
        let (mut scopes, mut scope, mut since) = (Scopes::new(self.subprogram), 0, 0);
        let (mut current, mut is_prologue, mut is_entered) = (first_row, true, false);
        for (index, point) in (0..).zip(points) {
            is_entered |= point.starts_block;
            if point.is_empty {
                continue;
            }
            let location = self.location(point.origin);
            let row = match location {
                Some(location) => Row {
                    file: location.child(FieldName::Scope).map_or(current.file, |scope| self.files.number(scope)),
                    line: location.number(FieldName::Line) as u32,
                    column: location.number(FieldName::Column) as u32,
                    ends_prologue: false,
                },
                // The block before it in the layout may have nothing to do with it.
                None if is_entered && !is_prologue => Row { line: 0, column: 0, ..current },
                None => current,
            };
            let ends_prologue = is_prologue && location.is_some() && row.line != 0;
            if ends_prologue || row != current && !is_prologue {
                marks.points[index as usize].1 = Some(Row { ends_prologue, ..row });
                current = row;
            }
            let next = location.map_or(if is_entered { 0 } else { scope }, |location| scopes.of(location));
            if next != scope {
                scopes.cover(scope, since..index);
                (scope, since) = (next, index);
            }
            (is_prologue, is_entered) = (is_prologue && !ends_prologue, false);
        }
        scopes.cover(scope, since..points.len() as u32);
        (marks, scopes)
    }

    /// Where a binding's value is, if that is the same everywhere.
    fn fixed_holder(&self, lowered: &lir::Function, binding: u32) -> Option<Holder> {
        if let ir::Value::Const(constant) = self.bindings[binding as usize].value {
            return match self.ctx.constant(constant) {
                ir::ConstantKind::Int(value) => Some(Holder::Constant(value.low_u64())),
                ir::ConstantKind::Float(value) => Some(Holder::Constant(value.bits() as u64)),
                ir::ConstantKind::Zero => Some(Holder::Constant(0)),
                _ => None,
            };
        }
        let inst = lowered[self.watched()[self.lowered[binding as usize]?]];
        match inst.op {
            lir::Op::Stack(area) => Some(Holder::Frame(area, inst.imm)),
            lir::Op::Const => Some(Holder::Constant(inst.ty.unsigned(inst.imm))),
            _ => None,
        }
    }

    fn follow_variables(
        &self,
        points: &[Point],
        locate: impl Fn(u32, Option<&Point>) -> Option<Location>,
    ) -> Vec<Whereabouts> {
        let always = |declared: &Option<u32>| locate((*declared)?, None).map(Whereabouts::Always);
        let mut found =
            Vec::from_iter(self.declared.iter().map(|each| always(each).unwrap_or(Whereabouts::Over(Vec::new()))));
        if found.iter().all(|each| matches!(each, Whereabouts::Always(_))) {
            return found;
        }
        let Some(entries) = self.entry_states(points.len()) else { return found };
        let mut cursor = Cursor { entries, order: vec![0; self.body.inst_count()], at: None, state: State::new() };
        for (place, inst) in (0..).zip(self.body.all_insts()) {
            cursor.order[inst.index()] = place;
        }
        // Points without code go with the next that has some.
        let mut start = 0;
        for (end, point) in (1..).zip(points).filter(|(_, point)| !point.is_empty) {
            let state = point.origin.inst().and_then(|inst| cursor.seek(self, inst));
            for (binding, whereabouts) in state.into_iter().flatten().zip(&mut found) {
                let (Some(binding), Whereabouts::Over(runs)) = (*binding, whereabouts) else { continue };
                match (locate(binding, Some(point)), runs.last_mut()) {
                    (None, _) => {}
                    (Some(location), Some((run, same))) if run.end == start && *same == location => run.end = end,
                    (Some(location), _) => runs.push((start..end, location)),
                }
            }
            start = end;
        }
        found
    }
}
