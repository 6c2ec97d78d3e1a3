//! The values and blocks of the function being read.
//!
//! A value that is used before its definition gets a detached instruction, which the definition then fills in.

use flint_ir::{Block, GlobalId, Inst, MetaValue, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::error::{Result, fail};
use crate::lexer::{Id, Kind};

struct Local {
    value: Value,
    /// Where it was first used, until it is defined.
    undefined: Option<usize>,
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    /// The function, also while a constant expression in it is read.
    pub owner: Option<GlobalId>,
    known: FxHashMap<Id<'a>, Local>,
    undefined_count: usize,
    next_number: u32,
}

impl<'a> Parser<'a> {
    pub(super) fn type_of(&self, value: Value) -> Type {
        self.body.type_of(self.ctx(), value)
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        self.promote_quoted_name();
        match self.token.kind {
            _ if self.function.is_none() => self.constant(ty).map(Value::Const),
            _ if ty == Type::METADATA => {
                self.metadata_operand().map(|meta: MetaValue| Value::Meta(self.body.add_meta(meta)))
            }
            Kind::Name(b'%') | Kind::Number(b'%') => {
                let token = self.advance();
                self.local(token.id(), ty, token.at)
            }
            _ => self.constant(ty).map(Value::Const),
        }
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<Value> {
        let ty = self.ty()?;
        self.value(ty)
    }

    /// `label %block`
    pub(super) fn typed_block(&mut self) -> Result<Value> {
        let (at, value) = (self.at(), self.typed_value()?);
        if value.as_block().is_some() { Ok(value) } else { fail(at, "expected a basic block") }
    }

    fn local(&mut self, id: Id<'a>, ty: Type, at: usize) -> Result<Value> {
        if let Some(local) = self.locals.known.get(&id) {
            return self.check_type('%', &id, self.type_of(local.value), ty, at).map(|()| local.value);
        }
        let value = match ty {
            Type::LABEL => Value::Block(self.body.create_block()),
            _ if self.ctx().is_first_class(ty) => Value::Inst(self.body.create(Op::Unreachable, ty, &[])),
            _ => return fail(at, "invalid use of a non-first-class type"),
        };
        self.locals.known.insert(id, Local { value, undefined: Some(at) });
        self.locals.undefined_count += 1;
        Ok(value)
    }

    pub(super) fn block_named(&mut self, id: Id<'a>, at: usize) -> Result<Block> {
        self.local(id, Type::LABEL, at)?.as_block().map_or_else(|| fail(at, "expected a basic block"), Ok)
    }

    /// Gives a definition its name or number. Returns what stood for it so far, or else what `create` makes.
    fn define(
        &mut self,
        id: Option<Id<'a>>,
        what: &str,
        at: usize,
        create: impl FnOnce(&mut flint_ir::Body) -> Value,
    ) -> Result<(Value, bool)> {
        let next = self.locals.next_number;
        let id = id.filter(|id| !matches!(id, Id::Name(name) if name.is_empty())).unwrap_or(Id::Number(next));
        if let Id::Number(number) = id {
            if number < next {
                let sigil = if what == "label" { "" } else { "%" };
                return fail(at, format!("{what} expected to be numbered '{sigil}{next}' or greater"));
            }
            self.locals.next_number = number.saturating_add(1);
        }
        let (value, used_before) = match self.locals.known.get_mut(&id) {
            Some(Local { undefined: None, .. }) if what == "argument" => {
                return fail(at, format!("redefinition of argument '%{id}'"));
            }
            Some(Local { undefined: None, .. }) => {
                return fail(at, format!("multiple definition of local value named '{id}'"));
            }
            Some(local) => {
                local.undefined = None;
                self.locals.undefined_count -= 1;
                (local.value, true)
            }
            None => (create(&mut self.body), false),
        };
        self.body.set_fresh_name(value, id.name());
        if !used_before {
            self.locals.known.insert(id, Local { value, undefined: None });
        }
        Ok((value, used_before))
    }

    pub(super) fn define_argument(&mut self, index: u32, id: Option<Id<'a>>, at: usize) -> Result<()> {
        self.define(id, "argument", at, |_| Value::Arg(index)).map(drop)
    }

    pub(super) fn define_block(&mut self, id: Option<Id<'a>>, at: usize) -> Result<Block> {
        let (value, _) = self.define(id, "label", at, |body| body.create_block().into())?;
        let Some(block) = value.as_block() else { return fail(at, "unable to create block: the name is a value's") };
        self.body.place_block(block, None);
        Ok(block)
    }

    /// The detached instruction for a definition.
    #[inline]
    pub(super) fn define_inst(
        &mut self,
        id: Option<Id<'a>>,
        op: Op,
        ty: Type,
        operands: &[Value],
        at: usize,
    ) -> Result<Inst> {
        if ty == Type::VOID {
            return match id {
                Some(_) => fail(at, "instructions returning void cannot have a name"),
                None => Ok(self.body.create(op, ty, operands)),
            };
        }
        match self.define(id, "instruction", at, |body| body.create(op, ty, operands).into())? {
            (Value::Inst(inst), false) => Ok(inst),
            (Value::Inst(inst), true) if self.body[inst].ty == ty => {
                self.body[inst].op = op;
                self.body.set_operands(inst, operands);
                Ok(inst)
            }
            (value, _) => {
                fail(at, format!("instruction forward referenced with type '{}'", self.type_name(self.type_of(value))))
            }
        }
    }

    /// Checks that every local was defined, and forgets them.
    pub(super) fn finish_locals(&mut self) -> Result<()> {
        if self.locals.undefined_count > 0
            && let Some((id, at)) =
                self.locals.known.iter().filter_map(|(id, local)| Some((id, local.undefined?))).min()
        {
            return fail(at, format!("use of undefined value '%{id}'"));
        }
        // Clearing costs as much as the table is large, so one huge function must not tax all the others.
        let mut known = std::mem::take(&mut self.locals.known);
        let used = known.len();
        known.clear();
        known.shrink_to(4 * used);
        self.locals = Locals { known, ..Locals::default() };
        Ok(())
    }
}
