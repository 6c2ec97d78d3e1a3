//! Rows of a target's table that are computed from simpler steps, and have no instruction of their own.

use flint_ir::{self as ir, BinaryOp};

use crate::builtins::Row;
use crate::lir::Value;
use crate::lower::memory::Access;
use crate::lower::{Lowering, Parts, Scalar, Shape};

/// Lanes are moved one by one, so nothing need be aligned.
const UNALIGNED: Access = Access { align: 1, volatile: false };

type Input<'a> = (Shape, &'a [Value]);

/// What such a row has in the place of its instructions.
#[derive(Clone, Copy)]
enum Rule<'a> {
    /// The named intrinsic, on each 128 bits.
    InParts(&'a str),
    /// The named intrinsic, with one lane of the second operand in all lanes.
    WithLane(&'a str),
    /// Each bit of the result is the bit of a number that the bits of three vectors pick.
    TruthTable,
    /// The second operand picks lanes of the first, and of the third if there is one.
    Permute,
    /// The lanes that a mask picks, moved together or apart. The second operand fills the others.
    Compress,
    Expand,
    /// Adds to each lane the products of its four unsigned and its four signed bytes.
    DotBytes,
    /// One lane of each vector, from or to consecutive elements.
    LoadLane,
    StoreLane,
}

impl Rule<'_> {
    fn parse(text: &str) -> Rule<'_> {
        match text.split_once(' ').unwrap_or((text, "")) {
            ("in-parts", name) => Rule::InParts(name),
            ("with-lane", name) => Rule::WithLane(name),
            ("truth-table", _) => Rule::TruthTable,
            ("permute", _) => Rule::Permute,
            ("compress", _) => Rule::Compress,
            ("expand", _) => Rule::Expand,
            ("dot-bytes", _) => Rule::DotBytes,
            ("load-lane", _) => Rule::LoadLane,
            ("store-lane", _) => Rule::StoreLane,
            _ => unreachable!("the table has no rule '{text}'"),
        }
    }
}

impl Lowering<'_> {
    /// `None` if an operand is not a constant in its range.
    pub(super) fn apply_rule(&mut self, row: &Row, results: &[Shape], inputs: &[Input]) -> Option<Parts> {
        match Rule::parse(&row.steps()[0].text) {
            Rule::InParts(name) => self.by_parts(name, results, inputs),
            Rule::WithLane(name) => {
                let (shape, index) = (inputs[0].0, self.lane_number(inputs[2], inputs[1].0)?);
                let lane = self.lane(inputs[1].0, inputs[1].1, index);
                let repeated = self.join_lanes(shape, &vec![lane; shape.len]);
                self.builtin(name, results, &[inputs[0], (shape, &repeated)])
            }
            Rule::TruthTable => {
                let table = self.b.constant(inputs[3].1[0])?;
                Some(self.truth_table(table as u8, &inputs[..3]))
            }
            Rule::Permute => Some(self.permute_by_vector(inputs)),
            Rule::Compress => {
                let slot = self.vectors_in_slot(&inputs[1..2]);
                self.store_picked(inputs[0], slot, inputs[2].1);
                Some(self.load_shape(inputs[0].0, slot, UNALIGNED))
            }
            Rule::Expand => {
                let slot = self.vectors_in_slot(&inputs[..1]);
                Some(self.load_picked(inputs[1], slot, inputs[2].1))
            }
            Rule::DotBytes => Some(self.dot_bytes(inputs)),
            rule @ (Rule::LoadLane | Rule::StoreLane) => self.access_lane(row, matches!(rule, Rule::LoadLane), inputs),
        }
    }

    fn lane_number(&self, number: Input, vector: Shape) -> Option<usize> {
        usize::try_from(self.b.constant(number.1[0])?).ok().filter(|&index| index < vector.len)
    }

    /// Applies an intrinsic for 128 bits to each 128 bits of wider vectors. A scalar operand serves all of them.
    pub(in crate::lower) fn by_parts(&mut self, name: &str, results: &[Shape], inputs: &[Input]) -> Option<Parts> {
        let &[result] = results else { return None };
        let (count, mut parts) = (result.bits() as usize / 128, Parts::new());
        let is_alike = |shape: Shape| !shape.is_vector || shape.lane.is_some() && shape.bits() as usize == 128 * count;
        if count < 2 || result.lane.is_none() || !is_alike(result) || !inputs.iter().all(|input| is_alike(input.0)) {
            return None;
        }
        let narrow = |shape: Shape| Shape { len: shape.len.div_ceil(count), ..shape };
        for place in 0..count {
            let mut narrowed = Vec::new();
            for &(shape, value) in inputs {
                narrowed.push((narrow(shape), if shape.is_vector { &value[place..=place] } else { value }));
            }
            parts.extend(self.builtin(name, &[narrow(result)], &narrowed)?);
        }
        Some(parts)
    }

    fn on_lanes(&mut self, op: BinaryOp, shape: Shape, a: &[Value], b: &[Value]) -> Parts {
        self.binary(op, ir::Flags::empty(), shape, a, b).expect("integer lanes have this operation")
    }

    fn splat(&mut self, shape: Shape, number: i64) -> Parts {
        let lane = self.int_of(shape.element.bits(), number);
        self.join_lanes(shape, &vec![lane; shape.len])
    }

    /// Any function of bits is an exclusive sum of products of them, and a common one has few such terms.
    fn truth_table(&mut self, table: u8, inputs: &[Input]) -> Parts {
        let (shape, mut sum) = (inputs[0].0, None::<Parts>);
        for term in 0..8 {
            let below = (0..8).filter(|entry| entry & !term == 0 && table >> entry & 1 != 0);
            if below.count() % 2 == 0 {
                continue;
            }
            // The first operand is the highest bit of an entry's number.
            let mut factors = inputs.iter().zip([4, 2, 1]).filter(|(_, bit)| term & bit != 0).map(|(input, _)| input.1);
            let mut product = factors.next().map_or_else(|| self.splat(shape, -1), Parts::from_slice);
            for factor in factors {
                product = self.on_lanes(BinaryOp::And, shape, &product, factor);
            }
            sum = Some(match sum {
                Some(sum) => self.on_lanes(BinaryOp::Xor, shape, &sum, &product),
                None => product,
            });
        }
        sum.unwrap_or_else(|| self.splat(shape, 0))
    }

    fn vectors_in_slot(&mut self, vectors: &[Input]) -> Value {
        let bytes = i64::from(vectors[0].0.bits() / 8);
        let slot = self.aligned_slot(bytes as u64 * vectors.len() as u64, self.target.stack_align());
        for (&(shape, value), offset) in vectors.iter().zip((0..).step_by(bytes as usize)) {
            let address = self.b.add_imm(slot, offset);
            self.store_shape(shape, address, UNALIGNED, value);
        }
        slot
    }

    fn permute_by_vector(&mut self, inputs: &[Input]) -> Parts {
        let (shape, tables) = (inputs[0].0, Vec::from_iter(inputs.iter().copied().step_by(2)));
        let (slot, mut lanes) = (self.vectors_in_slot(&tables), Vec::new());
        for index in self.split_lanes(inputs[1].0, inputs[1].1) {
            let index = self.b.and_imm(index[0], (shape.len * tables.len() - 1) as i64);
            let index = self.b.resize(index, self.word);
            let offset = self.b.mul_imm(index, (shape.element.bits() / 8).into());
            let address = self.b.add(slot, offset);
            lanes.push(self.load_shape(shape.element.into(), address, UNALIGNED));
        }
        self.join_lanes(shape, &lanes)
    }

    /// Where each lane is among consecutive elements. One that the mask leaves out is sent to a scratch slot, so that
    /// no branch is needed.
    fn picked_addresses(&mut self, element: Scalar, mut next: Value, mask: &[Value]) -> Vec<Value> {
        let (scratch, mut addresses) = (self.scratch(), Vec::new());
        for &is_picked in mask {
            addresses.push(self.b.select(is_picked, next, scratch));
            let count = self.b.resize(is_picked, self.word);
            let step = self.b.mul_imm(count, (element.bits() / 8).into());
            next = self.b.add(next, step);
        }
        addresses
    }

    /// Stores the lanes that a mask picks as consecutive elements.
    pub(in crate::lower) fn store_picked(&mut self, (shape, value): Input, start: Value, mask: &[Value]) {
        let addresses = self.picked_addresses(shape.element, start, mask);
        for (lane, address) in self.split_lanes(shape, value).iter().zip(addresses) {
            self.store_shape(shape.element.into(), address, UNALIGNED, lane);
        }
    }

    /// Replaces the lanes that a mask picks by consecutive elements.
    pub(in crate::lower) fn load_picked(&mut self, (shape, value): Input, start: Value, mask: &[Value]) -> Parts {
        let (addresses, mut lanes) =
            (self.picked_addresses(shape.element, start, mask), self.split_lanes(shape, value));
        for ((lane, address), &is_picked) in lanes.iter_mut().zip(addresses).zip(mask) {
            let loaded = self.load_shape(shape.element.into(), address, UNALIGNED);
            *lane = self.select(is_picked, &loaded, lane);
        }
        self.join_lanes(shape, &lanes)
    }

    fn dot_bytes(&mut self, inputs: &[Input]) -> Parts {
        let (shape, mut sum) = (inputs[0].0, Parts::from_slice(inputs[0].1));
        let down = self.splat(shape, 24);
        for up in [0, 8, 16, 24] {
            let up = self.splat(shape, up);
            let [unsigned, signed] =
                [(inputs[1], BinaryOp::LShr), (inputs[2], BinaryOp::AShr)].map(|(bytes, shift)| {
                    let words = self.bitcast(bytes.0, shape, bytes.1);
                    let raised = self.on_lanes(BinaryOp::Shl, shape, &words, &up);
                    self.on_lanes(shift, shape, &raised, &down)
                });
            let product = self.on_lanes(BinaryOp::Mul, shape, &unsigned, &signed);
            sum = self.on_lanes(BinaryOp::Add, shape, &sum, &product);
        }
        sum
    }

    /// The number of the lane follows the vectors.
    fn access_lane(&mut self, row: &Row, loads: bool, inputs: &[Input]) -> Option<Parts> {
        let start = if row.signature().contains("(ptr") { inputs[0] } else { inputs[inputs.len() - 1] }.1[0];
        let last = inputs.iter().rposition(|input| input.0.is_vector).expect("the row has vectors");
        let (shape, mut results) = (inputs[last].0, Parts::new());
        let (index, size) = (self.lane_number(inputs[last + 1], shape)?, shape.element.bits() as usize / 8);
        for (&(_, value), offset) in inputs.iter().filter(|input| input.0.is_vector).zip((0..).step_by(size)) {
            let (address, mut lanes) = (self.b.add_imm(start, offset), self.split_lanes(shape, value));
            if loads {
                lanes[index] = self.load_shape(shape.element.into(), address, UNALIGNED);
                results.extend(self.join_lanes(shape, &lanes));
            } else {
                self.store_shape(shape.element.into(), address, UNALIGNED, &lanes[index]);
            }
        }
        Some(results)
    }
}
