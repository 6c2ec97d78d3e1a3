//! What the text of two functions suggests trying as inputs.

use flint_ir::{AttrList, Attribute, Body, Constant, ConstantKind, Float, GlobalId, Int, Linkage, MdKind, Value};
use rustc_hash::FxHashSet;

use crate::pair::{Both, Pair, Side};
use crate::value::ObjectId;

/// More would only dilute the ones that matter.
const MOST_OF_A_KIND: usize = 256;

#[derive(Default)]
pub(crate) struct Hints {
    pub ints: Vec<Int>,
    pub floats: Vec<Float>,
    /// The objects that a pointer from outside might point to.
    pub objects: Vec<ObjectId>,
}

impl Hints {
    pub fn collect(pair: &Pair<'_>, function: Both<GlobalId>) -> Hints {
        let mut collector = Collector { pair, side: Side::Source, seen: FxHashSet::default(), hints: Hints::default() };
        for side in [Side::Source, Side::Target] {
            collector.side = side;
            collector.seen.clear();
            let function = pair.modules.on(side).globals[*function.on(side)].function().expect("it is a function");
            collector.attributes(function.attrs);
            collector.body(function.body.as_deref().expect("it is defined"));
        }
        collector.hints
    }
}

pub(crate) fn label(body: &Body, block: flint_ir::Block) -> ObjectId {
    let name = body.name(block);
    let position = if name.is_empty() { body.blocks().position(|other| other == block) } else { None };
    ObjectId::Label(crate::world::hash((name, position)) as u32)
}

struct Collector<'a> {
    pair: &'a Pair<'a>,
    side: Side,
    seen: FxHashSet<Constant>,
    hints: Hints,
}

impl Collector<'_> {
    fn body(&mut self, body: &Body) {
        let ctx = &self.pair.modules.on(self.side).ctx;
        for inst in body.all_insts() {
            for &operand in body.operands(inst) {
                if let Value::Const(constant) = operand {
                    self.constant(constant);
                }
            }
            if let Some(call) = body[inst].op.call() {
                self.attributes(call.attrs);
            }
            if let Some(range) = body.attachment(inst, MdKind::RANGE) {
                for bound in ctx.md_fields(range).iter().filter_map(|field| ctx.md_as_int(field.md()?)) {
                    add(&mut self.hints.ints, bound.clone());
                }
            }
            if body[inst].op == flint_ir::Op::IndirectBr {
                for block in body.targets(inst) {
                    add(&mut self.hints.objects, label(body, block));
                }
            }
        }
    }

    fn attributes(&mut self, list: AttrList) {
        let ctx = &self.pair.modules.on(self.side).ctx;
        for set in ctx.attr_list_data(list).sets() {
            for attribute in ctx.attrs(set) {
                if let Attribute::Ranges(_, ranges) = attribute {
                    for (low, high) in ranges {
                        add(&mut self.hints.ints, low.clone());
                        add(&mut self.hints.ints, high.clone());
                    }
                }
            }
        }
    }

    fn constant(&mut self, root: Constant) {
        let module = *self.pair.modules.on(self.side);
        module.ctx.walk_constant(root, |constant| {
            if !self.seen.insert(constant) {
                return false;
            }
            match *module.ctx.constant(constant) {
                ConstantKind::Int(ref value) if value.width() > 1 => add(&mut self.hints.ints, value.clone()),
                ConstantKind::Float(value) => add(&mut self.hints.floats, value),
                ConstantKind::Global(id) if self.side == Side::Source => {
                    // Nobody outside has the address of a local global, unless the module hands it out.
                    let global = &module.globals[id];
                    let is_plain = global.linkage == Linkage::External && global.thread_local.is_none();
                    if is_plain && global.variable().is_some_and(|variable| !variable.constant) {
                        add(&mut self.hints.objects, self.pair.object(self.side, id));
                    }
                }
                _ => {}
            }
            true
        });
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MOST_OF_A_KIND && !list.contains(&item) {
        list.push(item);
    }
}
