//! Terminators and exception handling.

use flint_ir::{Block, Op, Type, TypeKind, Value};
use rustc_hash::FxHashSet;

use super::Parser;
use super::instructions::Operation;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};

fn terminator(op: Op, operands: &[Value]) -> Operation {
    Operation::new(op, Type::VOID, operands)
}

impl Parser<'_> {
    pub(super) fn control_flow(&mut self, word: &str, block: Block, at: usize) -> Result<Operation> {
        Ok(match word {
            "ret" => self.ret(block)?,
            "switch" => self.switch()?,
            "unreachable" => terminator(Op::Unreachable, &[]),
            "resume" => terminator(Op::Resume, &[self.typed_value()?]),
            // The upgrade of exception handling finds the exception that is in flight.
            "unwind" if self.era == Era::Classic => terminator(Op::Resume, &[]),
            "indirectbr" => {
                let (at, address) = (self.at(), self.typed_value()?);
                self.expect(b',', "expected ',' after indirectbr address")?;
                self.expect(b'[', "expected '[' with indirectbr")?;
                ensure(self.ctx().is_ptr(self.type_of(address)), at, "indirectbr address must have pointer type")?;
                let targets = self.list(b']', "expected ']' at end of block list", Self::typed_block)?;
                terminator(Op::IndirectBr, &[vec![address], targets].concat())
            }
            "landingpad" => self.landing_pad()?,
            "catchret" => {
                self.expect_word("from", "expected 'from' after catchret")?;
                let pad = self.value(Type::TOKEN)?;
                self.expect_word("to", "expected 'to' in catchret")?;
                terminator(Op::CatchRet, &[pad, self.typed_block()?])
            }
            "cleanupret" => {
                self.expect_word("from", "expected 'from' after cleanupret")?;
                let mut ret = terminator(Op::CleanupRet, &[self.value(Type::TOKEN)?]);
                ret.operands.extend(self.unwind_target(word)?);
                ret
            }
            "catchswitch" => {
                let parent = self.parent_pad(word)?;
                let handlers = self.list(b']', "expected ']' after catchswitch labels", Self::typed_block)?;
                let unwind = self.unwind_target(word)?;
                let operands: Vec<Value> = [parent].into_iter().chain(unwind).chain(handlers).collect();
                Operation::new(Op::CatchSwitch { unwinds: unwind.is_some() }, Type::TOKEN, &operands)
            }
            "catchpad" | "cleanuppad" => {
                let parent = self.parent_pad(word)?;
                let args = self.list(b']', "expected ',' in argument list", Self::typed_value)?;
                Operation::new(
                    if word == "catchpad" { Op::CatchPad } else { Op::CleanupPad },
                    Type::TOKEN,
                    &[vec![parent], args].concat(),
                )
            }
            _ => return fail(at, "expected instruction opcode"),
        })
    }

    fn ret(&mut self, block: Block) -> Result<Operation> {
        let expected =
            self.function.map_or(Type::VOID, |id| self.ctx().signature(self.module.globals[id].value_type).0);
        let (at, ty) = (self.at(), self.result_type()?.ty);
        let mut values = if ty == Type::VOID { Vec::new() } else { vec![self.value(ty)?] };
        if ty == expected {
            return Ok(terminator(Op::Ret, &values));
        }
        // LLVM 2.6 could return a struct's members as a list.
        while self.era == Era::Classic && self.eat_operand_comma() {
            values.push(self.typed_value()?);
        }
        let types: Vec<Type> = values.iter().map(|&value| self.type_of(value)).collect();
        let ctx = self.ctx();
        let lists_members = ctx.is_aggregate(expected)
            && ctx.element_count(expected) == Some(types.len() as u64)
            && (0..).zip(&types).all(|(index, &ty)| ctx.element_type(expected, index) == Some(ty));
        if self.era != Era::Classic || values.is_empty() || !lists_members {
            return fail(at, format!("value doesn't match function result type '{}'", self.type_name(expected)));
        }
        let mut whole = Value::Const(self.module.ctx.undef(expected));
        for (index, value) in (0..).zip(values) {
            let op = Op::InsertValue(self.module.ctx.index_list(&[index]));
            whole = self.helper(block, Operation::new(op, expected, &[whole, value]));
        }
        Ok(terminator(Op::Ret, &[whole]))
    }

    pub(super) fn branch(&mut self) -> Result<Operation> {
        let (at, first) = (self.at(), self.typed_value()?);
        if first.as_block().is_some() {
            return Ok(terminator(Op::Br, &[first]));
        }
        ensure(self.type_of(first) == Type::I1, at, "branch condition must have 'i1' type")?;
        self.expect(b',', "expected ',' after branch condition")?;
        let then = self.typed_block()?;
        self.expect(b',', "expected ',' after true destination")?;
        Ok(terminator(Op::Br, &[first, then, self.typed_block()?]))
    }

    fn switch(&mut self) -> Result<Operation> {
        let (at, value) = (self.at(), self.typed_value()?);
        self.expect(b',', "expected ',' after switch condition")?;
        let mut switch = terminator(Op::Switch, &[value, self.typed_block()?]);
        self.expect(b'[', "expected '[' with switch table")?;
        ensure(self.ctx().is_int(self.type_of(value)), at, "switch condition must have integer type")?;
        let mut seen = FxHashSet::default();
        while !self.eat(b']') {
            let (at, case) = (self.at(), self.typed_value()?);
            self.expect(b',', "expected ',' after case value")?;
            switch.operands.extend([case, self.typed_block()?]);
            ensure(seen.insert(case), at, "duplicate case value in switch")?;
            ensure(
                case.as_const().is_some_and(|c| self.ctx().as_int(c).is_some()),
                at,
                "case value is not a constant integer",
            )?;
        }
        Ok(switch)
    }

    fn landing_pad(&mut self) -> Result<Operation> {
        let ty = self.ty()?;
        // Until LLVM 3.7 each landing pad named the personality.
        if self.is_old() && self.eat_word("personality") {
            let personality = self.typed_constant()?;
            if let Some(function) = self.function.and_then(|id| self.module.globals[id].function_mut()) {
                function.personality = Some(personality);
            }
        }
        let mut pad = Operation::new(Op::LandingPad { cleanup: self.eat_word("cleanup") }, ty, &[]);
        while matches!(self.token.word, "catch" | "filter") {
            let word = self.advance().word;
            let (at, clause) = (self.at(), self.typed_value()?);
            if matches!(self.ctx().type_kind(self.type_of(clause)), TypeKind::Array { .. }) != (word == "filter") {
                return fail(at, format!("'{word}' clause has an invalid type"));
            }
            ensure(clause.as_const().is_some(), at, "clause argument must be a constant")?;
            pad.operands.push(clause);
        }
        Ok(pad)
    }

    /// `within %parent [`
    fn parent_pad(&mut self, word: &str) -> Result<Value> {
        self.expect_word("within", &format!("expected 'within' after {word}"))?;
        let is_scope = self.token.has_sigil(b'%') || self.token.word == "none" && word != "catchpad";
        ensure(is_scope, self.at(), &format!("expected scope value for {word}"))?;
        let parent = self.value(Type::TOKEN)?;
        self.expect(b'[', &format!("expected '[' in {word}")).map(|()| parent)
    }

    fn unwind_target(&mut self, word: &str) -> Result<Option<Value>> {
        self.expect_word("unwind", &format!("expected 'unwind' in {word}"))?;
        if self.eat_word("to") {
            return self.expect_word("caller", &format!("expected 'caller' in {word}")).map(|()| None);
        }
        self.typed_block().map(Some)
    }
}
