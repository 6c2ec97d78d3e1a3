//! The functions and variables that a module may declare without defining them.
//!
//! Each file of `libc` and `cxx` has a `find` that knows some names. A name is looked up once, when the program
//! starts. The functions reach memory only through the same checks as the program does.

use std::borrow::Cow;
use std::rc::Rc;

use flint_ir::{Align, Architecture, Context, FloatKind, Global, System};
use rustc_hash::FxHashMap;

use crate::code::CallSite;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::shape::{mask, signed};
use crate::{Result, Stop, Streams, Surroundings, cxx, fault, libc};

/// It gives the first register of its result.
pub(crate) type Function = fn(&mut Machine<'_, '_>, &Call<'_>) -> Result<u64>;

/// What a function returns for "end of file" or failure.
pub(crate) const MINUS_ONE: u64 = u64::MAX;

/// A call of a library function. Indexing gives the first register of an argument, or zero if there is none.
pub(crate) struct Call<'c> {
    ctx: &'c Context,
    pub name: &'c str,
    pub site: &'c CallSite,
    /// Where the caller's registers begin.
    pub base: usize,
    args: [u64; 6],
}

impl std::ops::Index<usize> for Call<'_> {
    type Output = u64;

    fn index(&self, index: usize) -> &u64 {
        &self.args[index]
    }
}

impl Call<'_> {
    /// An argument of type `int`.
    pub fn int(&self, index: usize) -> i32 {
        self[index] as i32
    }

    /// An argument of a signed type whose width depends on the target.
    pub fn signed(&self, index: usize) -> i64 {
        let bits = self.site.args.get(index).map_or(64, |arg| self.ctx.bits_of(arg.value.ty));
        signed(self[index], bits.clamp(1, 64) as u32)
    }

    /// The width of the result's first register.
    pub fn result_bits(&self) -> u32 {
        match self.ctx.bits_of(self.ctx.signature(self.site.ty).0) {
            bits @ 1..64 => bits as u32,
            _ => 64,
        }
    }
}

/// All that the library remembers between calls, outside the program's memory.
pub(crate) struct Library<'s> {
    /// By the index in [`Origin::Builtin`].
    functions: Vec<(Rc<str>, Function)>,
    /// The addresses of the functions and objects that have been needed so far.
    symbols: FxHashMap<String, u64>,
    pub descriptors: libc::Descriptors<'s>,
    pub streams: libc::OpenStreams,
    pub mappings: Vec<libc::Mapping>,
    pub directory: std::path::PathBuf,
    pub environment: libc::Environment<'s>,
    pub process: libc::Process,
    pub clocks: libc::Clocks,
    pub random: libc::Random,
    pub exceptions: cxx::Exceptions,
}

impl<'s> Library<'s> {
    pub fn new(streams: Streams<'s>, surroundings: Surroundings<'s>) -> Library<'s> {
        Library {
            functions: Vec::new(),
            symbols: FxHashMap::default(),
            descriptors: libc::Descriptors::new(streams),
            streams: libc::OpenStreams::default(),
            mappings: Vec::new(),
            directory: surroundings.directory.to_owned(),
            environment: libc::Environment::new(surroundings.variable),
            process: libc::Process::default(),
            clocks: libc::Clocks::new(),
            random: libc::Random::default(),
            exceptions: cxx::Exceptions::default(),
        }
    }

    /// The address of a symbol, if it has been made.
    pub fn known_symbol(&self, name: &str) -> Option<u64> {
        self.symbols.get(name).copied()
    }
}

/// The name that a linker would look for. A leading `\01` only tells the back end not to decorate it.
pub(crate) fn symbol_name(global: &Global) -> Cow<'_, str> {
    String::from_utf8_lossy(global.name().strip_prefix(b"\x01").unwrap_or(global.name()))
}

impl Machine<'_, '_> {
    /// The address of a function, if it is built in.
    pub fn library_function(&mut self, name: &str) -> Result<Option<u64>> {
        if name.starts_with("llvm.") {
            return Ok(None);
        }
        let plain = libc::plain_name(name);
        let Some(function) = cxx::find(plain).or_else(|| libc::find(plain)) else { return Ok(None) };
        let address = self.symbol(name, |machine| {
            machine.library.functions.push((plain.into(), function));
            machine.allocate(0, Align::ONE, Origin::Builtin(machine.library.functions.len() as u32 - 1))
        })?;
        Ok(Some(address))
    }

    /// The address of a variable, if it is built in.
    pub fn library_variable(&mut self, name: &str) -> Result<Option<u64>> {
        let Some(make) = libc::find_variable(name).or_else(|| cxx::find_variable(name)) else { return Ok(None) };
        self.symbol(name, |machine| make(machine, name)).map(Some)
    }

    /// The address of something that exists once, which `make` gives the first time.
    pub fn symbol(&mut self, name: &str, make: impl FnOnce(&mut Self) -> Result<u64>) -> Result<u64> {
        if let Some(address) = self.library.known_symbol(name) {
            return Ok(address);
        }
        let address = make(self)?;
        self.library.symbols.insert(name.to_owned(), address);
        Ok(address)
    }

    pub fn call_library(&mut self, index: u32, site: &CallSite, base: usize) -> Result<()> {
        let (name, function) = self.library.functions[index as usize].clone();
        let mut args = [0; 6];
        for (value, arg) in args.iter_mut().zip(&site.args) {
            if arg.registers > 0 {
                *value = self.registers[base + arg.value.at as usize];
            }
        }
        let call = Call { ctx: self.ctx, name: &name, site, base, args };
        let result = match function(self, &call) {
            Err(Stop::Failed(error)) => {
                self.set_errno(error)?;
                if self.ctx.is_ptr(self.ctx.signature(site.ty).0) { 0 } else { MINUS_ONE }
            }
            result => result?,
        };
        if site.result_registers > 0 {
            self.registers[base + site.result as usize] = result & mask(call.result_bits());
        }
        Ok(())
    }

    /// Gives a result that may take two registers. The function must return what this returns.
    pub fn wide_result(&mut self, call: &Call, [first, second]: [u64; 2]) -> u64 {
        if call.site.result_registers > 1 {
            self.registers[call.base + call.site.result as usize + 1] = second;
        }
        first
    }

    /// Refuses a function whose constants or structures differ between systems, unless the module's are Linux's.
    pub fn require_linux(&self, call: &Call) -> Result<()> {
        let triple = &self.module.triple;
        let is_unusual = matches!(triple.architecture(), Architecture::Mips64 | Architecture::Sparc);
        if matches!(triple.system(), System::Linux | System::Unnamed) && !is_unusual {
            return Ok(());
        }
        self.not_for_target(call)
    }

    pub fn not_for_target<T>(&self, call: &Call) -> Result<T> {
        fault(format!("'@{}' is not built in for the target '{}'", call.name, self.module.triple.as_str()))
    }

    /// The format of C's `long double`.
    pub fn long_double(&self) -> FloatKind {
        let triple = &self.module.triple;
        match triple.architecture() {
            _ if triple.system() == System::Windows => FloatKind::Double,
            Architecture::X86 | Architecture::X86_64 => FloatKind::X86Fp80,
            _ if triple.is_darwin() || self.pointer_size() < 8 => FloatKind::Double,
            _ if triple.is_empty() => FloatKind::X86Fp80,
            Architecture::PowerPc64 => FloatKind::PpcFp128,
            _ => FloatKind::Fp128,
        }
    }

    /// A copy of a C string, without its terminator.
    pub fn text(&self, address: u64) -> Result<Vec<u8>> {
        Ok(self.memory.string(address, u64::MAX)?.to_vec())
    }

    /// Writes a C string and its terminator.
    pub fn put_text(&mut self, address: u64, text: &[u8]) -> Result<()> {
        let target = self.memory.bytes_mut(address, text.len() as u64 + 1)?;
        target[..text.len()].copy_from_slice(text);
        target[text.len()] = 0;
        Ok(())
    }

    /// A new object that holds a C string.
    pub fn new_text(&mut self, text: &[u8], origin: Origin) -> Result<u64> {
        self.allocate_bytes(&[text, &[0]].concat(), origin)
    }

    /// A C string that lasts, and that the program may not change.
    pub fn constant_text(&mut self, text: &str) -> Result<u64> {
        self.symbol(&format!("\"{text}\""), |machine| {
            let address = machine.new_text(text.as_bytes(), Origin::Variable)?;
            machine.memory.protect(address);
            Ok(address)
        })
    }

    /// A new object of zeros that belongs to the library, so the program may not free it.
    pub fn new_object(&mut self, size: u64) -> Result<u64> {
        self.allocate(size, Align::from_log2(4), Origin::Variable)
    }

    /// The one object of this name, which starts as zeros.
    pub fn static_object(&mut self, name: &str, size: u64) -> Result<u64> {
        self.symbol(name, |machine| machine.new_object(size))
    }

    /// A new object of the library that holds these words.
    pub fn new_words(&mut self, words: &[u64]) -> Result<u64> {
        let address = self.new_object(words.len() as u64 * self.pointer_size())?;
        for (index, &word) in (0..).zip(words) {
            self.set_word(address, index, word)?;
        }
        Ok(address)
    }

    /// An element of an array of words: of pointers, `long`s or `size_t`s, which all have one size.
    pub fn word(&self, array: u64, index: i64) -> Result<u64> {
        let size = self.pointer_size();
        Ok(self.memory.load_word(array.wrapping_add_signed(index * size as i64), size)?)
    }

    pub fn signed_word(&self, array: u64, index: i64) -> Result<i64> {
        Ok(signed(self.word(array, index)?, 8 * self.pointer_size() as u32))
    }

    pub fn set_word(&mut self, array: u64, index: i64, value: u64) -> Result<()> {
        let size = self.pointer_size();
        Ok(self.memory.store(array.wrapping_add_signed(index * size as i64), size, &[value])?)
    }

    /// The `int` at an offset from an address.
    pub fn int(&self, address: u64, offset: u64) -> Result<i32> {
        Ok(self.memory.load_word(address.wrapping_add(offset), 4)? as i32)
    }

    pub fn set_int(&mut self, address: u64, offset: u64, value: i32) -> Result<()> {
        Ok(self.memory.store(address.wrapping_add(offset), 4, &[value as u64])?)
    }
}
