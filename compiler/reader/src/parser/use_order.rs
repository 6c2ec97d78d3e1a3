//! The directives `uselistorder` and `uselistorder_bb`.
//!
//! Constants and globals have no use lists here, so an order for one is checked and changes nothing.

use flint_ir::{Block, Body, Constant, GlobalId, UseOrder, Value};

use super::Parser;
use crate::error::{Result, ensure, fail};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn use_list_order(&mut self) -> Result<()> {
        let directive = self.advance();
        let (owner, value) = match directive.word {
            "uselistorder" => (self.function, self.typed_value()?),
            _ => self.use_list_block().map(|(function, block)| (Some(function), block.into()))?,
        };
        self.expect(b',', "expected comma in uselistorder directive")?;
        let mut order = self.use_order_of(value)?;
        // How many uses the block had when its address, which counts as one more, was first taken.
        let address = owner.zip(value.as_block()).and_then(|key| self.addresses.uses_before.get(&key).copied());
        let count = match value {
            Value::Const(constant) if self.ctx().as_global(constant).is_some() => self.count_uses(constant),
            Value::Const(_) | Value::Meta(_) => return Ok(()),
            _ => self.body_of(owner).ordered_uses(value).count() + usize::from(address.is_some()),
        };
        ensure(count > 0, directive.at, "value has no uses")?;
        ensure(count > 1, directive.at, "value only has one use")?;
        ensure(count == order.places.len(), directive.at, &format!("wrong number of indexes, expected {count}"))?;
        if let Some(older) = address {
            order.places.remove((count - 1).saturating_sub(older));
        }
        if value.as_const().is_none() {
            self.body_of(owner).set_use_order(&order);
        }
        Ok(())
    }

    /// The body of a function that is finished, or else the one being read.
    fn body_of(&mut self, function: Option<GlobalId>) -> &mut Body {
        let finished = function.and_then(|id| self.module.globals[id].function_mut()?.body.as_deref_mut());
        finished.unwrap_or(&mut self.body)
    }

    /// `{ 1, 0, 2 }`
    fn use_order_of(&mut self, value: Value) -> Result<UseOrder> {
        let at = self.at();
        self.expect(b'{', "expected '{' here")?;
        ensure(!self.is(b'}'), self.at(), "expected non-empty list of uselistorder indexes")?;
        let order = UseOrder { value, places: self.list(b'}', "expected '}' here", Self::u32)? };
        ensure(order.places.len() >= 2, at, "expected >= 2 uselistorder indexes")?;
        ensure(order.is_permutation(), at, "expected distinct uselistorder indexes in range [0, size)")?;
        ensure(!order.places.is_sorted(), at, "expected uselistorder indexes to change the order").map(|()| order)
    }

    fn count_uses(&self, target: Constant) -> usize {
        let (ctx, globals) = (self.ctx(), &self.module.globals);
        let in_constants =
            (0..ctx.constant_count()).flat_map(|at| ctx.constant(Constant::new(at)).operands().iter().copied());
        let bodies = globals.bodies().map(|(_, body)| body).chain([&self.body]);
        let in_code = bodies
            .flat_map(|body| body.all_insts().flat_map(|inst| body.operands(inst)))
            .filter_map(|value| value.as_const());
        let in_globals = globals.iter().flat_map(|(_, global)| global.constants());
        in_constants.chain(in_code).chain(in_globals).filter(|&constant| constant == target).count()
    }

    /// The `@function, %block` of `uselistorder_bb`.
    fn use_list_block(&mut self) -> Result<(GlobalId, Block)> {
        ensure(self.token.has_sigil(b'@'), self.at(), "expected function name in uselistorder_bb")?;
        let name = self.advance();
        self.expect(b',', "expected comma in uselistorder_bb directive")?;
        let label = self.advance();
        let Some(id) = self.defined_global(&name.id()) else {
            return fail(name.at, "invalid function forward reference in uselistorder_bb");
        };
        let global = &self.module.globals[id];
        ensure(global.function().is_some(), name.at, "expected function name in uselistorder_bb")?;
        let Some(body) = global.body() else { return fail(name.at, "invalid declaration in uselistorder_bb") };
        ensure(label.kind != Kind::Number(b'%'), label.at, "invalid numeric label in uselistorder_bb")?;
        ensure(label.kind == Kind::Name(b'%'), label.at, "expected basic block name in uselistorder_bb")?;
        match body.locals().find(|&value| *body.name(value) == *label.unescaped()) {
            Some(Value::Block(block)) => Ok((id, block)),
            Some(_) => fail(label.at, "expected basic block in uselistorder_bb"),
            None => fail(label.at, "invalid basic block in uselistorder_bb"),
        }
    }
}
