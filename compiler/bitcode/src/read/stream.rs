//! The bit stream. Every length is checked against the input that is left, so damage cannot ask for much memory.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Error, Result, ensure};
use crate::codes::{block, stream::*};

#[derive(Clone, Copy)]
enum Encoding {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Array,
    Char6,
    Blob,
}

type Abbreviation = Rc<[Encoding]>;

/// A record's numbers, read from the front.
#[derive(Default)]
pub(super) struct Record<'a> {
    pub code: u64,
    numbers: Vec<u64>,
    read: usize,
    pub blob: &'a [u8],
}

impl Record<'_> {
    pub fn rest(&self) -> &[u64] {
        &self.numbers[self.read..]
    }

    pub fn is_empty(&self) -> bool {
        self.read == self.numbers.len()
    }

    /// The next number of a record that may end before it.
    pub fn optional(&mut self) -> Option<u64> {
        self.numbers.get(self.read).copied().inspect(|_| self.read += 1)
    }

    pub fn next(&mut self) -> Result<u64> {
        self.optional().ok_or(Error::Malformed("a record is too short"))
    }

    pub fn take(&mut self, count: u64) -> Result<&[u64]> {
        ensure(count <= self.rest().len() as u64, "a record is too short")?;
        self.read += count as usize;
        Ok(&self.numbers[self.read - count as usize..self.read])
    }

    /// The rest, as the bytes of a string.
    pub fn text(&mut self) -> Vec<u8> {
        std::iter::from_fn(|| self.optional()).map(|byte| byte as u8).collect()
    }
}

pub(super) enum Entry {
    End,
    /// A block starts, which must be entered or skipped.
    Block(u64),
    Record,
}

#[derive(Clone)]
pub(super) struct Stream<'a> {
    bytes: &'a [u8],
    position: usize,
    id_bits: u32,
    abbreviations: Vec<Abbreviation>,
    outer: Vec<(u32, Vec<Abbreviation>)>,
    /// The abbreviations that every block of a kind starts with.
    inherited: FxHashMap<u64, Vec<Abbreviation>>,
}

impl<'a> Stream<'a> {
    pub fn new(bytes: &'a [u8]) -> Stream<'a> {
        Stream {
            bytes,
            position: 0,
            id_bits: 2,
            abbreviations: Vec::new(),
            outer: Vec::new(),
            inherited: FxHashMap::default(),
        }
    }

    pub fn bits_left(&self) -> u64 {
        (self.bytes.len() * 8).saturating_sub(self.position) as u64
    }

    /// Up to 32 bits.
    #[inline]
    fn fixed(&mut self, bits: u32) -> Result<u64> {
        if u64::from(bits) > self.bits_left() {
            return Err(Error::Truncated);
        }
        let rest = self.bytes.get(self.position / 8..).unwrap_or(&[]);
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        let value = word >> (self.position % 8) & ((1 << bits) - 1);
        self.position += bits as usize;
        Ok(value)
    }

    #[inline]
    pub fn variable(&mut self, bits: u32) -> Result<u64> {
        let (mut value, mut shift, more) = (0, 0, 1 << (bits - 1));
        loop {
            let piece = self.fixed(bits)?;
            value |= (piece & (more - 1)) << shift;
            shift += bits - 1;
            if piece & more == 0 {
                return Ok(value);
            }
            ensure(shift < 64, "a number is too long")?;
        }
    }

    /// How many things follow, each of at least `bits` bits.
    fn count(&mut self, width: u32, bits: u64) -> Result<usize> {
        let count = self.variable(width)?;
        if count > self.bits_left() / bits { Err(Error::Truncated) } else { Ok(count as usize) }
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }

    /// The width of the block's abbreviation numbers, and its length in bits.
    fn block_header(&mut self) -> Result<(u32, usize)> {
        let id_bits = self.variable(4)?;
        self.align();
        let length = self.fixed(32)? * 32;
        ensure((1..=32).contains(&id_bits), "a block's abbreviation width is invalid")?;
        if length > self.bits_left() { Err(Error::Truncated) } else { Ok((id_bits as u32, length as usize)) }
    }

    pub fn skip_block(&mut self) -> Result<()> {
        self.block_header().map(|(_, length)| self.position += length)
    }

    pub fn enter_block(&mut self, id: u64) -> Result<()> {
        let (id_bits, inherited) = (self.block_header()?.0, self.inherited.get(&id).cloned().unwrap_or_default());
        self.outer.push((
            std::mem::replace(&mut self.id_bits, id_bits),
            std::mem::replace(&mut self.abbreviations, inherited),
        ));
        Ok(())
    }

    /// Reads on to the next record, which goes into `record`, or to the start or end of a block.
    pub fn next(&mut self, record: &mut Record<'a>) -> Result<Entry> {
        loop {
            match self.fixed(self.id_bits)? {
                END_BLOCK => {
                    self.align();
                    (self.id_bits, self.abbreviations) =
                        self.outer.pop().ok_or(Error::Malformed("a block ends that never began"))?;
                    return Ok(Entry::End);
                }
                ENTER_BLOCK => match self.variable(8)? {
                    block::INFO => self.block_info()?,
                    id => return Ok(Entry::Block(id)),
                },
                DEFINE_ABBREVIATION => self.abbreviation().map(|abbreviation| self.abbreviations.push(abbreviation))?,
                id => return self.record(id, record).map(|()| Entry::Record),
            }
        }
    }

    fn block_info(&mut self) -> Result<()> {
        let outer_bits = self.id_bits;
        let (mut target, mut record) = (None, Record::default());
        self.id_bits = self.block_header()?.0;
        loop {
            match self.fixed(self.id_bits)? {
                END_BLOCK => break,
                DEFINE_ABBREVIATION => {
                    let (abbreviation, target) =
                        (self.abbreviation()?, target.ok_or(Error::Malformed("an abbreviation is for no block"))?);
                    self.inherited.entry(target).or_default().push(abbreviation);
                }
                id => {
                    ensure(id == UNABBREVIATED, "the block info is invalid")?;
                    self.record(id, &mut record)?;
                    target = if record.code == 1 { record.optional() } else { target };
                }
            }
        }
        self.align();
        self.id_bits = outer_bits;
        Ok(())
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let count = self.count(5, 4)?;
        let encoding = |_| match self.fixed(1)? {
            1 => self.variable(8).map(Encoding::Literal),
            _ => match self.fixed(3)? {
                kind @ (1 | 2) => match (kind, self.variable(5)?) {
                    (_, 0) => Ok(Encoding::Literal(0)),
                    (1, bits @ ..=32) => Ok(Encoding::Fixed(bits as u32)),
                    (_, bits @ 2..=32) => Ok(Encoding::Variable(bits as u32)),
                    _ => Err(Error::Malformed("an abbreviation's width is invalid")),
                },
                3 => Ok(Encoding::Array),
                4 => Ok(Encoding::Char6),
                5 => Ok(Encoding::Blob),
                _ => Err(Error::Malformed("an abbreviation's encoding is unknown")),
            },
        };
        (0..count).map(encoding).collect()
    }

    #[inline]
    fn scalar(&mut self, encoding: Encoding) -> Result<u64> {
        const CHARACTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Literal(value) => Ok(value),
            Encoding::Fixed(bits) => self.fixed(bits),
            Encoding::Variable(bits) => self.variable(bits),
            Encoding::Char6 => self.fixed(6).map(|index| CHARACTERS[index as usize].into()),
            Encoding::Array | Encoding::Blob => Err(Error::Malformed("an abbreviation nests arrays")),
        }
    }

    fn record(&mut self, id: u64, record: &mut Record<'a>) -> Result<()> {
        record.numbers.clear();
        (record.read, record.blob) = (0, &[]);
        if id == UNABBREVIATED {
            record.code = self.variable(6)?;
            return (0..self.count(6, 6)?).try_for_each(|_| self.variable(6).map(|number| record.numbers.push(number)));
        }
        let abbreviation = self.abbreviations.get((id - FIRST_ABBREVIATION) as usize).cloned();
        let abbreviation = abbreviation.ok_or(Error::Malformed("an abbreviation is not defined"))?;
        let mut encodings = abbreviation.iter().copied();
        while let Some(encoding) = encodings.next() {
            match encoding {
                Encoding::Array => {
                    let element = encodings.next().unwrap_or(Encoding::Array);
                    (0..self.count(6, 1)?)
                        .try_for_each(|_| self.scalar(element).map(|number| record.numbers.push(number)))?;
                }
                Encoding::Blob => {
                    let length = self.count(6, 8)?;
                    self.align();
                    record.blob =
                        self.bytes.get(self.position / 8..self.position / 8 + length).ok_or(Error::Truncated)?;
                    self.position += length * 8;
                    self.align();
                }
                scalar => record.numbers.push(self.scalar(scalar)?),
            }
        }
        record.code = record.next()?;
        Ok(())
    }
}
