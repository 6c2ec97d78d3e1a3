//! Statements that carry true promises for the optimiser to act on: attributes, alias scopes and type tags.

use super::Generator;

/// The metadata of `helpers.ll`: its two type tags, its domain of scopes, and the first number that is free.
pub(super) const INT_TAG: &str = "!tbaa !3";
const OTHER_TAG: &str = "!tbaa !4";
const DOMAIN: &str = "!5";
const FIRST_FREE_NODE: u32 = 8;

impl Generator {
    /// The addresses of two different words of one array.
    fn two_words(&mut self) -> (String, String) {
        let (array, index) = (self.array(), self.word_index(7));
        let distance = self.rng.u32(1..4);
        let other = self.value(&format!("xor i32 {index}, {distance}"));
        // Reached through memory, the same array is not seen to be the same.
        let view = if array == "@array" { self.value("load ptr, ptr @array.view") } else { array.to_owned() };
        let first = self.value(&format!("getelementptr inbounds i32, ptr {array}, i32 {index}"));
        (first, self.value(&format!("getelementptr inbounds i32, ptr {view}, i32 {other}")))
    }

    /// An index that often follows the innermost loop, so that one round meets what another left.
    fn word_index(&mut self, mask: u32) -> String {
        if self.loops == 0 || self.rng.u32(..4) == 0 {
            return self.masked(32, mask);
        }
        let count = self.value(&format!("load i32, ptr %counter{}", self.loops - 1));
        self.value(&format!("and i32 {count}, {mask}"))
    }

    pub(super) fn call_helper(&mut self) {
        let (number, (word, other)) = (self.expression(32, 1), self.two_words());
        let result = match self.rng.u32(..6) {
            0 => {
                let same = self.value(&format!("call ptr @same(ptr {word})"));
                let target = self.pick(&[&*same, "%local3", "@private"]);
                return self.line(&format!("call void @bump(ptr {target}, i32 {number})"));
            }
            1 => {
                self.line(&format!("call void @set(ptr @flag, i32 {number})"));
                self.value("load i32, ptr @flag")
            }
            2 => self.value(&format!("call noundef i32 @peek(ptr align 4 {word})")),
            3 => self.value(&format!("call i32 @low(i32 noundef {number})")),
            4 => {
                let array = self.array();
                self.value(&format!("call i32 @spoil(ptr byval([2 x i32]) align 4 {array})"))
            }
            _ => self.value(&format!("call i32 @exchange(ptr {word}, ptr {other})")),
        };
        self.mix(result, 32);
    }

    /// What is left of an inlined function with a `restrict` parameter.
    pub(super) fn restricted_copy(&mut self) {
        let (scope, list) = (FIRST_FREE_NODE + 2 * self.scopes, FIRST_FREE_NODE + 2 * self.scopes + 1);
        self.scopes += 1;
        self.trailer += &format!("!{scope} = distinct !{{!{scope}, {DOMAIN}}}\n!{list} = !{{!{scope}}}\n");
        let ((from, to), number) = (self.two_words(), self.expression(32, 1));
        self.line(&format!("call void @llvm.experimental.noalias.scope.decl(metadata !{list})"));
        self.line(&format!("store i32 {number}, ptr {to}, !alias.scope !{list}"));
        let loaded = self.value(&format!("load i32, ptr {from}, !noalias !{list}"));
        self.mix(loaded, 32);
    }

    /// The address of one of the cells that are only accessed with type tags.
    pub(super) fn typed_cell(&mut self) -> String {
        let cells = if self.rng.bool() { self.value("load ptr, ptr @typed.view") } else { "@typed".to_owned() };
        let index = self.rng.u32(..2);
        self.value(&format!("getelementptr inbounds i32, ptr {cells}, i32 {index}"))
    }

    /// Gives a cell another type for a moment, as placement `new` does.
    pub(super) fn reuse_cell(&mut self) {
        let (cell, number) = (self.typed_cell(), self.expression(32, 1));
        self.line(&format!("store i32 {number}, ptr {cell}, {OTHER_TAG}"));
        let loaded = self.value(&format!("load i32, ptr {cell}, {OTHER_TAG}"));
        let restored = if self.rng.bool() { loaded } else { self.constant(32) };
        self.line(&format!("store i32 {restored}, ptr {cell}, {INT_TAG}"));
    }
}
