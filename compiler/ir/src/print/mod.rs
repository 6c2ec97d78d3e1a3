//! Prints IR as text, byte for byte as LLVM 22 does.

mod attributes;
mod constants;
mod globals;
mod instructions;
mod metadata;
mod numbering;
mod types;
mod use_order;

use std::io::Write;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use self::numbering::{LocalNumbers, ModuleNumbers};
use self::use_order::AddressMentions;
use crate::{Body, Context, GlobalId, Inst, Module, SideTable, Type, Value};

/// How to print a module.
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    /// How many threads may print functions at once.
    pub threads: usize,
    /// Whether `uselistorder` directives state the order of the use lists.
    pub use_orders: bool,
}

/// The text of a whole module.
pub fn module(module: &Module) -> Vec<u8> {
    module_with(module, Style::default())
}

/// The text of a whole module, in a given style.
pub fn module_with(module: &Module, style: Style) -> Vec<u8> {
    let mut parts = module_in_parts(module, style);
    if parts.len() == 1 { parts.remove(0) } else { parts.concat() }
}

/// The same in consecutive parts, one from each thread, for a caller that need not join them.
pub fn module_in_parts(module: &Module, style: Style) -> Vec<Vec<u8>> {
    let mut printer = Printer { address_mentions: style.use_orders.then(Default::default), ..Printer::new(module) };
    // A function's directives depend on all the text before them.
    printer.module(if style.use_orders { 1 } else { style.threads.max(1) })
}

/// The text of a type, for a message.
pub fn type_name(module: &Module, ty: Type) -> String {
    Printer::new(module).ty(ty).take_string()
}

/// The text of one instruction, with its indentation, for a message.
pub fn instruction(module: &Module, body: &Body, inst: Inst) -> String {
    Printer::new(module).enter(body).inst(inst).take_string()
}

/// Prints parts of one module into a buffer. Numbering is worked out once, so reuse a printer for many parts.
pub struct Printer<'a> {
    module: &'a Module,
    ctx: &'a Context,
    body: Option<&'a Body>,
    /// These two are shared by the printers that work on one module at once.
    numbers: Arc<OnceLock<ModuleNumbers>>,
    struct_order: Arc<OnceLock<Vec<Type>>>,
    locals: LocalNumbers,
    /// The numbers in functions whose unnamed blocks have their addresses taken.
    addressed: FxHashMap<GlobalId, LocalNumbers>,
    type_texts: SideTable<Type, Option<Box<[u8]>>>,
    /// Present if use-list orders are printed.
    address_mentions: Option<AddressMentions>,
    out: Vec<u8>,
}

impl<'a> Printer<'a> {
    /// A printer with an empty buffer.
    pub fn new(module: &'a Module) -> Printer<'a> {
        Printer {
            module,
            ctx: &module.ctx,
            body: None,
            numbers: Arc::default(),
            struct_order: Arc::default(),
            locals: LocalNumbers::default(),
            addressed: FxHashMap::default(),
            type_texts: SideTable::new(),
            address_mentions: None,
            out: Vec::new(),
        }
    }

    /// Selects the body whose values, blocks and instructions are printed next.
    pub fn enter(&mut self, body: &'a Body) -> &mut Self {
        (self.body, self.locals) = (Some(body), LocalNumbers::new(body));
        self
    }

    /// Empties the buffer and returns what it held.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }

    /// [`Printer::take`], as a string.
    pub fn take_string(&mut self) -> String {
        String::from_utf8_lossy(&self.take()).into_owned()
    }

    /// Appends text as it is.
    #[inline]
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.out.extend_from_slice(text.as_bytes());
        self
    }

    /// Appends a value as an operand: `%x`, `7`, `@f`.
    pub fn value(&mut self, value: Value) -> &mut Self {
        let Some(body) = self.body.filter(|_| value.as_const().is_none()) else {
            return match value {
                Value::Const(constant) => self.constant(constant),
                _ => self.text("<badref>"),
            };
        };
        match (value, body.name(value)) {
            (Value::Meta(operand), _) => self.meta_value(body.meta(operand)),
            (_, []) => match self.locals.get(value) {
                Some(number) => self.text("%").number(number.into()),
                None => self.text("<badref>"),
            },
            (_, name) => self.text("%").identifier(name),
        }
    }

    /// Appends a value after its type: `i32 %x`.
    pub fn typed(&mut self, value: Value) -> &mut Self {
        self.ty(self.type_of(value)).text(" ").value(value)
    }

    fn type_of(&self, value: Value) -> Type {
        match (self.body, value) {
            (_, Value::Const(constant)) => self.ctx.constant_type(constant),
            (Some(body), _) => body.type_of(self.ctx, value),
            (None, _) => Type::VOID,
        }
    }

    fn numbers(&self) -> &ModuleNumbers {
        self.numbers.get_or_init(|| ModuleNumbers::new(self.module))
    }

    fn number(&mut self, number: u64) -> &mut Self {
        if number < 10 {
            self.out.push(b'0' + number as u8);
            return self;
        }
        self.text(itoa::Buffer::new().format(number))
    }

    fn signed(&mut self, number: i64) -> &mut Self {
        self.text_if(number < 0, "-").number(number.unsigned_abs())
    }

    fn format(&mut self, arguments: std::fmt::Arguments<'_>) -> &mut Self {
        // Writing to a vector cannot fail.
        let _ = self.out.write_fmt(arguments);
        self
    }

    #[inline]
    fn text_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.text(text) } else { self }
    }

    fn joined<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            print(self.text_if(index > 0, separator), item);
        }
        self
    }

    fn escaped(&mut self, bytes: &[u8]) -> &mut Self {
        for &byte in bytes {
            match byte {
                b'\\' => self.out.extend_from_slice(b"\\\\"),
                b' '..=b'~' if byte != b'"' => self.out.push(byte),
                _ => self.hex_escape(byte),
            }
        }
        self
    }

    fn hex_escape(&mut self, byte: u8) {
        const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
        self.out.extend_from_slice(&[b'\\', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
    }

    fn quoted(&mut self, bytes: &[u8]) -> &mut Self {
        self.text("\"").escaped(bytes).text("\"")
    }

    fn identifier(&mut self, name: &[u8]) -> &mut Self {
        let plain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_');
        if name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(plain) {
            self.out.extend_from_slice(name);
            return self;
        }
        self.quoted(name)
    }
}
