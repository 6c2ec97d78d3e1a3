//! A loop-free function of integers as one formula. Anything else gives `None`, and stays tested.

use flint_ir::{
    AttrKind, AttrSet, Attribute, Block, Body, Cfg, Constant, ConstantKind, Flags, IndexList, Inst, Int, Intrinsic,
    MdKind, Module, Op, Type, Value,
};
use rustc_hash::FxHashMap;

pub(super) use super::terms::Term;
use super::terms::{self, Computed, all, any, is_true};
use crate::pair::Side;
use crate::shape::Shapes;
use crate::trial::Subject;

const MOST_DEFINITIONS: usize = 20_000;
const MOST_BITS: u32 = 256;

#[derive(Default)]
pub(super) struct Encoding {
    /// Names for terms, each of which may use those before it.
    pub definitions: Vec<(String, String)>,
    /// The values that `freeze` may pick, with their widths.
    pub choices: Vec<(String, u32)>,
    pub is_undefined: String,
    pub result: Vec<Term>,
}

/// The width of each lane, if all are integers.
pub(super) fn widths(shapes: Shapes<'_>, ty: Type) -> Option<Vec<u32>> {
    if shapes.ctx.is_scalable(ty) {
        return None;
    }
    let scalars = shapes.scalars(ty).ok()?;
    scalars.into_iter().map(|scalar| shapes.ctx.int_width(scalar).filter(|&width| width <= MOST_BITS)).collect()
}

struct Encoder<'a> {
    module: &'a Module,
    body: &'a Body,
    shapes: Shapes<'a>,
    prefix: char,
    encoding: Encoding,
    values: FxHashMap<Value, Vec<Term>>,
    /// When control goes from one block to another.
    edges: FxHashMap<(Block, Block), Vec<String>>,
    /// When control reaches the current block.
    reached: String,
    faults: Vec<String>,
}

pub(super) fn encode(subject: &Subject<'_>, side: Side, parameters: &[Vec<Term>]) -> Option<Encoding> {
    let module = *subject.pair.modules.on(side);
    let body = subject.body(side);
    let attrs = module.ctx.attr_list_data(module.globals[*subject.function.on(side)].function()?.attrs);
    if module.ctx.has_attr(attrs.function, AttrKind::NoReturn) {
        return None;
    }
    let mut encoder = Encoder {
        module,
        body,
        shapes: Shapes { ctx: &module.ctx, vscale: 1 },
        prefix: if side == Side::Source { 's' } else { 't' },
        encoding: Encoding::default(),
        values: FxHashMap::default(),
        edges: FxHashMap::default(),
        reached: "true".into(),
        faults: Vec::new(),
    };
    for (position, lanes) in parameters.iter().enumerate() {
        let lanes = encoder.promised(lanes.clone(), attrs.param(position))?;
        encoder.values.insert(Value::Arg(position as u32), lanes);
    }
    let cfg = Cfg::new(body);
    let mut done = Vec::new();
    let mut result: Option<Vec<Term>> = None;
    for &block in cfg.reverse_postorder() {
        done.push(block);
        if cfg.successors(block).iter().any(|next| done.contains(next)) {
            return None;
        }
        if let Some(returned) = encoder.block(&cfg, block)? {
            let returned = encoder.promised(returned, attrs.ret)?;
            let here = encoder.reached.clone();
            result = Some(match result {
                Some(otherwise) => encoder.choose(&here, &returned, &otherwise),
                None => returned,
            });
        }
    }
    Some(Encoding { is_undefined: any(&encoder.faults), result: result?, ..encoder.encoding })
}

impl Encoder<'_> {
    fn name(&mut self, term: String) -> String {
        let name = format!("{}{}", self.prefix, self.encoding.definitions.len());
        self.encoding.definitions.push((name.clone(), term));
        name
    }

    fn fault(&mut self, condition: String) {
        self.faults.push(all(&[self.reached.clone(), condition]));
    }

    /// A lane that is poison if any operand is.
    fn lane(&mut self, mut computed: Computed, operands: &[&Term], width: u32) -> Term {
        computed.poison.extend(operands.iter().map(|operand| operand.poison.clone()));
        Term { bits: self.name(computed.bits), poison: self.name(any(&computed.poison)), width }
    }

    fn choose(&mut self, condition: &str, then: &[Term], otherwise: &[Term]) -> Vec<Term> {
        let mut lanes = Vec::new();
        for (then, otherwise) in then.iter().zip(otherwise) {
            let bits = self.name(format!("(ite {condition} {} {})", then.bits, otherwise.bits));
            let poison = self.name(format!("(ite {condition} {} {})", then.poison, otherwise.poison));
            lanes.push(Term { bits, poison, width: then.width });
        }
        lanes
    }

    fn promised(&mut self, mut lanes: Vec<Term>, set: AttrSet) -> Option<Vec<Term>> {
        let ctx = &self.module.ctx;
        if ctx.has_attr(set, AttrKind::Returned) {
            return None;
        }
        for lane in &mut lanes {
            if let Some(Attribute::Ranges(_, ranges)) = ctx.attr(set, AttrKind::Range) {
                lane.poison = self.name(format!("(or {} (not {}))", lane.poison, terms::is_within(lane, &ranges[0])));
            }
            if ctx.has_attr(set, AttrKind::NoUndef) {
                self.fault(lane.poison.clone());
            }
        }
        Some(lanes)
    }

    fn constant(&self, constant: Constant) -> Option<Vec<Term>> {
        let ctx = &self.module.ctx;
        let widths = widths(self.shapes, ctx.constant_type(constant))?;
        let known = |value: &Int| Term { bits: terms::literal(value), poison: "false".into(), width: value.width() };
        Some(match ctx.constant(constant) {
            ConstantKind::Int(value) => vec![known(value)],
            ConstantKind::Zero => widths.into_iter().map(|width| known(&Int::zero(width))).collect(),
            ConstantKind::Poison => widths.into_iter().map(poison).collect(),
            ConstantKind::Splat(lane) => vec![self.constant(*lane)?.swap_remove(0); widths.len()],
            ConstantKind::Aggregate(elements) => {
                elements.iter().map(|&element| self.constant(element)).collect::<Option<Vec<_>>>()?.concat()
            }
            _ => return None,
        })
    }

    fn operand(&self, value: Value) -> Option<Vec<Term>> {
        match value {
            Value::Const(constant) => self.constant(constant),
            _ => self.values.get(&value).cloned(),
        }
    }

    /// Encodes a block, and gives what it returns if it does.
    fn block(&mut self, cfg: &Cfg, block: Block) -> Option<Option<Vec<Term>>> {
        let body = self.body;
        let mut entries = Vec::new();
        for &from in cfg.predecessors(block) {
            if let Some(conditions) = self.edges.remove(&(from, block)) {
                entries.push((from, self.name(any(&conditions))));
            }
        }
        if block != body.entry() {
            self.reached = self.name(any(&entries.iter().map(|(_, taken)| taken.clone()).collect::<Vec<_>>()));
        }
        for inst in body.insts(block) {
            let has_promise =
                body.attachments(inst).iter().any(|(kind, _)| matches!(*kind, MdKind::RANGE | MdKind::NOUNDEF));
            if self.encoding.definitions.len() > MOST_DEFINITIONS || has_promise {
                return None;
            }
            let lanes = match body[inst].op {
                Op::Ret => {
                    return body
                        .operands(inst)
                        .first()
                        .map_or(Some(Vec::new()), |&value| self.operand(value))
                        .map(Some);
                }
                op if op.is_terminator() => return self.branch(block, inst).map(|()| None),
                Op::Phi => {
                    let mut lanes = self.operand(body.incoming_from(inst, entries.first()?.0)?)?;
                    for (from, taken) in &entries[1..] {
                        lanes = self.choose(taken, &self.operand(body.incoming_from(inst, *from)?)?, &lanes);
                    }
                    lanes
                }
                Op::Call(_) => self.call(inst)?,
                _ => self.instruction(inst)?,
            };
            self.values.insert(Value::Inst(inst), lanes);
        }
        unreachable!("a verified block has a terminator");
    }

    fn branch(&mut self, block: Block, inst: Inst) -> Option<()> {
        let operands = self.body.operands(inst);
        let mut ways = Vec::new();
        match (self.body[inst].op, operands) {
            (Op::Unreachable, _) => self.fault("true".into()),
            (Op::Br, [target]) => ways.push((target.as_block()?, "true".into())),
            (Op::Br | Op::Switch, [value, first, rest @ ..]) => {
                let value = self.operand(*value)?.swap_remove(0);
                self.fault(value.poison.clone());
                if self.body[inst].op == Op::Br {
                    ways.push((first.as_block()?, is_true(&value)));
                    ways.push((rest[0].as_block()?, format!("(not {})", is_true(&value))));
                } else {
                    for (case, target) in self.body.cases(inst) {
                        ways.push((target, format!("(= {} {})", value.bits, self.constant(case)?[0].bits)));
                    }
                    let cases: Vec<String> = ways.iter().map(|(_, matches)| matches.clone()).collect();
                    ways.push((first.as_block()?, format!("(not {})", any(&cases))));
                }
            }
            _ => return None,
        }
        for (target, condition) in ways {
            self.edges.entry((block, target)).or_default().push(all(&[self.reached.clone(), condition]));
        }
        Some(())
    }

    fn instruction(&mut self, inst: Inst) -> Option<Vec<Term>> {
        let (ctx, data) = (&self.module.ctx, &self.body[inst]);
        let widths = widths(self.shapes, data.ty)?;
        let operands: Vec<Vec<Term>> =
            self.body.operands(inst).iter().map(|&value| self.operand(value)).collect::<Option<_>>()?;
        let first = operands.first()?;
        let first_type = self.body.type_of(ctx, self.body.operand(inst, 0));
        let mut lanes = Vec::new();
        for (at, &width) in widths.iter().enumerate() {
            let own = |position: usize| &operands[position][at.min(operands[position].len() - 1)];
            lanes.push(match data.op {
                Op::Binary(op) => {
                    if op.is_division() {
                        self.fault(terms::division_fault(op, own(0), own(1)));
                    }
                    self.lane(terms::binary(op, data.flags, own(0), own(1)), &[own(0), own(1)], width)
                }
                Op::ICmp(predicate) => {
                    self.lane(terms::compare(predicate, data.flags, own(0), own(1)), &[own(0), own(1)], 1)
                }
                Op::Cast(op) => self.lane(terms::cast(op, data.flags, own(0), width)?, &[own(0)], width),
                Op::Select => {
                    let chosen = self.choose(&is_true(own(0)), &[own(1).clone()], &[own(2).clone()]).swap_remove(0);
                    self.lane(Computed { bits: chosen.bits, poison: vec![chosen.poison] }, &[own(0)], width)
                }
                Op::Freeze => {
                    let choice = format!("{}f{}", self.prefix, self.encoding.choices.len());
                    self.encoding.choices.push((choice.clone(), width));
                    let bits = self.name(format!("(ite {} {choice} {})", own(0).poison, own(0).bits));
                    Term { bits, poison: "false".into(), width }
                }
                Op::ShuffleVector(mask) => match ctx.indices(mask)[at] {
                    IndexList::POISON_LANE => poison(width),
                    index => first.iter().chain(&operands[1]).nth(index as usize)?.clone(),
                },
                Op::ExtractElement => {
                    first.get(self.constant_index(inst, 1)?).cloned().unwrap_or_else(|| poison(width))
                }
                Op::InsertElement => match self.constant_index(inst, 2)? {
                    index if index >= widths.len() => poison(width),
                    index => own(usize::from(index == at)).clone(),
                },
                Op::ExtractValue(path) => {
                    first[self.shapes.member_range(first_type, ctx.indices(path)).ok()?.start + at].clone()
                }
                Op::InsertValue(path) => match self.shapes.member_range(first_type, ctx.indices(path)).ok()? {
                    range if range.contains(&at) => operands[1][at - range.start].clone(),
                    _ => first[at].clone(),
                },
                _ => return None,
            });
        }
        // What gives no value, such as a store, has an effect that is not encoded.
        if lanes.is_empty() { None } else { Some(lanes) }
    }

    fn constant_index(&self, inst: Inst, position: usize) -> Option<usize> {
        self.module.ctx.as_int(self.body.operand(inst, position).as_const()?)?.to_u64()?.try_into().ok()
    }

    fn call(&mut self, inst: Inst) -> Option<Vec<Term>> {
        let (body, ctx) = (self.body, &self.module.ctx);
        let intrinsic = self.module.as_intrinsic(body.callee(inst)?)?;
        let attrs = ctx.attr_list_data(body[inst].op.call()?.attrs);
        if !body.bundle_inputs(inst).is_empty() || ctx.has_attr(attrs.function, AttrKind::NoReturn) {
            return None;
        }
        let mut arguments = Vec::new();
        for (position, &value) in body.call_args(inst).iter().enumerate() {
            arguments.push(self.promised(self.operand(value)?, attrs.param(position))?);
        }
        if intrinsic == Intrinsic::Assume {
            self.fault(format!("(or {} (not {}))", arguments[0][0].poison, is_true(&arguments[0][0])));
            return Some(Vec::new());
        }
        let widths = widths(self.shapes, body[inst].ty).filter(|widths| !widths.is_empty())?;
        let count = arguments.first()?.len();
        let mut lanes = Vec::new();
        for (at, &width) in widths.iter().enumerate() {
            let operands: Vec<&Term> =
                arguments.iter().map(|lanes| &lanes[(at % count).min(lanes.len() - 1)]).collect();
            let computed = match intrinsic.overflow_op() {
                Some((op, _)) if at < count => terms::binary(op, Flags::empty(), operands[0], operands[1]),
                Some((op, signed)) => terms::overflow_bit(op, operands[0], operands[1], signed),
                None => terms::intrinsic(intrinsic, &operands, width)?,
            };
            lanes.push(self.lane(computed, &operands, width));
        }
        self.promised(lanes, attrs.ret)
    }
}

fn poison(width: u32) -> Term {
    Term { bits: terms::number(width, 0), poison: "true".into(), width }
}
