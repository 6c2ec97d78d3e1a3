//! `shufflevector`, matched to the few permutations of the low-level IR one result register at a time.

use flint_ir as ir;

use super::vector::lanes_per_part;
use super::{Lowering, Parts, Scalar};
use crate::error::Result;
use crate::lir::{Simd, Ty, Value};

/// Where a lane of the result comes from: a register and a lane of it. `None` if it does not matter.
type Pick = Option<(Value, usize)>;

/// The one register that all of some picks come from, if there is one.
fn common_source<'a>(picks: impl IntoIterator<Item = &'a Pick>) -> Option<Option<Value>> {
    let mut sources = picks.into_iter().flatten().map(|pick| pick.0);
    let first = sources.next();
    sources.all(|source| Some(source) == first).then_some(first)
}

/// Whether each pick that matters takes the lane that `expected` gives for its place.
fn follows(picks: &[Pick], expected: impl Fn(usize) -> usize) -> bool {
    picks.iter().enumerate().all(|(place, pick)| pick.is_none_or(|(_, lane)| lane == expected(place)))
}

/// The same picks in lanes of twice the size, if they move in pairs.
fn in_pairs(picks: &[Pick]) -> Option<Vec<Pick>> {
    let widen = |pair: &[Pick]| {
        let Some((source, lane)) = pair[0].or(pair[1]) else { return Some(None) };
        (common_source(pair).is_some() && follows(pair, |place| (lane & !1) + place))
            .then_some(Some((source, lane / 2)))
    };
    picks.chunks(2).map(widen).collect()
}

/// The same picks in lanes of half the size.
fn in_halves(picks: &[Pick]) -> Vec<Pick> {
    let split = |pick: &Pick| [0, 1].map(|half| pick.map(|(source, lane)| (source, 2 * lane + half)));
    picks.iter().flat_map(split).collect()
}

/// The immediate that selects four lanes out of four.
fn selector(picks: &[Pick]) -> i64 {
    picks.iter().zip(0..).map(|(pick, place)| (pick.map_or(place, |pick| pick.1 as i64) & 3) << (2 * place)).sum()
}

impl Lowering<'_> {
    pub(super) fn shuffle(&mut self, first: ir::Value, second: ir::Value, mask: &[u32]) -> Result<Parts> {
        let (from, sources) = (self.shape(self.type_of(first))?, [self.parts(first)?, self.parts(second)?]);
        let to = self.vector_of(from.element, mask.len());
        let is_defined = [first, second]
            .map(|source| source.as_const().is_none_or(|constant| !self.ctx.is_undef_or_poison(constant)));
        let place = |index: u32| {
            Some((index as usize / from.len, index as usize % from.len))
                .filter(|place| is_defined.get(place.0) == Some(&true))
        };
        let Some(lane) = from.lane.and(to.lane) else {
            let pick = |&index: &u32| {
                let (source, index) = place(index).unwrap_or((0, 0));
                self.lane(from, &sources[source], index)
            };
            let lanes: Vec<_> = mask.iter().map(pick).collect();
            return Ok(self.join_lanes(to, &lanes));
        };
        let count = lanes_per_part(lane);
        let part = |indices: &[u32]| {
            let pick =
                |&index: &u32| place(index).map(|(source, index)| (sources[source][index / count], index % count));
            let mut picks: Vec<Pick> = indices.iter().map(pick).collect();
            picks.resize(count, None);
            self.gather(lane, &picks)
        };
        Ok(mask.chunks(count).map(part).collect())
    }

    fn gather(&mut self, lane: Ty, picks: &[Pick]) -> Value {
        if self.is_two_words(lane) {
            return self.gather(self.word, &in_halves(picks));
        }
        let is_known = |&(source, _): &(Value, usize)| {
            self.vector_constant(source).is_some() || self.built.contains_key(&(source, lane))
        };
        if !picks.iter().flatten().all(is_known)
            && let Some(permuted) =
                self.permute(lane.bytes(), picks).or_else(|| self.look_up_bytes(lane.bytes(), picks))
        {
            return permuted;
        }
        let lanes = picks.iter().map(|pick| pick.map(|(source, index)| self.extract(source, lane, index))).collect();
        self.build(lane, lanes)
    }

    /// Gathers any lanes of `size` bytes from each source in one step, if there is an instruction that looks bytes up.
    fn look_up_bytes(&mut self, size: u32, picks: &[Pick]) -> Option<Value> {
        /// An index that gives zero.
        const NOTHING: u8 = 0x80;
        let (bytes, size, mut gathered) = (self.vector_of(Scalar::Int(8), 16), size as usize, None);
        let mut sources = Vec::from_iter(picks.iter().flatten().map(|pick| pick.0));
        sources.sort_unstable();
        sources.dedup();
        for source in sources {
            let indices = std::array::from_fn(|place| match picks[place / size] {
                Some((from, lane)) if from == source => (lane * size + place % size) as u8,
                _ => NOTHING,
            });
            let indices = self.b.vector(u128::from_le_bytes(indices));
            let found = self.builtin("flint.look.up", &[bytes], &[(bytes, &[source]), (bytes, &[indices])])?[0];
            gathered = Some(gathered.map_or(found, |earlier| self.packed(Simd::Or, Ty::I64, earlier, found)));
        }
        gathered
    }

    /// Gathers lanes of `size` bytes without leaving the vector registers, if a short sequence can.
    fn permute(&mut self, size: u32, picks: &[Pick]) -> Option<Value> {
        let (lane, count) = (Ty::int(8 * size), picks.len());
        let (first_place, (first, first_lane)) =
            picks.iter().enumerate().find_map(|(place, pick)| Some((place, (*pick)?)))?;
        let is_single = common_source(picks).is_some();
        if let Some(distance) =
            first_lane.checked_sub(first_place).filter(|distance| is_single && follows(picks, |place| place + distance))
        {
            let bytes = distance as i64 * i64::from(size);
            return Some(match bytes {
                0 => first,
                4 | 8 | 12 => self.b.simd(Simd::Permute, Ty::I32, &[first], 0b11_10_01_00 >> (bytes / 2)),
                _ => self.b.simd(Simd::ShiftBytesDown, lane, &[first], bytes),
            });
        }
        if let Some(wider) = in_pairs(picks).filter(|_| size < 4).and_then(|pairs| self.permute(2 * size, &pairs)) {
            return Some(wider);
        }
        if is_single && follows(picks, |_| first_lane) {
            return Some(self.broadcast(first, lane, first_lane));
        }
        let [evens, odds] = [0, 1].map(|side| picks.iter().skip(side).step_by(2).copied().collect::<Vec<_>>());
        if let (Some(a), Some(b)) = (common_source(&evens), common_source(&odds)) {
            for (op, start) in [(Simd::InterleaveLow, 0), (Simd::InterleaveHigh, count / 2)] {
                if follows(picks, |place| start + place / 2) {
                    return Some(self.b.simd(op, lane, &[a.unwrap_or(first), b.unwrap_or(first)], 0));
                }
            }
        }
        let (low, high) = picks.split_at(count / 2);
        let halves = common_source(low).zip(common_source(high)).map(|(a, b)| [a.unwrap_or(first), b.unwrap_or(first)]);
        match (size, halves) {
            (8, _) => self.permute(4, &in_halves(picks)),
            (4, _) if is_single => Some(self.b.simd(Simd::Permute, lane, &[first], selector(picks))),
            (4, Some(halves)) => Some(self.b.simd(Simd::Blend, lane, &halves, selector(picks))),
            (4, None) => {
                let pairs = [low, high].map(|pair| {
                    let sources = [pair[0], pair[1]].map(|pick| pick.map_or(first, |pick| pick.0));
                    self.b.simd(Simd::Blend, lane, &sources, selector(&[pair[0], None, pair[1], None]))
                });
                Some(self.b.simd(Simd::Blend, lane, &pairs, 0b10_00_10_00))
            }
            (2, _)
                if is_single
                    && low.iter().flatten().all(|pick| pick.1 < 4)
                    && high.iter().flatten().all(|pick| pick.1 >= 4) =>
            {
                let lower = self.b.simd(Simd::Permute, lane, &[first], selector(low));
                Some(if high.iter().all(Option::is_none) {
                    lower
                } else {
                    self.b.simd(Simd::PermuteHigh, lane, &[lower], selector(high))
                })
            }
            (_, Some(halves)) if follows(picks, |place| 2 * place % count + first_lane % 2) => {
                let (wide, shift) = (Ty::int(16 * size), (first_lane % 2) as i64 * i64::from(lane.bits()));
                let halves =
                    halves.map(|half| if shift == 0 { half } else { self.b.simd(Simd::LShr, wide, &[half], shift) });
                Some(self.narrow(wide, &halves, false)[0])
            }
            _ => self.permute_in_steps(size, picks, [&evens, &odds]),
        }
    }

    /// Gathers the even and the odd places separately and interleaves them, which undoes any depth of interleaving.
    fn permute_in_steps(&mut self, size: u32, picks: &[Pick], sides: [&[Pick]; 2]) -> Option<Value> {
        let mut gathered = Parts::new();
        for side in sides {
            let first = side.iter().flatten().next()?;
            // Only sides that are themselves runs of consecutive lanes are worth it.
            let runs = [1, 2].into_iter().any(|ways| {
                (0..ways).all(|way| {
                    let run: Vec<Pick> = side.iter().skip(way).step_by(ways).copied().collect();
                    let start = run.first().copied().flatten().unwrap_or(*first).1;
                    common_source(&run).is_some() && follows(&run, |place| start + place)
                })
            });
            let mut padded = side.to_vec();
            padded.resize(picks.len(), None);
            gathered.push(runs.then(|| self.permute(size, &padded))??);
        }
        Some(self.b.simd(Simd::InterleaveLow, Ty::int(8 * size), &gathered, 0))
    }
}
