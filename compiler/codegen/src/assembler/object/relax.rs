//! Gives each stretch of a chunk its size, and then fills in all that refers to the chunk's own labels.
//!
//! Jumps start short and only grow, so the sizes settle. One that grows may push others out of reach, one at a time,
//! so after a few rounds all that are left become long.

use super::chunk::{Chunk, Key, Piece, Place, Stretch, Sum, fill};
use crate::error::Result;
use crate::machine::Computation;

const MAX_ROUNDS: usize = 24;
const SHORT_JUMP: u64 = 2;

/// For each piece, the bytes of all its stretches before each one, and of all.
struct Layout(Vec<Vec<u64>>);

impl Layout {
    fn offset(&self, place: Place) -> u64 {
        place.offset + self.0[place.piece as usize][place.stretches as usize]
    }

    fn settle(&self, place: &mut Place) {
        *place = Place { offset: self.offset(*place), stretches: 0, ..*place };
    }
}

impl Chunk<'_> {
    /// After this, each place is a plain offset into its piece.
    pub fn settle(&mut self) -> Result<()> {
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        if std::mem::replace(&mut self.is_settled, true) {
            return Ok(());
        }
        // A table may hold distances in the code before it, but code holds none in a later piece.
        let mut layout = Layout(Vec::new());
        for index in 0..self.pieces.len() {
            self.lay_out(index, &mut layout);
            if !self.pieces[index].stretches.is_empty() {
                self.pieces[index].bytes = self.stretched(index, &layout);
            }
        }
        for place in self.names.iter_mut().filter_map(|name| name.1.as_mut()) {
            layout.settle(place);
        }
        let rules = self.frame.iter_mut().flat_map(|frame| &mut frame.rules).map(|rule| &mut rule.0);
        let others =
            self.markers.iter_mut().map(|marker| &mut marker.0).chain(self.rows.iter_mut().map(|row| &mut row.0));
        for place in rules.chain(others).chain(self.fixups.iter_mut().map(|fixup| &mut fixup.place)) {
            layout.settle(place);
        }
        self.resolve_labels()
    }

    fn offset_of(&self, id: u32, layout: &Layout) -> i64 {
        layout.offset(self.names[id as usize].1.expect("a stretch refers only to the chunk's own labels")) as i64
    }

    fn value(&self, sum: Sum, layout: &Layout) -> u64 {
        let [name, minus] = [sum.name, sum.minus].map(|id| id.map_or(0, |id| self.offset_of(id, layout)));
        (name + sum.addend - minus) as u64
    }

    fn lay_out(&self, index: usize, layout: &mut Layout) {
        let stretches = &self.pieces[index].stretches;
        let least = |(_, stretch): &(u64, Stretch)| match stretch {
            Stretch::Align(_) => 0,
            Stretch::Jump { .. } => SHORT_JUMP,
            Stretch::Unsigned(_) => 1,
        };
        let mut sizes: Vec<u64> = stretches.iter().map(least).collect();
        layout.0.push(vec![0; sizes.len() + 1]);
        for round in 0.. {
            let before = &mut layout.0[index];
            for (at, (offset, stretch)) in stretches.iter().enumerate() {
                if let Stretch::Align(align) = *stretch {
                    sizes[at] = (offset + before[at]).next_multiple_of(align) - (offset + before[at]);
                }
                before[at + 1] = before[at] + sizes[at];
            }
            let mut has_grown = false;
            for (at, (offset, stretch)) in stretches.iter().enumerate() {
                let end = (offset + layout.0[index][at + 1]) as i64;
                let needed = match stretch {
                    Stretch::Align(_) => 0,
                    Stretch::Jump { to, .. }
                        if round < MAX_ROUNDS && i8::try_from(self.offset_of(*to, layout) - end).is_ok() =>
                    {
                        SHORT_JUMP
                    }
                    Stretch::Jump { long, .. } => long.len() as u64 + 4,
                    Stretch::Unsigned(sum) => gimli::leb128::write::uleb128_size(self.value(*sum, layout)) as u64,
                };
                has_grown |= needed > sizes[at];
                sizes[at] = sizes[at].max(needed);
            }
            if !has_grown {
                return;
            }
        }
    }

    /// The bytes of a piece with those of its stretches.
    fn stretched(&self, index: usize, layout: &Layout) -> Vec<u8> {
        let (piece @ Piece { bytes: fixed, stretches, .. }, before) = (&self.pieces[index], &layout.0[index]);
        let (mut bytes, mut copied) = (Vec::with_capacity(fixed.len() + before[stretches.len()] as usize), 0);
        for (at, (offset, stretch)) in stretches.iter().enumerate() {
            bytes.extend_from_slice(&fixed[copied..*offset as usize]);
            copied = *offset as usize;
            let (start, size) = (bytes.len(), before[at + 1] - before[at]);
            let end = start + size as usize;
            match stretch {
                Stretch::Align(_) => {
                    bytes.resize(end, 0);
                    if piece.is_executable() {
                        self.target.back_end.pad(&mut bytes[start..]);
                    }
                }
                Stretch::Jump { short, long, to } => {
                    let distance = (self.offset_of(*to, layout) - end as i64) as i32;
                    if size == SHORT_JUMP {
                        bytes.extend([*short, distance as u8]);
                    } else {
                        bytes.extend(long.iter().copied().chain(distance.to_le_bytes()));
                    }
                }
                // A number that has shrunk again keeps its size, with bytes that add nothing.
                Stretch::Unsigned(sum) => {
                    let value = self.value(*sum, layout);
                    bytes.extend(
                        (0..size).map(|byte| (value >> (7 * byte)) as u8 & 0x7f | u8::from(byte + 1 < size) << 7),
                    );
                }
            }
        }
        bytes.extend_from_slice(&fixed[copied..]);
        bytes
    }

    /// Fills in each distance from an instruction to a label of its own piece, which is most of the fixups.
    fn resolve_labels(&mut self) -> Result<()> {
        let mut left = Vec::new();
        for fixup in std::mem::take(&mut self.fixups) {
            let is_distance = |relocation| self.target.back_end.computation(relocation) == Computation::Distance;
            match fixup.sum.name.map(|id| &self.names[id as usize]) {
                Some((Key::Label(_), Some(to)))
                    if to.piece == fixup.place.piece
                        && fixup.sum.minus.is_none()
                        && fixup.relocation.is_some_and(is_distance) =>
                {
                    let distance = to.offset as i64 + fixup.sum.addend - fixup.place.offset as i64;
                    let bytes = &mut self.pieces[to.piece as usize].bytes[fixup.place.offset as usize..];
                    fill(self.target, &fixup, bytes, distance)?;
                }
                _ => left.push(fixup),
            }
        }
        self.fixups = left;
        Ok(())
    }
}
