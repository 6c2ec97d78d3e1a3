//! Finds the "possible intended match" of a pattern that failed.

/// How far into the input to look.
const WINDOW: usize = 4096;
/// The limit on the window times the length of the pattern.
const MAX_WORK: usize = 4096 * 2048;
/// A line skipped counts as a hundredth of an edit, and 50 edits are too many.
const EDIT_COST: usize = 100;
const MAX_COST: usize = 50 * EDIT_COST;

/// Where `text` looks most like `example`, unless that is at its very start or not like it at all.
pub(super) fn nearest(example: &[u8], text: &[u8]) -> Option<usize> {
    let window = text.len().min(WINDOW);
    if window * example.len() > MAX_WORK {
        return None;
    }
    let mut distance = EditDistance::new(example);
    let (mut best, mut best_cost, mut lines) = (0, MAX_COST, 0);
    for (at, &byte) in text[..window].iter().enumerate() {
        lines += usize::from(byte == b'\n');
        if byte == b' ' || byte == b'\t' {
            continue;
        }
        let candidate = &text[at..text.len().min(at + example.len())];
        let candidate = &candidate[..memchr::memchr(b'\n', candidate).unwrap_or(candidate.len())];
        // Each missing byte is an edit, which rules most candidates out.
        if (example.len() - candidate.len()) * EDIT_COST + lines < best_cost {
            let cost = distance.to(candidate) * EDIT_COST + lines;
            if cost < best_cost {
                (best, best_cost) = (at, cost);
            }
        }
    }
    (best > 0).then_some(best)
}

/// Levenshtein distances from one string, by Myers' bit-parallel method: 64 rows of the table in a few operations.
pub(super) struct EditDistance {
    length: usize,
    /// For each block of 64 bytes of the string, the positions of each byte value.
    positions: Vec<[u64; 256]>,
    /// For each block, the rows where the current column rises and where it falls.
    deltas: Vec<(u64, u64)>,
}

impl EditDistance {
    pub(super) fn new(text: &[u8]) -> Self {
        let mut positions = vec![[0; 256]; text.len().div_ceil(64)];
        for (index, &byte) in text.iter().enumerate() {
            positions[index / 64][usize::from(byte)] |= 1 << (index % 64);
        }
        EditDistance { length: text.len(), deltas: vec![(0, 0); positions.len()], positions }
    }

    pub(super) fn to(&mut self, other: &[u8]) -> usize {
        self.deltas.fill((!0, 0));
        for &byte in other {
            let (mut carry_up, mut carry_down) = (1, 0);
            for ((rises, falls), positions) in self.deltas.iter_mut().zip(&self.positions) {
                let equal = positions[usize::from(byte)];
                let vertical = equal | *falls;
                let equal = equal | carry_down;
                let horizontal = ((equal & *rises).wrapping_add(*rises) ^ *rises) | equal;
                let (up, down) = (*falls | !(horizontal | *rises), *rises & horizontal);
                let (shifted_up, shifted_down) = (up << 1 | carry_up, down << 1 | carry_down);
                (*rises, *falls) = (shifted_down | !(vertical | shifted_up), shifted_up & vertical);
                (carry_up, carry_down) = (up >> 63, down >> 63);
            }
        }
        self.deltas.iter().enumerate().fold(other.len(), |distance, (block, (rises, falls))| {
            let rows = !0 >> (64 - (self.length - 64 * block).min(64));
            distance + (rises & rows).count_ones() as usize - (falls & rows).count_ones() as usize
        })
    }
}

#[cfg(test)]
mod tests {
    use super::EditDistance;

    fn by_table(left: &[u8], right: &[u8]) -> usize {
        let mut row: Vec<usize> = (0..=right.len()).collect();
        for (i, a) in left.iter().enumerate() {
            let mut diagonal = std::mem::replace(&mut row[0], i + 1);
            for (j, b) in right.iter().enumerate() {
                let best = (diagonal + usize::from(a != b)).min(row[j] + 1).min(row[j + 1] + 1);
                diagonal = std::mem::replace(&mut row[j + 1], best);
            }
        }
        row[right.len()]
    }

    #[test]
    fn distances_agree_with_the_plain_table() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let [left, right] = [(); 2].map(|()| (0..rng.usize(..200)).map(|_| rng.u8(..3)).collect::<Vec<_>>());
            assert_eq!(EditDistance::new(&left).to(&right), by_table(&left, &right));
        }
    }
}
