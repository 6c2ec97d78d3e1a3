//! A recursive-descent parser. This file holds its state and the steps over single tokens.

mod attributes;
mod block_addresses;
mod calls;
mod constant_expressions;
mod constants;
mod control_flow;
mod debug_nodes;
mod function;
mod globals;
mod instructions;
mod locals;
mod memory;
mod metadata;
pub(crate) mod parallel;
mod symbols;
mod top_level;
mod types;
mod use_order;

use std::borrow::Cow;

use flint_ir::{Align, Body, Context, GlobalId, Module, Symbol, Type};

use self::attributes::AttributeGroups;
use self::block_addresses::BlockAddresses;
use self::locals::Locals;
use self::metadata::MetadataTable;
use self::symbols::Symbols;
use self::types::TypeTable;
use crate::dialect::{Era, Survey};
use crate::error::{Result, ensure, fail};
use crate::lexer::{Kind, Lexer, Token};
use crate::{Loaded, MAX_NESTING, Options};

struct Parser<'a> {
    lexer: Lexer<'a>,
    token: Token<'a>,
    depth: usize,
    era: Era,
    /// Whether the file is certainly old: it has typed pointers and nothing newer than LLVM 3.5.
    classic: bool,
    /// Whether a `load`, `getelementptr` or `call` has stated its type apart from its pointer, as from LLVM 3.7.
    explicit_types: bool,
    /// The target of the latest cast, from which an old alias takes its type.
    last_cast_target: Option<types::Written>,
    typed_pointers: bool,
    /// Whether a debug-info node had a field or value that no longer exists.
    obsolete_debug_info: bool,
    /// Whether variables have been described by records, and by calls. A module keeps to one of those.
    has_debug_records: bool,
    has_debug_calls: bool,
    allow_incomplete: bool,
    module: Module,
    notes: Vec<String>,
    types: TypeTable<'a>,
    symbols: Symbols<'a>,
    addresses: BlockAddresses<'a>,
    groups: AttributeGroups,
    metadata: MetadataTable,
    /// The function whose body is being read.
    function: Option<GlobalId>,
    body: Body,
    locals: Locals<'a>,
    /// With more than one, bodies are read last.
    threads: usize,
    deferred: Vec<parallel::Deferred<'a>>,
}

/// How a file is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Manner {
    InOrder,
    /// The same, and structs with equal members are one type.
    Structural,
    /// An error may then be false.
    InParallel,
}

pub(crate) fn parse(text: &[u8], name: &str, options: &Options, survey: &Survey<'_>, manner: Manner) -> Result<Loaded> {
    let mut lexer = Lexer::new(text);
    let mut parser = Parser {
        token: lexer.next(),
        lexer,
        depth: 0,
        era: survey.era,
        classic: survey.era == Era::Classic && survey.typed_pointers,
        explicit_types: false,
        typed_pointers: survey.typed_pointers,
        obsolete_debug_info: false,
        has_debug_records: false,
        has_debug_calls: false,
        allow_incomplete: options.allow_incomplete,
        last_cast_target: None,
        module: Module { id: name.to_owned(), source_filename: name.into(), ..Module::default() },
        notes: Vec::new(),
        types: TypeTable::new(&survey.type_definitions, manner == Manner::Structural),
        symbols: Symbols::default(),
        addresses: BlockAddresses::default(),
        groups: AttributeGroups::default(),
        metadata: MetadataTable::default(),
        function: None,
        body: Body::default(),
        locals: Locals::default(),
        threads: if manner == Manner::InParallel { options.threads } else { 1 },
        deferred: Vec::new(),
    };
    match parser.module(options) {
        Err(_) if parser.token.kind == Kind::Error && !parser.token.word.is_empty() => parser.fail(parser.token.word),
        result => result.map(|()| Loaded { module: parser.module, notes: parser.notes }),
    }
}

impl<'a> Parser<'a> {
    /// A parser that knows the same names, for reading bodies into a copy of the module.
    fn without_module(&self) -> Parser<'a> {
        Parser {
            lexer: self.lexer.clone(),
            module: Module::default(),
            notes: Vec::new(),
            types: self.types.clone(),
            symbols: self.symbols.clone(),
            addresses: BlockAddresses::default(),
            groups: AttributeGroups::default(),
            metadata: self.metadata.clone(),
            body: Body::default(),
            locals: Locals::default(),
            deferred: Vec::new(),
            ..*self
        }
    }

    fn ctx(&self) -> &Context {
        &self.module.ctx
    }

    fn is_old(&self) -> bool {
        self.era < Era::Opaque
    }

    fn at(&self) -> usize {
        self.token.at
    }

    #[inline]
    fn advance(&mut self) -> Token<'a> {
        let passed = self.token;
        self.lexer.read(&mut self.token);
        passed
    }

    /// Goes on from a later place in the text.
    #[inline]
    fn resume_at(&mut self, position: usize) {
        self.lexer.position = position;
        self.advance();
    }

    /// Reads a bare string as a local name, which it was up to LLVM 2.9.
    #[inline]
    fn promote_quoted_name(&mut self) {
        if self.token.kind == Kind::String && self.era == Era::Classic {
            self.token.kind = Kind::Name(b'%');
        }
    }

    fn peek(&self) -> Token<'a> {
        self.lexer.clone().next()
    }

    fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        fail(self.at(), message)
    }

    #[inline]
    fn is(&self, punct: u8) -> bool {
        self.token.kind == Kind::Punct(punct)
    }

    #[inline]
    fn eat(&mut self, punct: u8) -> bool {
        self.is(punct).then(|| self.advance()).is_some()
    }

    #[inline]
    fn eat_word(&mut self, word: &str) -> bool {
        (self.token.word == word).then(|| self.advance()).is_some()
    }

    /// Takes the current word if `lookup` knows it.
    #[inline]
    fn keyword<T>(&mut self, lookup: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        lookup(self.token.word).inspect(|_| _ = self.advance())
    }

    /// Takes a comma and the word after it, if it is this one.
    fn eat_comma_word(&mut self, word: &str) -> bool {
        self.is(b',') && self.peek().word == word && self.eat(b',') && self.eat_word(word)
    }

    /// Takes a comma, unless it introduces an instruction's metadata.
    fn eat_operand_comma(&mut self) -> bool {
        self.is(b',') && (self.lexer.word_follows() || self.peek().kind != Kind::Name(b'!')) && self.eat(b',')
    }

    #[inline]
    fn expect(&mut self, punct: u8, message: &str) -> Result<()> {
        ensure(self.eat(punct), self.at(), message)
    }

    fn expect_word(&mut self, word: &str, message: &str) -> Result<()> {
        ensure(self.eat_word(word), self.at(), message)
    }

    /// Items separated by commas, and the `close` that ends them. There may be none.
    fn list<T>(&mut self, close: u8, message: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !(items.is_empty() && self.is(close)) {
            items.push(item(self)?);
            if !self.eat(b',') {
                break;
            }
        }
        self.expect(close, message).map(|()| items)
    }

    fn parenthesised<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(b'(', "expected '('")?;
        let result = inner(self)?;
        self.expect(b')', "expected ')'").map(|()| result)
    }

    /// Runs a step that may recurse, within the nesting limit.
    #[inline]
    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return self.fail(format!("nesting is deeper than the limit of {MAX_NESTING} levels"));
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    fn u64(&mut self) -> Result<u64> {
        ensure(self.token.kind == Kind::Integer && self.token.text[0] != b'-', self.at(), "expected integer")?;
        let token = self.advance();
        Ok(token.digits().or_else(|| u64::try_from(constants::integer_value(token.text)?).ok()).unwrap_or(u64::MAX))
    }

    fn u32(&mut self) -> Result<u32> {
        let at = self.at();
        self.u64()?.try_into().or_else(|_| fail(at, "expected 32-bit integer (too large)"))
    }

    fn string(&mut self) -> Result<Cow<'a, [u8]>> {
        ensure(self.token.kind == Kind::String, self.at(), "expected string constant")?;
        Ok(self.advance().unescaped())
    }

    fn symbol(&mut self) -> Result<Symbol> {
        let text = self.string()?;
        Ok(self.module.ctx.symbol(&text))
    }

    /// The number after `align`. Old files write 0 for none.
    fn alignment(&mut self) -> Result<Option<Align>> {
        let at = self.at();
        match self.u64()? {
            0 if self.classic => Ok(None),
            bytes => {
                let Some(align) = Align::new(bytes) else { return fail(at, "alignment is not a power of two") };
                ensure(align <= Align::MAX, at, "huge alignments are not supported yet").map(|()| Some(align))
            }
        }
    }

    fn optional_address_space(&mut self) -> Result<Option<u32>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.expect(b'(', "expected '(' in address space")?;
        let at = self.at();
        let space = match self.token.kind {
            Kind::String => match (&*self.string()?, self.ctx().layout()) {
                (b"A", layout) => layout.alloca_space,
                (b"G", layout) => layout.globals_space,
                (b"P", layout) => layout.program_space,
                (name, _) => return fail(at, format!("invalid symbolic addrspace '{}'", name.escape_ascii())),
            },
            Kind::Integer => self.u32()?,
            _ => return self.fail("expected integer or string constant"),
        };
        ensure(space < 1 << 24, at, "invalid address space, must be a 24-bit integer")?;
        self.expect(b')', "expected ')' in address space").map(|()| Some(space))
    }

    fn type_name(&self, ty: Type) -> String {
        flint_ir::print::type_name(&self.module, ty)
    }
}
