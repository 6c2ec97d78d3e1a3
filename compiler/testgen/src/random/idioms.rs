//! Statements in the forms that particular passes look for, with operands that may or may not allow their change.

use super::Generator;

impl Generator {
    pub(super) fn idiom(&mut self) {
        let result = match self.rng.u32(..8) {
            0..3 => return self.sweep(),
            3 | 4 => return self.copy_through_temporaries(),
            5 => self.pick_by_switch(),
            6 => {
                let (depth, last) = (self.masked(32, 7), self.expression(32, 0));
                self.value(&format!("call i32 @sum_down(i32 {depth}, i32 {last})"))
            }
            _ => {
                let (callee, place) = (self.pick(&["a", "b"]), self.pick(&["@twin_a", "@twin_b", "%frame", "%shared"]));
                self.value(&format!("call i32 @peek_{callee}(ptr {place}, i32 %x)"))
            }
        };
        self.mix(result, 32);
    }

    /// A pointer to at least 16 bytes.
    fn stretch(&mut self) -> String {
        let (array, offset) = (self.array(), self.pick(&[0, 0, 2, 4, 8, 16]));
        self.value(&format!("getelementptr inbounds i8, ptr {array}, i32 {offset}"))
    }

    /// A loop that fills or copies at most six elements, in either direction.
    fn sweep(&mut self) {
        let ([before, body, exit], [index, next]) =
            (["before", "sweep", "swept"].map(|stem| self.name(stem)), ["%index", "%next"].map(|stem| self.name(stem)));
        let (target, source, width) = (self.stretch(), self.stretch(), self.pick(&[8, 16]));
        let (limit, invariant) = (self.masked(32, 3), self.expression(width, 0));
        let shift = self.masked(32, 1);
        let (start, step, bound, predicate) = if self.rng.bool() {
            ("0".to_owned(), self.pick(&[1, 1, 1, 2]), limit, self.pick(&["slt", "ult", "sle", "ne"]))
        } else {
            (limit, -1, "0".to_owned(), self.pick(&["sgt", "sge", "ne"]))
        };
        let (step, tested) = match predicate {
            "ne" => (1.min(step), &index),
            // Testing the index would let it reach -1.
            "sge" => (step, &next),
            _ => (step, self.pick(&[&index, &next])),
        };
        self.line(&format!("br label %{before}"));
        self.label(&before);
        self.line(&format!("br label %{body}"));
        self.label(&body);
        self.line(&format!("{index} = phi i32 [ {start}, %{before} ], [ {next}, %{body} ]"));
        let shifted = self.value(&format!("add nsw i32 {index}, {shift}"));
        let value = match self.rng.u32(..4) {
            0 => invariant,
            1 => self.pick(&["0", "-1"]).to_owned(),
            _ => {
                let address = self.value(&format!("getelementptr inbounds i{width}, ptr {source}, i32 {index}"));
                self.value(&format!("load i{width}, ptr {address}"))
            }
        };
        let position = self.pick(&[&index, &shifted]);
        let address = self.value(&format!("getelementptr inbounds i{width}, ptr {target}, i32 {position}"));
        self.line(&format!("store i{width} {value}, ptr {address}\n  {next} = add nsw i32 {index}, {step}"));
        let goes_on = self.value(&format!("icmp {predicate} i32 {tested}, {bound}"));
        self.line(&format!("br i1 {goes_on}, label %{body}, label %{exit}"));
        self.label(&exit);
        self.mix(next, 32);
    }

    fn copy_through_temporaries(&mut self) {
        let [first, second] = ["%first_temporary", "%second_temporary"];
        let copy =
            |to: &str, from: &str| format!("call void @llvm.memcpy.p0.p0.i32(ptr {to}, ptr {from}, i32 16, i1 false)");
        let (target, source) = (self.stretch(), self.stretch());
        self.line(&format!("call void @llvm.lifetime.start.p0(ptr {first})"));
        self.line(&format!("call void @llvm.lifetime.start.p0(ptr {second})"));
        match self.rng.u32(..3) {
            0 => self.line(&copy(first, &source)),
            1 => self.line(&format!("call void @llvm.memset.p0.i32(ptr {first}, i8 9, i32 16, i1 false)")),
            _ => self.line(&format!("call void @produce(ptr {first}, ptr {source})")),
        }
        let mut last = first;
        if self.rng.bool() {
            self.line(&copy(second, first));
            last = second;
        }
        if self.rng.bool() {
            let place = self.pick(&[first, last, &source]);
            self.line(&format!("store i8 5, ptr {place}"));
        }
        self.line(&copy(&target, last));
        if self.rng.u32(..3) == 0 {
            self.observe(first, 8);
        }
        self.line(&format!("call void @llvm.lifetime.end.p0(ptr {first})"));
        self.line(&format!("call void @llvm.lifetime.end.p0(ptr {second})"));
    }

    fn pick_by_switch(&mut self) -> String {
        let (selector, width) = (self.masked(8, 7), self.pick(&[8, 32]));
        let [default, join] = ["default", "picked"].map(|stem| self.name(stem));
        let (first, is_linear, mut arms) = (self.rng.i32(-1..3), self.rng.bool(), Vec::new());
        for case in first..first + self.rng.i32(3..8) {
            if self.rng.u32(..5) > 0 {
                let value = if is_linear { (3 * case + 1).to_string() } else { self.constant(width) };
                arms.push((case, self.name("pick"), value));
            }
        }
        let otherwise = self.expression(width, 0);
        let cases: String = arms.iter().map(|(case, arm, _)| format!(" i8 {case}, label %{arm}")).collect();
        self.line(&format!("switch i8 {selector}, label %{default} [{cases} ]"));
        let mut incoming = format!("[ {otherwise}, %{default} ]");
        for (_, arm, value) in &arms {
            self.text += &format!("{arm}:\n  br label %{join}\n");
            incoming += &format!(", [ {value}, %{arm} ]");
        }
        self.text += &format!("{default}:\n  br label %{join}\n{join}:\n");
        let picked = self.value(&format!("phi i{width} {incoming}"));
        self.resize(picked, width, 32)
    }
}
