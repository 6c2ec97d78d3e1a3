//! The assembler's names for a module's globals and blocks, and whether each can be reached directly.

use flint_ir::{self as ir, ConstantKind, GlobalKind, Linkage};
use rustc_hash::FxHashMap;

use crate::lir::Symbol;
use crate::target::{Relocation, Target};

/// The symbols of one module.
pub struct Symbols {
    globals: Vec<Symbol>,
    taken_blocks: FxHashMap<ir::GlobalId, Vec<ir::Block>>,
    block_labels: FxHashMap<(ir::GlobalId, ir::Block), Symbol>,
    public_prefix: &'static str,
    private_prefix: &'static str,
    /// Whether even a symbol from elsewhere has an address that the static linker settles.
    all_local: bool,
    binds_library_eagerly: bool,
}

/// Bytes as assembly text. Each is one character, until [`into_bytes`] turns the finished text back.
pub fn text_of(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| char::from(byte)).collect()
}

/// The inverse of [`text_of`].
pub fn into_bytes(text: String) -> Vec<u8> {
    if text.is_ascii() {
        return text.into_bytes();
    }
    text.chars().map(|byte| u8::try_from(byte).expect("assembly text has a character for each byte")).collect()
}

/// A name in quotes, if it needs them.
pub fn quote(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.$".contains(byte);
    let text = text_of(name);
    if name.iter().all(is_plain)
        && name.first().is_some_and(|first| !first.is_ascii_digit() && *first != b'$')
        && name != b"."
    {
        return text;
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

/// The inverse of [`quote`].
pub fn unquote(name: &str) -> Vec<u8> {
    let Some(inner) = name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) else { return name.into() };
    let (mut bare, mut characters) = (String::new(), inner.chars());
    while let Some(character) = characters.next() {
        match (character, character == '\\') {
            (_, true) => bare.extend(characters.next().map(|escaped| if escaped == 'n' { '\n' } else { escaped })),
            (plain, false) => bare.push(plain),
        }
    }
    into_bytes(bare)
}

/// A symbol's name with text around it, inside the quotes if it has any.
pub fn decorate(prefix: &str, name: &str, suffix: &str) -> String {
    match name.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
        Some(bare) => format!("\"{prefix}{bare}{suffix}\""),
        None => format!("{prefix}{name}{suffix}"),
    }
}

/// The global at the bottom of a constant's casts and offsets.
pub fn underlying_global(ctx: &ir::Context, mut constant: ir::Constant) -> Option<ir::GlobalId> {
    while let ConstantKind::Expr(expr) = ctx.constant(constant) {
        constant = *expr.operands.first()?;
    }
    ctx.constant(constant).global()
}

/// Whether a name has the form of the compiler's own private labels, such as `BB3_7`.
fn is_like_a_label(name: &[u8]) -> bool {
    let numbers = &name[name.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()..];
    numbers.first().is_some_and(u8::is_ascii_digit)
        && numbers.contains(&b'_')
        && numbers.iter().all(|&byte| byte.is_ascii_digit() || byte == b'_')
}

/// Whether the static linker can work out the distance from the code to a global.
fn is_direct(global: &ir::Global, target: &Target) -> bool {
    let is_settled = global.is_dso_local()
        && global.linkage != Linkage::ExternWeak
        && !matches!(global.kind, GlobalKind::IFunc(_))
        && global.attachment(ir::MdKind::ABSOLUTE_SYMBOL).is_none();
    if target.is_darwin() {
        let is_final = !global.is_declaration()
            && !global.linkage.is_weak_for_linker()
            && global.linkage != Linkage::AvailableExternally;
        return is_final || is_settled && target.facts.symbols.undefined;
    }
    // The linker knows nothing of `dso_local`, and takes whatever a shared library exports to be replaceable.
    is_settled && (global.is_implicitly_dso_local() || !target.may_be_shared())
}

impl Symbols {
    pub fn new(module: &ir::Module, target: &Target) -> Symbols {
        let mut symbols = Symbols {
            globals: vec![Symbol { name: "".into(), local: false, binds_eagerly: false }; module.globals.count()],
            taken_blocks: FxHashMap::default(),
            block_labels: FxHashMap::default(),
            public_prefix: if target.is_darwin() { "_" } else { "" },
            private_prefix: target.private_prefix(),
            all_local: target.copies_external_data
                && (target.relocation == Relocation::Static && (target.facts.symbols.null || !target.is_darwin())
                    || !target.is_darwin() && target.relocation != Relocation::Pic),
            binds_library_eagerly: target.binds_library_eagerly,
        };
        let mut unnamed = 0;
        for (id, global) in module.globals.iter() {
            let private = if global.linkage == Linkage::Private { symbols.private_prefix } else { "" };
            let prefix = [private, symbols.public_prefix].concat().into_bytes();
            let name = match global.name() {
                [] => {
                    unnamed += 1;
                    [prefix, format!("__unnamed_{unnamed}").into_bytes()].concat()
                }
                // This mark asks for the rest exactly as it is.
                [1, verbatim @ ..] => verbatim.to_vec(),
                name if !private.is_empty() && is_like_a_label(name) => [&prefix, name, b".global"].concat(),
                name => [&prefix, name].concat(),
            };
            let name = quote(&name);
            let is_out_of_reach = global.linkage == Linkage::ExternWeak && !target.facts.symbols.null;
            let local = symbols.all_local && !is_out_of_reach || is_direct(global, target) || symbols.is_private(&name);
            let attrs = global.function().map(|function| module.ctx.attr_list_data(function.attrs).function);
            let binds_eagerly = attrs.is_some_and(|attrs| module.ctx.has_attr(attrs, ir::AttrKind::NonLazyBind));
            symbols.globals[id.index()] = Symbol { name: name.into(), local, binds_eagerly };
        }
        for index in 0..module.ctx.constant_count() {
            if let ConstantKind::BlockAddress(id, block) = *module.ctx.constant(ir::Constant::new(index)) {
                symbols.taken_blocks.entry(id).or_default().push(block);
                let name = format!("{}address{}_{}", symbols.private_prefix, id.index(), block.index()).into();
                symbols.block_labels.insert((id, block), Symbol { name, local: true, binds_eagerly: false });
            }
        }
        symbols
    }

    /// Whether the assembler keeps a name out of the symbol table.
    pub fn is_private(&self, name: &str) -> bool {
        name.trim_start_matches('"').starts_with(self.private_prefix)
    }

    pub fn global(&self, id: ir::GlobalId) -> &Symbol {
        &self.globals[id.index()]
    }

    /// A function or variable of the run-time library, which the module may know itself.
    pub fn library(&self, module: &ir::Module, name: &str) -> Symbol {
        match module.globals.find(name) {
            Some(id) => self.global(id).clone(),
            None => Symbol {
                name: quote(format!("{}{name}", self.public_prefix).as_bytes()).into(),
                local: self.all_local,
                binds_eagerly: self.binds_library_eagerly,
            },
        }
    }

    /// The label of a block whose address is taken.
    pub fn block(&self, function: ir::GlobalId, block: ir::Block) -> &Symbol {
        &self.block_labels[&(function, block)]
    }

    /// The blocks of a function that some `blockaddress` names.
    pub fn taken_blocks(&self, function: ir::GlobalId) -> &[ir::Block] {
        self.taken_blocks.get(&function).map_or(&[], Vec::as_slice)
    }
}
