//! The bit stream: blocks of records of numbers.

use crate::codes::stream::*;

/// Wide enough for the built-in abbreviations and the one that a block may define.
const ID_BITS: u32 = 3;

#[derive(Default)]
pub(super) struct Stream {
    bytes: Vec<u8>,
    pending: u64,
    pending_bits: u32,
    /// Where the length of each open block goes.
    open: Vec<usize>,
}

impl Stream {
    pub fn with_magic() -> Stream {
        Stream { bytes: crate::codes::MAGIC.to_vec(), ..Stream::default() }
    }

    #[inline]
    fn fixed(&mut self, value: u64, bits: u32) {
        self.pending |= value << self.pending_bits;
        self.pending_bits += bits;
        if self.pending_bits >= 32 {
            self.bytes.extend_from_slice(&(self.pending as u32).to_le_bytes());
            (self.pending, self.pending_bits) = (self.pending >> 32, self.pending_bits - 32);
        }
    }

    #[inline]
    pub fn variable(&mut self, mut value: u64, bits: u32) {
        let more = 1 << (bits - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, bits);
            value >>= bits - 1;
        }
        self.fixed(value, bits);
    }

    fn align(&mut self) {
        self.fixed(0, (32 - self.pending_bits) % 32);
    }

    pub fn enter(&mut self, block: u64) {
        self.fixed(ENTER_BLOCK, if self.open.is_empty() { 2 } else { ID_BITS });
        self.variable(block, 8);
        self.variable(ID_BITS.into(), 4);
        self.align();
        self.open.push(self.bytes.len());
        self.fixed(0, 32);
    }

    pub fn leave(&mut self) {
        self.fixed(END_BLOCK, ID_BITS);
        self.align();
        if let Some(at) = self.open.pop() {
            let words = ((self.bytes.len() - at) / 4 - 1) as u32;
            self.bytes[at..at + 4].copy_from_slice(&words.to_le_bytes());
        }
    }

    pub fn record(&mut self, code: u64, numbers: &[u64]) {
        self.text(code, numbers, &[]);
    }

    /// A record of some numbers and then the bytes of a string.
    pub fn text(&mut self, code: u64, numbers: &[u64], text: &[u8]) {
        self.fixed(UNABBREVIATED, ID_BITS);
        self.variable(code, 6);
        self.variable((numbers.len() + text.len()) as u64, 6);
        numbers.iter().copied().chain(text.iter().map(|&byte| byte.into())).for_each(|number| self.variable(number, 6));
    }

    /// A record that ends in raw bytes. That takes an abbreviation, so a block may have only one such record.
    pub fn blob(&mut self, code: u64, numbers: &[u64], blob: &[u8]) {
        const BLOB: u64 = 5;
        self.fixed(DEFINE_ABBREVIATION, ID_BITS);
        self.variable(numbers.len() as u64 + 2, 5);
        for &literal in [code].iter().chain(numbers) {
            self.fixed(1, 1);
            self.variable(literal, 8);
        }
        self.fixed(BLOB << 1, 4);
        self.fixed(FIRST_ABBREVIATION, ID_BITS);
        self.variable(blob.len() as u64, 6);
        self.align();
        self.bytes.extend_from_slice(blob);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.align();
        self.bytes
    }
}
