//! The entities of a module.

use flint_ir::{DataLayout, Value};

use super::Parser;
use crate::Options;
use crate::dialect::Era;
use crate::error::{Result, ensure, fail};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn module(&mut self, options: &Options) -> Result<()> {
        while matches!(self.token.word, "target" | "source_filename") {
            self.target_property(options)?;
        }
        options.apply_target(&mut self.module);
        while self.token.kind != Kind::End {
            self.entity(options)?;
        }
        self.finish_attribute_groups();
        self.finish_types()?;
        self.finish_symbols()?;
        self.finish_metadata()?;
        if self.obsolete_debug_info {
            crate::upgrade::drop_debug_info(&mut self.module, &mut self.notes);
        }
        Ok(())
    }

    fn entity(&mut self, options: &Options) -> Result<()> {
        self.promote_quoted_name();
        let token = self.token;
        match (token.kind, token.word) {
            (_, "define" | "declare") => self.function(),
            (_, "attributes") => self.attribute_group(),
            (_, "source_filename") => self.target_property(options),
            (_, "target") if self.is_old() => {
                self.target_property(options).map(|()| options.apply_target(&mut self.module))
            }
            (_, "uselistorder" | "uselistorder_bb") => self.use_list_order(),
            (_, "module") => {
                self.advance();
                self.expect_word("asm", "expected 'module asm'")?;
                let line = self.string()?;
                self.module.asm.extend_from_slice(&line);
                self.module.asm.extend(self.module.asm.last().filter(|&&last| last != b'\n').map(|_| b'\n'));
                Ok(())
            }
            // The list of libraries to link with never had an effect, and LLVM 3.3 removed it.
            (_, "deplibs") if self.is_old() => {
                self.advance();
                self.expect(b'=', "expected '=' after deplibs")?;
                self.expect(b'[', "expected '[' after deplibs")?;
                self.list(b']', "expected ']' at end of list", Self::string).map(drop)
            }
            (_, "type") if self.era == Era::Classic => self.type_definition(None, token.at),
            (Kind::Word, _) if self.is_old() && self.starts_variable() => self.variable_or_alias(None, token.at),
            (Kind::Name(sigil @ (b'%' | b'@')) | Kind::Number(sigil @ (b'%' | b'@')), _) => {
                self.advance();
                self.expect(
                    b'=',
                    if token.kind == Kind::Name(b'@') {
                        "expected '=' in global variable"
                    } else {
                        "expected '=' after name"
                    },
                )?;
                if sigil == b'%' {
                    self.type_definition(Some(token.id()), token.at)
                } else {
                    self.variable_or_alias(Some(token.id()), token.at)
                }
            }
            (Kind::Name(b'$'), _) => self.comdat_definition(),
            (Kind::Name(b'!'), _) => self.named_metadata(),
            (Kind::Punct(b'!'), _) => self.numbered_metadata(),
            (Kind::Number(b'^'), _) => self.summary_entry(),
            _ => self.fail("expected top-level entity"),
        }
    }

    fn target_property(&mut self, options: &Options) -> Result<()> {
        let mut property = self.advance();
        if property.word == "target" {
            ensure(matches!(self.token.word, "triple" | "datalayout"), self.at(), "unknown target property")?;
            property = self.advance();
        }
        self.expect(b'=', &format!("expected '=' after target {}", property.word))?;
        let (at, value) = (self.at(), self.string()?);
        match property.word {
            "source_filename" => self.module.source_filename = value.into_owned(),
            "triple" => self.module.triple = String::from_utf8_lossy(&value).into_owned(),
            _ if options.layout.is_some() => {}
            _ => {
                let text = String::from_utf8_lossy(&value);
                let repaired = |message| {
                    if self.era == Era::Classic {
                        crate::upgrade::old_layout(&text).ok_or(message)
                    } else {
                        Err(message)
                    }
                };
                let layout = DataLayout::parse(&text).or_else(repaired).or_else(|message| fail(at, message))?;
                self.module.ctx.set_layout(layout);
            }
        }
        Ok(())
    }

    /// A summary for link-time optimisation. It is derived from the module, and nothing here uses it.
    fn summary_entry(&mut self) -> Result<()> {
        const NOTE: &str = "ignoring the module summary";
        self.advance();
        self.expect(b'=', "expected '=' here")?;
        ensure(
            self.advance().kind == Kind::Label,
            self.at(),
            "Expected 'gv', 'module', 'typeid', 'flags' or 'blockcount' at the start of summary entry",
        )?;
        let mut depth = 0usize;
        loop {
            match self.advance().kind {
                Kind::Punct(b'(') => depth += 1,
                Kind::Punct(b')') => depth = depth.saturating_sub(1),
                Kind::End | Kind::Error => return self.fail("found end of file while parsing summary entry"),
                _ => {}
            }
            if depth == 0 {
                self.notes.extend((!self.notes.iter().any(|note| note == NOTE)).then(|| NOTE.to_owned()));
                return Ok(());
            }
        }
    }

    /// A directive that orders a use list. It is checked and then has no effect: no result here depends on it.
    pub(super) fn use_list_order(&mut self) -> Result<()> {
        let directive = self.advance();
        let uses = if directive.word == "uselistorder" {
            match self.typed_value()? {
                Value::Const(constant) => self.ctx().as_global(constant).map(|_| self.count_uses(constant)),
                value @ (Value::Inst(_) | Value::Arg(_)) => Some(self.body.uses(value).count()),
                _ => None,
            }
        } else {
            Some(self.use_list_block()?)
        };
        self.expect(b',', "expected comma in uselistorder directive")?;
        let at = self.at();
        self.expect(b'{', "expected '{' here")?;
        ensure(!self.is(b'}'), self.at(), "expected non-empty list of uselistorder indexes")?;
        let mut indices = self.list(b'}', "expected '}' here", Self::u32)?;
        ensure(indices.len() >= 2, at, "expected >= 2 uselistorder indexes")?;
        let unchanged = indices.is_sorted();
        indices.sort_unstable();
        let complete = indices.iter().copied().eq(0..indices.len() as u32);
        ensure(complete, at, "expected distinct uselistorder indexes in range [0, size)")?;
        ensure(!unchanged, at, "expected uselistorder indexes to change the order")?;
        match uses {
            Some(0) => fail(directive.at, "value has no uses"),
            Some(1) => fail(directive.at, "value only has one use"),
            Some(uses) if uses != indices.len() => {
                fail(directive.at, format!("wrong number of indexes, expected {uses}"))
            }
            _ => Ok(()),
        }
    }

    fn count_uses(&self, target: flint_ir::Constant) -> usize {
        let (ctx, globals) = (self.ctx(), &self.module.globals);
        let in_constants = (0..ctx.constant_count())
            .flat_map(|at| ctx.constant(flint_ir::Constant::new(at)).operands().iter().copied());
        let bodies = globals.bodies().map(|(_, body)| body).chain([&self.body]);
        let in_code = bodies
            .flat_map(|body| body.all_insts().flat_map(|inst| body.operands(inst)))
            .filter_map(|value| value.as_const());
        let in_globals = globals.iter().flat_map(|(_, global)| global.constants());
        in_constants.chain(in_code).chain(in_globals).filter(|&constant| constant == target).count()
    }

    /// The `@function, %block` of `uselistorder_bb`, and how many uses that block has.
    fn use_list_block(&mut self) -> Result<usize> {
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
        let mut values = body.blocks().map(Value::Block).chain(body.args()).chain(body.all_insts().map(Value::Inst));
        match values.find(|&value| *body.name(value) == *label.unescaped()) {
            Some(Value::Block(block)) => {
                let address = flint_ir::ConstantKind::BlockAddress(id, block);
                let taken = (0..self.ctx().constant_count())
                    .any(|at| *self.ctx().constant(flint_ir::Constant::new(at)) == address);
                Ok(body.predecessors(block).count() + usize::from(taken))
            }
            Some(_) => fail(label.at, "expected basic block in uselistorder_bb"),
            None => fail(label.at, "invalid basic block in uselistorder_bb"),
        }
    }
}
