//! Shrinks text of any language: by lines, by bracketed groups, and by tokens.

use crate::{Frame, Picker, Search, Stopped};

/// Removes as many lines as it can, and returns what is left.
pub fn reduce_lines(search: &mut Search<'_>, frame: Frame<'_>, text: &[u8]) -> Result<Vec<u8>, Stopped> {
    let mut lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
    while search.remove_from("lines", &mut lines, |_| true, |lines| frame.around(&lines.concat()))? {}
    Ok(lines.concat())
}

/// Removes as many lines and tokens as it can, and returns what is left.
pub fn reduce(search: &mut Search<'_>, frame: Frame<'_>, text: &[u8]) -> Result<Vec<u8>, Stopped> {
    let mut text = text.to_vec();
    loop {
        let size = text.len();
        let render = |tokens: &mut Vec<&[u8]>| Some(frame.around(&tokens.concat()));
        // A function goes only as a whole, which halving its lines would seldom hit.
        let mut tokens = split(&text);
        search.shrink("definitions", &mut tokens, remove_definitions, render)?;
        let lines = reduce_lines(search, frame, &tokens.concat())?;
        let mut tokens = split(&lines);
        search.shrink("brackets", &mut tokens, empty_brackets, render)?;
        search.shrink("brackets", &mut tokens, unwrap_brackets, render)?;
        search.remove_from("tokens", &mut tokens, |token| *token != b"\n", |tokens| frame.around(&tokens.concat()))?;
        for length in 2..=4 {
            search.shrink("tokens", &mut tokens, |tokens, picker| remove_run(tokens, length, picker), render)?;
        }
        text = tokens.concat();
        if text.len() == size {
            return Ok(text);
        }
    }
}

/// Words, quoted strings, line ends and single marks, each with the blanks before it.
fn split(mut text: &[u8]) -> Vec<&[u8]> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%@$".contains(byte) || !byte.is_ascii();
    let mut tokens = Vec::new();
    while !text.is_empty() {
        let blanks = text.iter().take_while(|byte| b" \t\r".contains(byte)).count();
        let length = match &text[blanks..] {
            [] => 0,
            [b'"', rest @ ..] => match rest.iter().position(|byte| b"\"\n".contains(byte)) {
                Some(end) if rest[end] == b'"' => end + 2,
                _ => 1,
            },
            rest => rest.iter().take_while(|byte| is_word(byte)).count().max(1),
        };
        let (token, rest) = text.split_at(blanks + length);
        tokens.push(token);
        text = rest;
    }
    tokens
}

/// The places of each opening bracket and its partner, with how deeply they are nested.
fn brackets(tokens: &[&[u8]]) -> Vec<(usize, usize, usize)> {
    let (mut open, mut pairs) = (Vec::new(), Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        match token.trim_ascii_start() {
            b"(" => open.push((index, b')')),
            b"[" => open.push((index, b']')),
            b"{" => open.push((index, b'}')),
            [mark] => {
                if let Some((start, _)) = open.pop_if(|(_, closer)| closer == mark) {
                    pairs.push((start, index, open.len()));
                }
            }
            _ => {}
        }
    }
    pairs
}

fn remove_ranges(tokens: &mut Vec<&[u8]>, ranges: impl IntoIterator<Item = std::ops::Range<usize>>) {
    for range in ranges {
        tokens[range].fill(b"");
    }
    tokens.retain(|token| !token.is_empty());
}

/// Removes an outermost pair of braces with the start of its first line.
fn remove_definitions(tokens: &mut Vec<&[u8]>, picker: &mut Picker) {
    let outermost =
        brackets(tokens).into_iter().filter(|&(start, _, depth)| depth == 0 && tokens[start].ends_with(b"{"));
    let mut ranges = Vec::new();
    for (start, end, _) in picker.among(outermost) {
        let line = tokens[..start].iter().rposition(|token| token.ends_with(b"\n")).map_or(0, |before| before + 1);
        ranges.push(line..end + 1);
    }
    remove_ranges(tokens, ranges);
}

fn empty_brackets(tokens: &mut Vec<&[u8]>, picker: &mut Picker) {
    let insides = brackets(tokens).into_iter().map(|(start, end, _)| start + 1..end);
    let ranges = picker.among(insides.filter(|inside| !inside.is_empty()));
    remove_ranges(tokens, ranges);
}

fn unwrap_brackets(tokens: &mut Vec<&[u8]>, picker: &mut Picker) {
    let pairs = picker.among(brackets(tokens));
    remove_ranges(tokens, pairs.into_iter().flat_map(|(start, end, _)| [start..start + 1, end..end + 1]));
}

/// Removes neighbours on a line, such as a comma, a type and a value, none of which can go alone.
fn remove_run(tokens: &mut Vec<&[u8]>, length: usize, picker: &mut Picker) {
    let runs = tokens.windows(length).enumerate().filter(|(_, run)| !run.iter().any(|token| token.ends_with(b"\n")));
    let ranges = picker.among(runs.map(|(start, _)| start..start + length));
    remove_ranges(tokens, ranges);
}
