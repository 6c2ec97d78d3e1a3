//! The values and blocks of the function being read.
//!
//! A value that is used before its definition gets a detached instruction, which the definition then fills in.

use flint_ir::{Block, GlobalId, Inst, MetaValue, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Parser;
use crate::error::{Result, fail};
use crate::lexer::{Id, Kind};

#[derive(Clone, Copy)]
struct Local {
    value: Value,
    /// Where it was first used, until it is defined.
    undefined: Option<usize>,
}

#[derive(Default)]
pub(super) struct Locals<'a> {
    /// The function, also while a constant expression in it is read.
    pub owner: Option<GlobalId>,
    /// Most locals are numbered, and their numbers are dense. Any other is in `known`.
    numbered: Vec<Option<Local>>,
    known: FxHashMap<Id<'a>, Local>,
    undefined_count: usize,
    next_number: u32,
}

impl<'a> Locals<'a> {
    #[inline]
    fn get_mut(&mut self, id: &Id<'a>) -> Option<&mut Local> {
        match *id {
            Id::Number(number) if let Some(Some(local)) = self.numbered.get_mut(number as usize) => Some(local),
            _ => self.known.get_mut(id),
        }
    }

    #[inline]
    fn insert(&mut self, id: Id<'a>, local: Local, inst_count: usize) {
        /// How far past the instructions read so far a number may be and still count as dense.
        const SLACK: usize = 4096;
        match id {
            Id::Number(number) if (number as usize) < 2 * inst_count + SLACK => {
                self.numbered.resize(self.numbered.len().max(number as usize + 1), None);
                self.numbered[number as usize] = Some(local);
            }
            _ => _ = self.known.insert(id, local),
        }
    }

    /// The undefined local that sorts first, and where it was first used.
    fn first_undefined(&self) -> Option<(Id<'a>, usize)> {
        let numbered = (0..).zip(&self.numbered).filter_map(|(number, local)| Some((Id::Number(number), (*local)?)));
        let all = numbered.chain(self.known.iter().map(|(id, &local)| (id.clone(), local)));
        all.filter_map(|(id, local)| Some((id, local.undefined?))).min()
    }
}

impl<'a> Parser<'a> {
    #[inline]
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

    #[inline]
    fn local(&mut self, id: Id<'a>, ty: Type, at: usize) -> Result<Value> {
        if let Some(&mut local) = self.locals.get_mut(&id) {
            return self.check_type('%', &id, self.type_of(local.value), ty, at).map(|()| local.value);
        }
        let value = match ty {
            Type::LABEL => Value::Block(self.body.create_block()),
            _ if self.ctx().is_first_class(ty) => Value::Inst(self.body.create(Op::Unreachable, ty, &[])),
            _ => return fail(at, "invalid use of a non-first-class type"),
        };
        self.locals.insert(id, Local { value, undefined: Some(at) }, self.body.inst_count());
        self.locals.undefined_count += 1;
        Ok(value)
    }

    pub(super) fn block_named(&mut self, id: Id<'a>, at: usize) -> Result<Block> {
        self.local(id, Type::LABEL, at)?.as_block().map_or_else(|| fail(at, "expected a basic block"), Ok)
    }

    /// Gives a definition its name or number. Returns what stood for it so far, or else what `create` makes.
    #[inline]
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
        let (value, used_before) = match self.locals.get_mut(&id) {
            Some(Local { undefined: None, .. }) if what == "argument" => {
                return fail(at, format!("redefinition of argument '%{id}'"));
            }
            Some(Local { undefined: None, .. }) => {
                return fail(at, format!("multiple definition of local value named '{id}'"));
            }
            Some(local) => {
                let value = std::mem::replace(local, Local { undefined: None, ..*local }).value;
                self.locals.undefined_count -= 1;
                (value, true)
            }
            None => (create(&mut self.body), false),
        };
        self.body.set_fresh_name(value, id.name());
        if !used_before {
            self.locals.insert(id, Local { value, undefined: None }, self.body.inst_count());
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
                self.body.define_forward_reference(inst, op, operands);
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
            && let Some((id, at)) = self.locals.first_undefined()
        {
            return fail(at, format!("use of undefined value '%{id}'"));
        }
        // Clearing costs as much as the table is large, so one huge function must not tax all the others.
        let mut known = std::mem::take(&mut self.locals.known);
        let used = known.len();
        known.clear();
        known.shrink_to(4 * used);
        self.locals.numbered.clear();
        self.locals = Locals { known, numbered: std::mem::take(&mut self.locals.numbered), ..Locals::default() };
        Ok(())
    }
}
