//! Picks, from many patterns, the few that can match a line.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use rustc_hash::FxHashMap;

use crate::regex::Regex;

/// With fewer patterns than this, it is cheaper to try them all.
const MANY: usize = 16;

/// Files each pattern under one literal that all its matches hold, and searches for all those literals at once.
pub(super) struct Shortlist {
    literals: Option<AhoCorasick>,
    /// The patterns that are filed under each literal.
    filed: Vec<Vec<usize>>,
    /// For each literal, the number of the last line that held it.
    last_seen: Vec<u64>,
    line_number: u64,
    /// First the patterns that are filed under nothing, then those for the current line.
    chosen: Vec<usize>,
    unfiled_count: usize,
}

impl Shortlist {
    pub(super) fn new(regexes: &[Regex], ignore_case: bool) -> Self {
        let everything = Shortlist {
            literals: None,
            filed: Vec::new(),
            last_seen: Vec::new(),
            line_number: 0,
            chosen: (0..regexes.len()).collect(),
            unfiled_count: regexes.len(),
        };
        if regexes.len() < MANY {
            return everything;
        }
        let held: Vec<Vec<Vec<u8>>> = regexes.iter().map(Regex::literals_on_one_line).collect();
        let mut uses: FxHashMap<&[u8], usize> = FxHashMap::default();
        for literal in held.iter().flatten() {
            *uses.entry(literal).or_default() += 1;
        }
        let mut by_literal: FxHashMap<&[u8], Vec<usize>> = FxHashMap::default();
        let mut chosen = Vec::new();
        for (index, literals) in held.iter().enumerate() {
            // The literal that fewest patterns share tells them apart best.
            match literals.iter().min_by_key(|literal| (uses[literal.as_slice()], usize::MAX - literal.len())) {
                Some(literal) => by_literal.entry(literal).or_default().push(index),
                None => chosen.push(index),
            }
        }
        let (texts, filed): (Vec<&[u8]>, Vec<Vec<usize>>) = by_literal.into_iter().unzip();
        let mut builder = AhoCorasick::builder();
        builder.kind(Some(AhoCorasickKind::ContiguousNFA)).ascii_case_insensitive(ignore_case);
        // Building fails only when the literals outgrow the automaton's numbering.
        let Ok(literals) = builder.build(texts) else { return everything };
        let (last_seen, unfiled_count) = (vec![0; filed.len()], chosen.len());
        Shortlist { literals: Some(literals), filed, last_seen, line_number: 0, chosen, unfiled_count }
    }

    /// Makes [`Self::chosen`] the patterns that may match this line.
    pub(super) fn choose_for(&mut self, line: &[u8]) {
        let Some(literals) = &self.literals else { return };
        self.line_number += 1;
        self.chosen.truncate(self.unfiled_count);
        for found in literals.find_overlapping_iter(line) {
            let literal = found.pattern().as_usize();
            if std::mem::replace(&mut self.last_seen[literal], self.line_number) != self.line_number {
                self.chosen.extend(&self.filed[literal]);
            }
        }
    }

    pub(super) fn chosen(&self) -> &[usize] {
        &self.chosen
    }
}
