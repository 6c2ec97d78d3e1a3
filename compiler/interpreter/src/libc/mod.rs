//! The part of the C library that is built in: the streams and the process here, and the rest beside this file.

mod format;
mod math;
mod strings;

use std::io::{BufRead, BufReader, Read, Write};

use flint_ir::{Align, GlobalId, Type};

use crate::code::CallSite;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::shape::mask;
use crate::{Ending, Result, Streams, fault};

/// What a function returns for "end of file" or failure.
const MINUS_ONE: u64 = u64::MAX;
/// Standard output is written when this much is waiting.
const BUFFER_SIZE: usize = 1 << 16;
/// `atexit` fails past this many.
const MAX_EXIT_HANDLERS: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Stream {
    In,
    Out,
    Error,
}

pub(crate) struct Library<'s> {
    stdin: BufReader<&'s mut dyn Read>,
    stdout: &'s mut dyn Write,
    stderr: &'s mut dyn Write,
    waiting: Vec<u8>,
    /// The `FILE` of each stream that the program has named.
    files: Vec<(u64, Stream)>,
    pub exit_handlers: Vec<u64>,
    /// Whether the program called `_exit`, which runs no handlers and no destructors.
    pub ends_at_once: bool,
}

impl<'s> Library<'s> {
    pub fn new(Streams { stdin, stdout, stderr }: Streams<'s>) -> Library<'s> {
        Library {
            stdin: BufReader::new(stdin),
            stdout,
            stderr,
            waiting: Vec::new(),
            files: Vec::new(),
            exit_handlers: Vec::new(),
            ends_at_once: false,
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        let written = self.stdout.write_all(&std::mem::take(&mut self.waiting)).and_then(|()| self.stdout.flush());
        written.or_else(|error| fault(format!("cannot write standard output: {error}")))
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<u64> {
        match stream {
            Stream::In => return Ok(MINUS_ONE),
            Stream::Out => self.waiting.extend_from_slice(bytes),
            Stream::Error => self.flush().map(|()| _ = self.stderr.write_all(bytes))?,
        }
        if self.waiting.len() >= BUFFER_SIZE { self.flush() } else { Ok(()) }.map(|()| bytes.len() as u64)
    }

    fn stream(&self, file: u64) -> Result<Stream> {
        self.files
            .iter()
            .find(|known| known.0 == file)
            .map_or_else(|| fault("a stream is none of the standard ones"), |known| Ok(known.1))
    }

    /// Up to `limit` bytes of standard input, or up to the end of a line.
    fn read(&mut self, limit: u64, one_line: bool) -> Vec<u8> {
        let (mut bytes, mut input) = (Vec::new(), (&mut self.stdin).take(limit));
        // A read that fails ends the input, as it does in C.
        let _ = if one_line { input.read_until(b'\n', &mut bytes) } else { input.read_to_end(&mut bytes) };
        bytes
    }
}

impl Machine<'_, '_> {
    /// The address of `stdin`, `stdout` or `stderr`, under Darwin's names too.
    pub fn library_variable(&mut self, name: &[u8]) -> Result<Option<u64>> {
        let stream = match name {
            b"stdin" | b"__stdinp" => Stream::In,
            b"stdout" | b"__stdoutp" => Stream::Out,
            b"stderr" | b"__stderrp" => Stream::Error,
            _ => return Ok(None),
        };
        let (file, variable) = (
            self.allocate(0, Align::ONE, Origin::Variable)?,
            self.allocate(self.pointer_size(), Align::from_log2(3), Origin::Variable)?,
        );
        self.library.files.push((file, stream));
        self.store_value(variable, Type::PTR, &[file]).map(|()| Some(variable))
    }

    pub fn call_library(&mut self, id: GlobalId, site: &CallSite, base: usize) -> Result<()> {
        // A leading `\01` only tells the back end not to decorate the name.
        let name = String::from_utf8_lossy(self.module.globals[id].name());
        let name = name.trim_start_matches('\x01');
        if self.math_function(name, site, base)? {
            return Ok(());
        }
        let arg = |index: usize| {
            site.args
                .get(index)
                .filter(|arg| arg.registers > 0)
                .map_or(0, |arg| self.registers[base + arg.value.at as usize])
        };
        let args: [u64; 4] = std::array::from_fn(arg);
        let mut result = self.string_function(name, args)?;
        result = if result.is_some() { result } else { self.stream_function(name, args)? };
        result = if result.is_some() { result } else { self.print_function(name, args, site, base)? };
        let result = result.map_or_else(|| self.process_function(name, args), Ok)?;
        if site.result_registers > 0 {
            let bits = Some(self.ctx.bits_of(self.ctx.signature(site.ty).0) as u32).filter(|&bits| bits > 0);
            self.registers[base + site.result as usize] = result & mask(bits.unwrap_or(64));
        }
        Ok(())
    }

    fn text(&self, address: u64) -> Result<Vec<u8>> {
        self.memory.string(address, u64::MAX).map(<[u8]>::to_vec).map_err(|bad| self.bad_access(bad))
    }

    fn put_bytes(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.memory.write(address, bytes).map_err(|bad| self.bad_access(bad))
    }

    fn stream_function(&mut self, name: &str, [a, b, c, d]: [u64; 4]) -> Result<Option<u64>> {
        Ok(Some(match name {
            "puts" => self.library.write(Stream::Out, &[self.text(a)?, vec![b'\n']].concat())?,
            "fputs" => self.library.write(self.library.stream(b)?, &self.text(a)?)?,
            "putchar" => self.library.write(Stream::Out, &[a as u8]).map(|_| a & 0xff)?,
            "putc" | "fputc" | "_IO_putc" => {
                self.library.write(self.library.stream(b)?, &[a as u8]).map(|_| a & 0xff)?
            }
            "fwrite" => {
                let bytes = self.memory.bytes(a, b.saturating_mul(c)).map_err(|bad| self.bad_access(bad))?;
                self.library.write(self.library.stream(d)?, bytes).map(|_| c)?
            }
            "write" if matches!(a, 1 | 2) => {
                let bytes = self.memory.bytes(b, c).map_err(|bad| self.bad_access(bad))?;
                self.library.write(if a == 1 { Stream::Out } else { Stream::Error }, bytes)?
            }
            "fflush" => self.library.flush().map(|()| 0)?,
            "getchar" | "getc" | "fgetc" => self.library.read(1, false).first().map_or(MINUS_ONE, |&byte| byte.into()),
            "fgets" => match self.library.read((b as u32).saturating_sub(1).into(), true) {
                line if line.is_empty() => 0,
                line => self.put_bytes(a, &[line, vec![0]].concat()).map(|()| a)?,
            },
            "fread" => {
                let bytes = self.library.read(b.saturating_mul(c), false);
                self.put_bytes(a, &bytes).map(|()| (bytes.len() as u64).checked_div(b).unwrap_or(0))?
            }
            "feof" => (self.library.stream(a)? == Stream::In
                && self.library.stdin.fill_buf().is_ok_and(<[u8]>::is_empty))
            .into(),
            "ferror" => self.library.stream(a).map(|_| 0)?,
            _ => return Ok(None),
        }))
    }

    fn process_function(&mut self, name: &str, [a, b, c, d]: [u64; 4]) -> Result<u64> {
        let mut allocate = |size: u64, align: u64| {
            self.memory.allocate(size, Align::covering(align.max(16)), Origin::Heap).unwrap_or(0)
        };
        match name {
            "malloc" | "_Znwm" | "_Znam" | "_Znwj" | "_Znaj" => Ok(allocate(a, 0)),
            "calloc" => Ok(allocate(a.saturating_mul(b), 0)),
            "aligned_alloc" | "memalign" => Ok(allocate(b, a)),
            "realloc" => {
                let (new, old_size) = (allocate(b, 0), self.memory.object_at(a).map_or(0, |object| object.1));
                if new != 0 {
                    self.memory.copy(new, a, old_size.min(b)).map_err(|bad| self.bad_access(bad))?;
                    self.memory.free(a)?;
                }
                Ok(new)
            }
            "free" | "_ZdlPv" | "_ZdaPv" | "_ZdlPvm" | "_ZdaPvm" => self.memory.free(a).map(|()| 0),
            "atexit" if self.library.exit_handlers.len() == MAX_EXIT_HANDLERS => Ok(MINUS_ONE),
            "atexit" => {
                self.library.exit_handlers.push(a);
                Ok(0)
            }
            "exit" | "_exit" | "_Exit" => {
                self.library.ends_at_once = name != "exit";
                self.frames.clear();
                Err(Ending::Status(a as i32))
            }
            "abort" => Err(Ending::Abort),
            "__assert_fail" => {
                let [condition, file, function] = [a, b, d].map(|text| self.text(text).unwrap_or_default());
                let line = format!(":{c}: ").into_bytes();
                self.library.write(
                    Stream::Error,
                    &[&file, &line, &function, &b": Assertion `"[..], &condition, b"' failed.\n"].concat(),
                )?;
                Err(Ending::Abort)
            }
            _ => fault(format!("unknown external function '@{name}'")),
        }
    }
}
