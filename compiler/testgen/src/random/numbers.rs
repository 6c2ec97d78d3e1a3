//! Floats and vectors. Every float operation here is exactly rounded, so all machines agree on it.

use super::Generator;

impl Generator {
    /// An integer computed through floats. The conversion saturates, so infinities and NaNs are welcome.
    pub(super) fn through_floats(&mut self, width: u32, depth: u32) -> String {
        let (ty, suffix) = self.pick(&[("float", "f32"), ("double", "f64")]);
        let float = self.float(ty, suffix, depth + 1);
        self.value(&format!("call i{width} @llvm.fptosi.sat.i{width}.{suffix}({ty} {float})"))
    }

    fn float(&mut self, ty: &str, suffix: &str, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            if self.rng.bool() {
                return self.pick(&["0.0", "-0.0", "1.0", "-1.0", "2.0", "0.5", "2.5", "3.0", "1024.0"]).to_owned();
            }
            let (op, number) = (self.pick(&["sitofp", "uitofp"]), self.leaf(16));
            return self.value(&format!("{op} i16 {number} to {ty}"));
        };
        let a = self.float(ty, suffix, depth);
        match self.rng.u32(..8) {
            0 => self.value(&format!("fneg {ty} {a}")),
            1 => {
                let function = self.pick(&["fabs", "sqrt", "floor", "trunc"]);
                self.value(&format!("call {ty} @llvm.{function}.{suffix}({ty} {a})"))
            }
            2 => {
                let predicate = self.pick(&["oeq", "one", "olt", "ole", "ogt", "ord", "uno", "une", "ult", "uge"]);
                let (b, c) = (self.float(ty, suffix, 0), self.float(ty, suffix, 0));
                let holds = self.value(&format!("fcmp {predicate} {ty} {a}, {b}"));
                self.value(&format!("select i1 {holds}, {ty} {b}, {ty} {c}"))
            }
            _ => {
                let (op, b) = (self.pick(&["fadd", "fsub", "fmul", "fdiv"]), self.float(ty, suffix, 0));
                self.value(&format!("{op} {ty} {a}, {b}"))
            }
        }
    }

    /// Computes a vector, and stores it or a number from it.
    pub(super) fn vector_statement(&mut self) {
        let (lanes, width) = self.pick(&[(4, 32), (8, 16), (2, 64), (2, 32)]);
        let (ty, vector) = (format!("<{lanes} x i{width}>"), self.vector(lanes, width, 2));
        let number = match self.rng.u32(..3) {
            0 => {
                let array = self.array();
                return self.line(&format!("store {ty} {vector}, ptr {array}, align 8"));
            }
            1 => {
                let op = self.pick(&["add", "xor", "umax", "smin"]);
                self.value(&format!("call i{width} @llvm.vector.reduce.{op}.v{lanes}i{width}({ty} {vector})"))
            }
            _ => {
                let lane = self.rng.u32(..lanes);
                self.value(&format!("extractelement {ty} {vector}, i32 {lane}"))
            }
        };
        self.mix(number, width);
    }

    fn vector(&mut self, lanes: u32, width: u32, depth: u32) -> String {
        let ty = format!("<{lanes} x i{width}>");
        let Some(depth) = depth.checked_sub(1) else {
            return match self.rng.u32(..4) {
                0 => format!("splat (i{width} {})", self.constant(width)),
                1 => format!(
                    "<{}>",
                    Vec::from_iter((0..lanes).map(|_| format!("i{width} {}", self.constant(width)))).join(", ")
                ),
                _ => {
                    let array = self.array();
                    self.value(&format!("load {ty}, ptr {array}, align 8"))
                }
            };
        };
        let (a, b) = (self.vector(lanes, width, depth), self.vector(lanes, width, 0));
        match self.rng.u32(..6) {
            0 => {
                let (number, lane) = (self.leaf(width), self.rng.u32(..lanes));
                self.value(&format!("insertelement {ty} {a}, i{width} {number}, i32 {lane}"))
            }
            1 => {
                let mask = Vec::from_iter((0..lanes).map(|_| format!("i32 {}", self.rng.u32(..2 * lanes)))).join(", ");
                self.value(&format!("shufflevector {ty} {a}, {ty} {b}, <{lanes} x i32> <{mask}>"))
            }
            2 => {
                let predicate = self.pick(&["eq", "ult", "sgt"]);
                let holds = self.value(&format!("icmp {predicate} {ty} {a}, {b}"));
                self.value(&format!("select <{lanes} x i1> {holds}, {ty} {b}, {ty} {a}"))
            }
            _ => {
                let op = self.pick(&["add", "sub", "mul", "and", "or", "xor"]);
                self.value(&format!("{op} {ty} {a}, {b}"))
            }
        }
    }
}
