//! Prints an alignment as the hunks of a unified diff.

use super::{Aligner, CONTEXT, Entry, is_free, kind, line_start};
use crate::check::directive::Kind;
use crate::check::pattern::{Body, Content, Pattern};
use crate::check::source::{Console, Source, Style};
use crate::check::variables::Variable;

impl<'a> Aligner<'a, '_, '_> {
    /// A row as the line that it expects.
    fn expected(&self, row: usize, beside: usize) -> Vec<u8> {
        let checks = self.rows[row];
        let continues = kind(&checks[0]) == Kind::Same;
        let mut text =
            if continues { self.input[line_start(self.input, self.at)..self.at].to_vec() } else { Vec::new() };
        let mut values = self.values[row].iter();
        for check in checks {
            if kind(check) == Kind::Same && !text.ends_with(b"(") && !text.ends_with(b" ") {
                text.push(b' ');
            }
            self.spell(&check.pattern, &mut values, &mut text);
        }
        // A pattern has lost its indentation. Unless it is a label, it gets that of the lines around it.
        if !continues && !text.is_empty() && !text.ends_with(b":") && !text.starts_with(b" ") {
            let near = if is_free(checks) { beside..beside + 1 } else { beside.saturating_sub(CONTEXT)..beside + 1 };
            let indentation = |line: usize| {
                let line = &self.input[self.lines[line].clone()];
                &line[..line.len() - line.trim_ascii_start().len()]
            };
            text.splice(
                ..0,
                near.map(indentation).rfind(|blanks| !blanks.is_empty()).unwrap_or_default().iter().copied(),
            );
        }
        text
    }

    fn spell(&self, pattern: &Pattern<'a>, values: &mut std::slice::Iter<Option<Vec<u8>>>, text: &mut Vec<u8>) {
        if let Body::Fixed(literal) = pattern.body {
            text.extend_from_slice(literal);
        }
        let pieces = self.patterns.pieces(pattern);
        let variable = |variable: Variable| {
            let sign: &[u8] = if matches!(variable, Variable::Number(_)) { b"#" } else { b"" };
            [b"[[", sign, self.searcher.variables.name(variable), b"]]"].concat()
        };
        for (piece, value) in pieces.iter().zip(values) {
            text.extend(match (value, piece.defines, piece.content) {
                (Some(value), ..) => value.clone(),
                (None, Some(defined), _) => variable(defined),
                (None, None, Content::Text(literal)) => literal.to_vec(),
                (None, None, Content::Regex(id)) => {
                    [b"{{", &*self.patterns.fragments[id as usize].text, b"}}"].concat()
                }
                (None, None, Content::String(id, _)) => variable(Variable::String(id)),
                (None, None, Content::Number(id)) => {
                    [b"[[#", self.patterns.substitutions[id as usize].text, b"]]"].concat()
                }
                (None, None, Content::BackReference(group)) => {
                    let definition = pieces.iter().find(|piece| piece.group == Some(group));
                    variable(definition.and_then(|piece| piece.defines).expect("a back-reference is to a variable"))
                }
            });
        }
    }

    /// Prints the changes with their context. Each hunk is headed by `label`.
    pub(in crate::check) fn print(&self, label: &[u8], source: &Source, console: &mut Console) {
        for stretch in self.entries.split(|entry| matches!(entry, Entry::Gap)) {
            let changes: Vec<usize> = (0..stretch.len()).filter(|&index| stretch[index].is_change()).collect();
            for near in changes.chunk_by(|one, next| next - one <= 2 * CONTEXT + 1) {
                let end = (near[near.len() - 1] + CONTEXT + 1).min(stretch.len());
                self.print_hunk(&stretch[near[0].saturating_sub(CONTEXT)..end], label, source, console);
            }
        }
    }

    fn print_hunk(&self, hunk: &[Entry], label: &[u8], source: &Source, console: &mut Console) {
        let (row, line) = match *hunk.iter().find(|entry| entry.is_change()).expect("a hunk has a change") {
            Entry::Missing(row, line) => (row, line),
            Entry::Extra(line, row) => (row, line),
            Entry::Same(_) | Entry::Gap => unreachable!("these are no changes"),
        };
        let check_line = self.rows[row][0].pattern.directive.line.unwrap_or_default();
        let input_line = source.position(self.input, self.lines[line].start).0;
        console.styled(Style::Cyan, [format!("@@ -{check_line} +{input_line} @@").as_bytes(), label].concat());
        console.write("\n");
        for entry in hunk {
            let actual = |line: usize| &self.input[self.lines[line].clone()];
            match *entry {
                Entry::Same(line) => console.write([b" ", actual(line)].concat()),
                Entry::Missing(row, beside) => {
                    console.styled(Style::Red, [b"-", &*self.expected(row, beside)].concat())
                }
                Entry::Extra(line, _) => console.styled(Style::Green, [b"+", actual(line)].concat()),
                Entry::Gap => unreachable!("hunks are cut at gaps"),
            }
            console.write("\n");
        }
    }
}
