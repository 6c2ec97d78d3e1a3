//! Goes through the ways in which the source may decide what it is free to decide.

/// The decisions of one run, as an odometer whose wheels appear as the run asks for them.
#[derive(Default)]
pub(crate) struct Choices {
    /// Each decision with the number of its alternatives.
    made: Vec<(u64, u64)>,
    next: usize,
}

impl Choices {
    pub fn choose(&mut self, alternatives: u64) -> u64 {
        if self.next == self.made.len() {
            self.made.push((0, alternatives));
        }
        self.next += 1;
        self.made[self.next - 1].0.min(alternatives - 1)
    }

    /// Prepares for a run that decides otherwise. False once every way has been tried.
    pub fn advance(&mut self) -> bool {
        self.made.truncate(self.next);
        self.next = 0;
        while let Some((taken, alternatives)) = self.made.pop() {
            if taken + 1 < alternatives {
                self.made.push((taken + 1, alternatives));
                return true;
            }
        }
        false
    }
}
