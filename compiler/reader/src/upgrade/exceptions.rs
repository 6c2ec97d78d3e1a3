//! The exception handling of LLVM 2.9 and before.
//!
//! An `invoke` could unwind to any block. Code then asked `llvm.eh.exception` and `llvm.eh.selector` about the
//! exception in flight, and `unwind` threw it on. Each unwind edge gets a landing pad, and phis carry its value.

use flint_ir::{Block, Body, CastOp, Constant, GlobalId, Inst, Module, Op, Position, SideTable, Type, Value};

#[derive(Clone, Copy, PartialEq)]
enum Query {
    Exception,
    Selector,
    Unwind,
}

fn query(module: &Module, body: &Body, inst: Inst) -> Option<Query> {
    match body[inst].op {
        Op::Resume if body.operands(inst).is_empty() => Some(Query::Unwind),
        Op::Call(_) => match module.globals[module.as_global(body.operand(inst, 0))?].name() {
            b"llvm.eh.exception" if body[inst].ty == Type::PTR => Some(Query::Exception),
            name if name.starts_with(b"llvm.eh.selector") && module.ctx.is_int(body[inst].ty) => Some(Query::Selector),
            _ => None,
        },
        _ => None,
    }
}

fn lacks_pad(body: &Body, inst: Inst) -> Option<Block> {
    let target = body.targets(inst).nth(1).filter(|_| matches!(body[inst].op, Op::Invoke(_)))?;
    body.first_non_phi(target).is_some_and(|first| !body[first].op.is_exception_pad()).then_some(target)
}

pub(super) fn add_landing_pads(module: &mut Module) {
    let is_old = |body: &Body| {
        body.all_insts().any(|inst| lacks_pad(body, inst).is_some() || query(module, body, inst).is_some())
    };
    let functions: Vec<GlobalId> = module.globals.bodies().filter(|(_, body)| is_old(body)).map(|(id, _)| id).collect();
    for id in functions {
        let named = module.edit_body(id, upgrade_function).flatten();
        let personality = named.unwrap_or_else(|| {
            let ty = module.ctx.function_type(Type::I32, &[], true);
            let default = module.declare_function(b"__gxx_personality_v0", ty);
            module.globals[default].address
        });
        if let Some(function) = module.globals[id].function_mut() {
            function.personality.get_or_insert(personality);
        }
    }
    let is_obsolete = |name: &[u8]| name == b"llvm.eh.exception" || name.starts_with(b"llvm.eh.selector");
    let obsolete: Vec<GlobalId> =
        module.globals.functions().filter(|(_, global)| is_obsolete(global.name())).map(|(id, _)| id).collect();
    for id in obsolete {
        let address = Value::Const(module.globals[id].address);
        if !module.globals.bodies().any(|(_, body)| body.all_insts().any(|inst| body.operands(inst).contains(&address)))
        {
            module.globals.remove(id);
        }
    }
}

/// Returns the personality that the function's selectors name.
fn upgrade_function(module: &mut Module, body: &mut Body) -> Option<Constant> {
    let queries: Vec<(Inst, Query)> =
        body.all_insts().filter_map(|inst| Some((inst, query(module, body, inst)?))).collect();
    let mut selectors: SideTable<Block, Option<Inst>> = SideTable::new();
    let mut personality = None;
    for &(inst, _) in queries.iter().rev().filter(|query| query.1 == Query::Selector) {
        selectors[body.block_of(inst)?] = Some(inst);
        personality = body.call_args(inst).get(1).and_then(|named| named.as_const()).or(personality);
    }
    let ty = module.ctx.struct_type(&[Type::PTR, Type::I32], false);
    let mut in_flight = InFlight { at_start: SideTable::new(), ty, none: module.ctx.zero(ty).into() };
    for invoke in body.all_insts().filter(|&inst| matches!(body[inst].op, Op::Invoke(_))).collect::<Vec<_>>() {
        let Some(target) = lacks_pad(body, invoke) else { continue };
        // The selector is in the handler's first block, or in one that a plain branch leads to.
        let straight_on =
            |&block: &Block| body.successors(block).next().filter(|_| body.successors(block).count() == 1);
        let selector = std::iter::successors(Some(target), straight_on).take(8).find_map(|block| selectors[block]);
        let (cleanup, clauses) =
            clauses(module, selector.map_or(&[], |selector| body.call_args(selector).get(2..).unwrap_or(&[])));
        let block = pad_block(body, invoke, target)?;
        let pad = body.build(Position::Before(body.first_non_phi(block)?), Op::LandingPad { cleanup }, ty, &clauses);
        in_flight.at_start[block] = Some(pad.into());
    }
    for (inst, query) in queries {
        let exception = in_flight.at(body, body.block_of(inst)?);
        let extract =
            |module: &mut Module| Op::ExtractValue(module.ctx.index_list(&[u32::from(query == Query::Selector)]));
        let (op, operand) = match query {
            Query::Unwind => (Op::Resume, exception),
            Query::Selector if body[inst].ty != Type::I32 => {
                let narrow = body.build(Position::Before(inst), extract(module), Type::I32, &[exception]);
                (Op::Cast(CastOp::SExt), narrow.into())
            }
            _ => (extract(module), exception),
        };
        body[inst].op = op;
        body.set_operands(inst, &[operand]);
    }
    personality
}

/// The clauses that a selector's arguments list. A number starts a filter of one type fewer, or is a cleanup if zero.
fn clauses(module: &mut Module, mut listed: &[Value]) -> (bool, Vec<Value>) {
    let ctx = &mut module.ctx;
    let (mut cleanup, mut clauses) = (false, Vec::new());
    while let [first, rest @ ..] = listed {
        listed = rest;
        match first.as_const().map(|first| ctx.as_int(first).map(|count| count.low_u64() as usize)) {
            Some(None) => clauses.push(*first),
            Some(Some(count @ 1..)) if count - 1 <= rest.len() => {
                let types: Vec<Constant> = rest[..count - 1].iter().filter_map(|ty| ty.as_const()).collect();
                let ty = ctx.array_type(Type::PTR, types.len() as u64);
                clauses.push(ctx.aggregate(ty, &types).into());
                listed = &rest[count - 1..];
            }
            _ => cleanup = true,
        }
    }
    // With nothing listed, an `invoke` caught everything.
    if !cleanup && clauses.is_empty() {
        clauses.push(Constant::NULL.into());
    }
    (cleanup, clauses)
}

/// The block for the pad of `invoke`: its target if only unwinding enters that, or else a new block on the edge.
fn pad_block(body: &mut Body, invoke: Inst, target: Block) -> Option<Block> {
    let is_unwind_edge = |found: flint_ir::Use| match body[found.user].op {
        Op::Invoke(_) => found.index + 1 == body.operands(found.user).len(),
        op => !op.is_terminator(),
    };
    if body.uses(target).all(is_unwind_edge) {
        return Some(target);
    }
    let (from, block) = (body.block_of(invoke)?, body.create_block());
    body.place_block(block, Some(target).filter(|&target| target != body.entry()));
    body.set_name(block, "landing");
    body.build(Position::End(block), Op::Br, Type::VOID, &[target.into()]);
    body.set_operand(invoke, body.operands(invoke).len() - 1, block.into());
    for phi in body.phis(target).collect::<Vec<_>>() {
        if let Some(index) = body.operands(phi).iter().rposition(|&operand| operand == from.into()) {
            body.set_operand(phi, index, block.into());
        }
    }
    Some(block)
}

/// The exception in flight at the start of each block.
struct InFlight {
    at_start: SideTable<Block, Option<Value>>,
    ty: Type,
    none: Value,
}

impl InFlight {
    fn at(&mut self, body: &mut Body, block: Block) -> Value {
        let mut unfilled = Vec::new();
        let value = self.at_without_filling(body, block, &mut unfilled);
        while let Some((phi, block)) = unfilled.pop() {
            for from in body.predecessors(block).collect::<Vec<_>>() {
                let incoming = self.at_without_filling(body, from, &mut unfilled);
                body.push_operands(phi, &[incoming, from.into()]);
            }
        }
        value
    }

    fn at_without_filling(&mut self, body: &mut Body, start: Block, unfilled: &mut Vec<(Inst, Block)>) -> Value {
        let (mut block, mut chain) = (start, Vec::new());
        let value = loop {
            if let Some(known) = self.at_start[block] {
                break known;
            }
            // This also ends the walk round an unreachable cycle.
            self.at_start[block] = Some(self.none);
            chain.push(block);
            match body.predecessors(block).take(2).collect::<Vec<_>>()[..] {
                [] => break self.none,
                [only] => block = only,
                _ => {
                    let phi = body.build(Position::Start(block), Op::Phi, self.ty, &[]);
                    unfilled.push((phi, block));
                    break phi.into();
                }
            }
        };
        chain.into_iter().for_each(|block| self.at_start[block] = Some(value));
        value
    }
}
