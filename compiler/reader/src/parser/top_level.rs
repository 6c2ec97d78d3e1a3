//! The entities of a module.

use flint_ir::DataLayout;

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
        if self.threads > 1 {
            self.read_deferred_bodies()?;
        }
        self.finish_attribute_groups();
        self.finish_types()?;
        self.finish_block_addresses()?;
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
                    ensure(self.deferred.is_empty(), token.at, "a body may have used this type before it was defined")?;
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
            "triple" => self.module.triple = flint_ir::Triple::new(&String::from_utf8_lossy(&value)),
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
}
