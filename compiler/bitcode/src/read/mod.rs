//! Reads a file: finds its module and string table, and checks who wrote it.

mod attributes;
mod constants;
mod function;
mod instructions;
mod metadata;
mod module;
mod stream;
mod types;

use std::fmt;

use flint_ir::{AttrList, AttrSet, Body, GlobalId, MdKind, Module, Symbol, Type, Value};
use rustc_hash::FxHashMap;

use self::metadata::MetadataTable;
use self::stream::{Entry, Record, Stream};
use crate::codes::{MAGIC, WRAPPER_MAGIC, block, simple};

/// The first release whose bitcode is read.
const OLDEST_RELEASE: u32 = 14;

/// How deeply types and constants may nest, as in text.
const MAX_NESTING: usize = 2000;

/// Why bitcode cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// It ends too early.
    Truncated,
    /// It is damaged, as this says.
    Malformed(&'static str),
    /// It has a record or value of this kind and number that is not known.
    Unknown(&'static str, u64),
    /// It was written by this release, which is too old.
    TooOld(String),
    /// Its data layout is invalid, for this reason.
    Layout(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Truncated => write!(f, "invalid bitcode: the file is truncated"),
            Error::Malformed(reason) => write!(f, "invalid bitcode: {reason}"),
            Error::Unknown(what, number) => write!(f, "invalid bitcode: unknown {what} {number}"),
            Error::TooOld(release) => {
                write!(f, "bitcode from {release} is not supported: only LLVM {OLDEST_RELEASE} and later")
            }
            Error::Layout(reason) => write!(f, "invalid bitcode: {reason}"),
        }
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;

fn ensure(condition: bool, reason: &'static str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::Malformed(reason)) }
}

/// The entry of a table that a record refers to.
fn lookup<T: Copy>(table: &[T], index: u64, reason: &'static str) -> Result<T> {
    usize::try_from(index).ok().and_then(|index| table.get(index)).copied().ok_or(Error::Malformed(reason))
}

/// The variant of an enum that a record names.
fn decode<T>(from_code: fn(u64) -> Option<T>, what: &'static str, code: u64) -> Result<T> {
    from_code(code).ok_or(Error::Unknown(what, code))
}

/// Whether the bytes start as bitcode does.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&WRAPPER_MAGIC)
}

/// Reads the module in a bitcode file, and names it `name`. It is neither upgraded nor verified.
pub fn read(bytes: &[u8], name: &str) -> Result<Module> {
    let bytes = unwrapped(bytes)?.strip_prefix(&MAGIC).ok_or(Error::Malformed("the signature is wrong"))?;
    let mut reader = Reader {
        stream: Stream::new(bytes),
        module: Module { id: name.to_owned(), source_filename: name.into(), ..Module::default() },
        strings: &[],
        types: Vec::new(),
        attr_groups: FxHashMap::default(),
        attr_lists: vec![AttrList::EMPTY],
        values: Vec::new(),
        metadata: MetadataTable::default(),
        md_kinds: FxHashMap::default(),
        bundle_tags: Vec::new(),
        scopes: Vec::new(),
        unread_bodies: Default::default(),
        body: Body::default(),
        forward_values: FxHashMap::default(),
    };
    let (mut producer, mut module, mut record) = (None, None, Record::default());
    // What follows the last block may be padding, which is shorter than any block.
    while reader.stream.bits_left() >= 96 && (module.is_none() || reader.strings.is_empty()) {
        match reader.stream.next(&mut record) {
            Ok(Entry::Block(block::IDENTIFICATION)) if module.is_none() => producer = Some(reader.producer()?),
            Ok(Entry::Block(block::MODULE)) => {
                ensure(module.replace(reader.stream.clone()).is_none(), "the file has more than one module")?;
                reader.stream.skip_block()?;
            }
            Ok(Entry::Block(block::STRINGS)) => {
                reader.records(block::STRINGS, |reader, record| {
                    let _: () = reader.strings = record.blob;
                    Ok(())
                })?;
                break;
            }
            Ok(Entry::Block(_)) => reader.stream.skip_block()?,
            other => return Err(other.err().unwrap_or(Error::Malformed("a record is outside any block"))),
        }
    }
    reader.stream = module.ok_or(Error::Truncated)?;
    check_release(producer)?;
    reader.module_block()?;
    reader.module.unique_metadata();
    Ok(reader.module)
}

/// The bitcode inside the wrapper that Darwin's tools put round it.
fn unwrapped(bytes: &[u8]) -> Result<&[u8]> {
    let word = |index: usize| Some(u32::from_le_bytes(*bytes.get(4 * index..)?.first_chunk()?) as usize);
    let inner = || bytes.get(word(2)?..)?.get(..word(3)?);
    if bytes.starts_with(&WRAPPER_MAGIC) { inner().ok_or(Error::Truncated) } else { Ok(bytes) }
}

fn check_release(producer: Option<String>) -> Result<()> {
    let producer = producer.ok_or_else(|| Error::TooOld("a release before LLVM 3.8".to_owned()))?;
    match producer.strip_prefix("LLVM").and_then(|release| Some((release, release.split('.').next()?.parse().ok()?))) {
        Some((release, ..OLDEST_RELEASE)) => Err(Error::TooOld(format!("LLVM {release}"))),
        _ => Ok(()),
    }
}

enum Item<'r, 'a> {
    Record(&'r mut Record<'a>),
    /// An inner block, which must be entered or skipped.
    Block(u64),
}

struct Reader<'a> {
    stream: Stream<'a>,
    module: Module,
    strings: &'a [u8],
    types: Vec<Type>,
    attr_groups: FxHashMap<u64, (u64, AttrSet)>,
    attr_lists: Vec<AttrList>,
    /// The module's values, then those of the function being read.
    values: Vec<Value>,
    metadata: MetadataTable,
    md_kinds: FxHashMap<u64, MdKind>,
    bundle_tags: Vec<Symbol>,
    scopes: Vec<Option<Symbol>>,
    unread_bodies: std::collections::VecDeque<GlobalId>,
    body: Body,
    /// The detached instructions that stand for values used before their definitions.
    forward_values: FxHashMap<u64, flint_ir::Inst>,
}

impl<'a> Reader<'a> {
    /// Reads a block, handing over each item in it.
    fn block(&mut self, id: u64, mut handle: impl FnMut(&mut Self, Item<'_, 'a>) -> Result<()>) -> Result<()> {
        self.stream.enter_block(id)?;
        let mut record = Record::default();
        loop {
            match self.stream.next(&mut record)? {
                Entry::End => return Ok(()),
                Entry::Block(inner) => handle(self, Item::Block(inner))?,
                Entry::Record => handle(self, Item::Record(&mut record))?,
            }
        }
    }

    /// Reads a block that holds only records.
    fn records(&mut self, id: u64, mut handle: impl FnMut(&mut Self, &mut Record<'a>) -> Result<()>) -> Result<()> {
        self.block(id, |reader, item| match item {
            Item::Record(record) => handle(reader, record),
            Item::Block(_) => reader.stream.skip_block(),
        })
    }

    fn producer(&mut self) -> Result<String> {
        let mut producer = String::new();
        self.records(block::IDENTIFICATION, |_, record| match record.code {
            simple::EPOCH => {
                record.next().and_then(|epoch| if epoch == 0 { Ok(()) } else { Err(Error::Unknown("epoch", epoch)) })
            }
            _ => {
                let _: () = producer = String::from_utf8_lossy(&record.text()).into_owned();
                Ok(())
            }
        })?;
        Ok(producer)
    }

    fn ty(&self, record: &mut Record<'_>) -> Result<Type> {
        lookup(&self.types, record.next()?, "a type is not defined")
    }

    fn symbol(&mut self, record: &mut Record<'_>) -> Symbol {
        self.module.ctx.symbol(&record.text())
    }

    fn type_of(&self, value: Value) -> Type {
        self.body.type_of(&self.module.ctx, value)
    }
}
