//! An index of the input, which says on which lines a pattern can match.
//!
//! Each DAG or NOT directive of a group searches the group's whole region, so a long group would cost its size times that
//! region. The index is a trie of the input's suffixes that grows only along the literals that are looked up.

use std::ops::Range;

use memchr::{memchr, memrchr};
use rustc_hash::FxHashMap;

/// The index is built once searches have covered the input this often, which is about what building it costs.
const PASSES_BEFORE_INDEXING: usize = 32;
/// Trying this few places is cheaper than telling them apart.
const FEW_PLACES: usize = 8;
/// The trie stops growing at this many places for each byte of the input. Its answers are then wider, but still right.
const PLACES_PER_BYTE: usize = 16;

/// The places where one string starts in the input, as a range of [`Index::places`].
#[derive(Clone)]
struct Node {
    places: Range<usize>,
    has_children: bool,
}

pub(super) struct Index<'s> {
    input: &'s [u8],
    ignore_case: bool,
    /// The bytes that were searched without the index.
    searched: usize,
    /// The places of every node, each node's in ascending order.
    places: Vec<u32>,
    nodes: Vec<Node>,
    /// By parent and byte.
    children: FxHashMap<(usize, u8), usize>,
}

impl<'s> Index<'s> {
    pub(super) fn new(input: &'s [u8], ignore_case: bool) -> Self {
        Index { input, ignore_case, searched: 0, places: Vec::new(), nodes: Vec::new(), children: FxHashMap::default() }
    }

    /// Notes the cost of a search that went without the index.
    pub(super) fn count_search(&mut self, bytes: usize) {
        self.searched = self.searched.saturating_add(bytes);
    }

    /// Whether searches have cost enough for the index to pay.
    pub(super) fn is_worthwhile(&self) -> bool {
        self.searched / PASSES_BEFORE_INDEXING > self.input.len() && u32::try_from(self.input.len()).is_ok()
    }

    /// In order, the lines of `region` that may hold all of `literals`, cut to the region. `None` without a literal.
    pub(super) fn lines(
        &mut self,
        literals: &[Vec<u8>],
        region: Range<usize>,
    ) -> Option<impl Iterator<Item = Range<usize>>> {
        let rarest = literals.iter().map(|literal| self.look_up(literal)).min_by_key(Range::len)?;
        let (input, mut places, mut from) = (self.input, &self.places[rarest], region.start);
        Some(std::iter::from_fn(move || {
            places = &places[places.partition_point(|&place| (place as usize) < from)..];
            let place = places.first().map(|&place| place as usize).filter(|&place| place < region.end)?;
            let start = memrchr(b'\n', &input[from..place]).map_or(from, |offset| from + offset + 1);
            let end = memchr(b'\n', &input[place..region.end]).map_or(region.end, |offset| place + offset);
            from = end + 1;
            Some(start..end)
        }))
    }

    /// A range of [`Index::places`] that has every place where `literal` starts, and perhaps others.
    fn look_up(&mut self, literal: &[u8]) -> Range<usize> {
        if self.nodes.is_empty() {
            self.places.extend(0..self.input.len() as u32);
            self.nodes.push(Node { places: 0..self.input.len(), has_children: false });
        }
        let mut node = 0;
        for (depth, &byte) in literal.iter().enumerate() {
            let Node { places, has_children } = self.nodes[node].clone();
            if !has_children {
                if places.len() <= FEW_PLACES || self.places.len() > PLACES_PER_BYTE * self.input.len() {
                    break;
                }
                self.add_children(node, depth);
            }
            let Some(&child) = self.children.get(&(node, self.fold(byte))) else { return 0..0 };
            node = child;
        }
        self.nodes[node].places.clone()
    }

    /// Deals out the places of a node whose string has `depth` bytes, by the byte that follows.
    fn add_children(&mut self, node: usize, depth: usize) {
        self.nodes[node].has_children = true;
        let own = self.nodes[node].places.clone();
        let mut counts = [0; 256];
        for byte in self.places[own.clone()].iter().filter_map(|&place| self.input.get(place as usize + depth)) {
            counts[usize::from(self.fold(*byte))] += 1;
        }
        let (mut cursors, mut end) = ([0; 256], self.places.len());
        for (byte, count) in (0..=u8::MAX).zip(counts).filter(|(_, count)| *count > 0) {
            // An only child shares its parent's places, so a start that many lines have in common takes no room.
            let is_only = count == own.len();
            let places = if is_only { own.clone() } else { end..end + count };
            self.children.insert((node, byte), self.nodes.len());
            self.nodes.push(Node { places, has_children: false });
            if is_only {
                return;
            }
            (cursors[usize::from(byte)], end) = (end, end + count);
        }
        self.places.resize(end, 0);
        for at in own {
            let place = self.places[at];
            if let Some(&byte) = self.input.get(place as usize + depth) {
                let cursor = &mut cursors[usize::from(self.fold(byte))];
                self.places[*cursor] = place;
                *cursor += 1;
            }
        }
    }

    fn fold(&self, byte: u8) -> u8 {
        if self.ignore_case { byte.to_ascii_lowercase() } else { byte }
    }
}

#[cfg(test)]
mod tests {
    use super::Index;

    #[test]
    fn no_line_that_holds_a_literal_is_left_out() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let input: Vec<u8> = (0..500).map(|_| b"aaabA\n"[rng.usize(..6)]).collect();
            let ignore_case = rng.bool();
            let mut index = Index::new(&input, ignore_case);
            for _ in 0..50 {
                let literal: Vec<u8> = (0..rng.usize(1..6)).map(|_| b"abA"[rng.usize(..3)]).collect();
                let region = rng.usize(..250)..rng.usize(250..=500);
                let is_literal = |text: &[u8]| text == literal || ignore_case && text.eq_ignore_ascii_case(&literal);
                let holds = |line: &&[u8]| line.windows(literal.len()).any(is_literal);
                let expected: Vec<_> = input[region.clone()].split(|&byte| byte == b'\n').filter(holds).collect();
                let literals = [literal.clone()];
                let lines = index.lines(&literals, region).unwrap().map(|line| &input[line]);
                assert_eq!(lines.filter(holds).collect::<Vec<_>>(), expected);
            }
        }
    }
}
