//! Constant expressions. Those that no longer exist are read too, for the upgrade to turn into instructions.

use flint_ir::{BinaryOp, CastOp, ConstExpr, Constant, Flags, FloatPredicate, IntPredicate, Op, Type, Value, fold};

use super::Parser;
use super::instructions::Operation;
use crate::error::{Result, ensure, fail};

impl Parser<'_> {
    pub(super) fn constant_expression(&mut self) -> Result<Constant> {
        const OTHERS: [&str; 10] = [
            "getelementptr",
            "icmp",
            "fcmp",
            "select",
            "fneg",
            "extractelement",
            "insertelement",
            "shufflevector",
            "extractvalue",
            "insertvalue",
        ];
        let (at, word) = (self.at(), self.token.word);
        let known = BinaryOp::from_name(word).map(Op::Binary).or(CastOp::from_name(word).map(Op::Cast));
        ensure(known.is_some() || OTHERS.contains(&word), at, "expected value token")?;
        let supported = known
            .map_or(word.ends_with("element") || matches!(word, "getelementptr" | "shufflevector"), |op| {
                ConstExpr::supports(&op)
            });
        if !supported && !self.is_old() {
            return fail(at, format!("{word} constexprs are no longer supported"));
        }
        self.advance();
        let flags = self.flags(match known {
            Some(Op::Binary(op)) => op.allowed_flags(),
            _ if word == "getelementptr" => Flags::INBOUNDS | Flags::NUW,
            _ => Flags::empty(),
        });
        let inrange = if self.eat_word("inrange") { Some(self.parenthesised(|p| p.int_pair(64))?) } else { None };
        let predicate = match word {
            "icmp" => Some(Op::ICmp(self.predicate(IntPredicate::from_name, "expected icmp predicate (e.g. 'eq')")?)),
            "fcmp" => {
                Some(Op::FCmp(self.predicate(FloatPredicate::from_name, "expected fcmp predicate (e.g. 'oeq')")?))
            }
            _ => None,
        };
        let is_cast = matches!(known, Some(Op::Cast(_)));
        self.expect(
            b'(',
            if is_cast { "expected '(' after constantexpr cast" } else { "expected '(' in constantexpr" },
        )?;
        // Outside a function every operand is a constant, so the instructions' own rules serve.
        let function = self.function.take();
        let operation = self.constant_operation(word, known.or(predicate), at);
        self.function = function;
        let Operation { op, ty, operands, .. } = operation?;
        self.expect(
            b')',
            if is_cast { "expected ')' at end of constantexpr cast" } else { "expected ')' in constantexpr" },
        )?;
        let operands: Box<[Constant]> = operands.iter().filter_map(|operand| operand.as_const()).collect();
        let ctx = &mut self.module.ctx;
        let index_bits = ctx.layout().index_bits(ctx.address_space(ctx.scalar_type(ty)).unwrap_or(0));
        let inrange = inrange.map(|(low, high)| (low.sext_or_trunc(index_bits), high.sext_or_trunc(index_bits)));
        ensure(
            inrange.as_ref().is_none_or(|(low, high)| low.scmp(high).is_lt()),
            at,
            "expected end to be larger than start",
        )?;
        Ok(fold::expression(ctx, ty, ConstExpr { op, flags, operands, inrange }))
    }

    fn constant_operation(&mut self, word: &str, op: Option<Op>, at: usize) -> Result<Operation> {
        match op {
            Some(Op::Cast(op)) => self.cast(op, at.into()),
            Some(op) => {
                let left = self.typed_constant()?;
                self.expect(b',', "expected comma in binary constantexpr")?;
                let right = self.typed_constant()?;
                let ty = self.ctx().constant_type(left);
                ensure(ty == self.ctx().constant_type(right), at, "operands of constexpr must have same type")?;
                let wants_integers = matches!(op, Op::Binary(op) if !op.is_float() && op.float_form().is_none());
                let suits = !wants_integers || self.ctx().is_int(self.ctx().scalar_type(ty));
                ensure(suits, at, "constexpr requires integer or integer vector operands")?;
                self.checked_pair(op, ty, [left, right].map(Value::Const), at)
            }
            None if word == "getelementptr" => self.address(at.into()),
            None => self.value_operation(word),
        }
    }

    /// The type of a constant expression that an alias names without one.
    pub(super) fn untyped_expression(&mut self) -> Result<(Constant, Option<Type>)> {
        self.last_cast_target = None;
        let constant = self.nested(Self::constant_expression)?;
        let written = self.last_cast_target.take();
        Ok((constant, written.map(|written| self.pointee(written)).transpose()?.flatten()))
    }
}
