//! A test taken apart: its directives, and the rest.

use memchr::memmem;

use crate::sys::text;
use crate::worker::script::KEYWORDS;

/// A test on its way to being small. Its text has all the directives at the top.
#[derive(Clone)]
pub struct Draft {
    pub directives: Vec<Directive>,
    /// The other lines. Each separator of `split-file` is a part of its own, between two others.
    pub parts: Vec<Vec<u8>>,
}

/// A directive, with the lines that continue it joined.
#[derive(Clone)]
pub struct Directive {
    /// What comes before the keyword, such as `; `.
    marker: String,
    pub keyword: &'static str,
    /// What follows, cut at the blanks outside quotes. Each word has the blanks before it.
    pub words: Vec<String>,
}

/// The first keyword in a line, and where it starts.
fn keyword_in(line: &[u8]) -> Option<(usize, &'static str)> {
    let found = KEYWORDS.iter().filter_map(|&(spelling, _)| Some((memmem::find(line, spelling.as_bytes())?, spelling)));
    found.min().filter(|&(at, keyword)| keyword != "END." || line[at..].trim_ascii_end() == b"END.")
}

/// Whether lit takes anything in a line for a directive.
pub fn has_directive(line: &[u8]) -> bool {
    keyword_in(line).is_some()
}

/// Whether a line starts a part for `split-file`.
pub fn is_separator(line: &[u8]) -> bool {
    (1..=2).any(|marker| line.get(marker..).is_some_and(|rest| rest.starts_with(b"--- ")))
}

fn split_words(text: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let (mut quote, mut braces, mut is_escaped) = (None, 0_usize, false);
    for character in text.chars() {
        let is_bare = quote.is_none() && braces == 0 && !is_escaped;
        if character.is_ascii_whitespace() && is_bare {
            if !word.trim().is_empty() {
                words.push(std::mem::take(&mut word));
            }
            word = " ".into();
            continue;
        }
        word.push(character);
        match character {
            _ if is_escaped => {}
            '\'' | '"' if quote.is_none() && braces == 0 => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            '{' if quote.is_none() => braces += 1,
            '}' if quote.is_none() => braces = braces.saturating_sub(1),
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped && quote != Some('\'');
    }
    words.extend(Some(word).filter(|word| !word.trim().is_empty()));
    words
}

impl Draft {
    pub fn parse(source: &[u8]) -> Draft {
        let mut found: Vec<(String, &'static str, String)> = Vec::new();
        let (mut parts, mut has_ended) = (vec![Vec::new()], false);
        for line in text::lines(source) {
            let Some((at, keyword)) = keyword_in(line).filter(|_| !has_ended) else {
                if is_separator(line) {
                    parts.extend([line.to_vec(), Vec::new()]);
                } else {
                    parts.last_mut().expect("there is a first").extend(line);
                }
                continue;
            };
            has_ended = keyword == "END.";
            let rest = text::decode(line[at + keyword.len()..].trim_ascii_end());
            match found.iter_mut().rfind(|(_, known, _)| *known == keyword) {
                Some((_, _, so_far)) if so_far.ends_with('\\') => {
                    so_far.pop();
                    *so_far += &rest;
                }
                _ => found.push((text::decode(line[..at].trim_ascii_start()), keyword, rest)),
            }
        }
        let directive =
            |(marker, keyword, rest): (_, _, String)| Directive { marker, keyword, words: split_words(&rest) };
        Draft { directives: found.into_iter().map(directive).collect(), parts }
    }

    /// The lines of the directives.
    pub fn header(&self) -> Vec<u8> {
        self.directives.iter().flat_map(Directive::line).collect()
    }

    pub fn text(&self) -> Vec<u8> {
        [self.header(), self.parts.concat()].concat()
    }
}

impl Directive {
    pub fn line(&self) -> Vec<u8> {
        text::encode(&format!("{}{}{}\n", self.marker, self.keyword, self.words.concat()))
    }

    pub fn is_run(&self) -> bool {
        self.keyword == "RUN:"
    }
}

#[cfg(test)]
mod tests {
    use super::Draft;

    #[test]
    fn directives_move_to_the_top_and_are_cut_into_words() {
        let draft = Draft::parse(b"x\n  ; RUN: a  'b  c' \\\r\n; RUN:  {d e}\n;--- f\ny\n; END.\n; RUN: no\n");
        assert_eq!(draft.directives[0].words, [" a", " 'b  c'", " {d e}"]);
        assert_eq!(draft.parts.len(), 3);
        assert_eq!(draft.text(), b"; RUN: a 'b  c' {d e}\n; END.\nx\n;--- f\ny\n; RUN: no\n");
    }
}
