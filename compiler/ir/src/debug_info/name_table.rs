//! Compact tables between numbers and their names.

/// Names with a common prefix, given as runs: a first number, and the words of that and the following numbers.
#[derive(Debug)]
pub struct NameTable {
    prefix: &'static str,
    runs: &'static [(u64, &'static str)],
}

impl NameTable {
    pub(crate) const fn new(prefix: &'static str, runs: &'static [(u64, &'static str)]) -> NameTable {
        NameTable { prefix, runs }
    }

    /// What every name starts with.
    pub fn prefix(&self) -> &'static str {
        self.prefix
    }

    /// Each number with its name, less the prefix.
    pub fn entries(&self) -> impl Iterator<Item = (u64, &'static str)> + use<> {
        self.runs.iter().flat_map(|&(first, words)| (first..).zip(words.split_ascii_whitespace()))
    }

    /// A number's name, less the prefix.
    pub fn suffix(&self, value: u64) -> Option<&'static str> {
        let mut runs = self.runs.iter().rev().filter(|run| run.0 <= value);
        runs.find_map(|&(first, words)| words.split_ascii_whitespace().nth(usize::try_from(value - first).ok()?))
    }

    /// The number of a whole name.
    pub fn value(&self, name: &str) -> Option<u64> {
        let suffix = name.strip_prefix(self.prefix)?;
        self.entries().find(|entry| entry.1 == suffix).map(|entry| entry.0)
    }
}
