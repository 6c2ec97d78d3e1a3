//! Turns the lines of one section into FileCheck patterns that match them.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;

use super::functions::{ASSEMBLY_LABEL, DEFINITION, Output, Section, regex};
use crate::worker::script::KEYWORDS;

/// A string, a local name, or a number that changes whenever anything else in the module does.
static IR_TOKEN: LazyLock<Regex> = LazyLock::new(|| regex(r#"%(?:"[^"]*"|[-\w$.]+)|"[^"]*"|[!#][0-9]+"#));

/// One line to check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// As in `-NEXT`.
    pub suffix: &'static str,
    pub text: String,
}

/// What all the patterns of a test must allow for.
#[derive(Default)]
pub struct Style<'a> {
    /// Whether a FileCheck command has `--match-full-lines`.
    pub is_full_lines: bool,
    /// Whether one has `--strict-whitespace`.
    pub is_strict: bool,
    /// The prefixes of all of them.
    pub prefixes: HashSet<&'a str>,
    /// By `!N` or `#N`: the pattern that defines the variable which a hand-written check uses for it.
    pub named_numbers: HashMap<String, String>,
}

/// By `!N` or `#N`: the variable that the checks of a run have defined for it so far.
pub type Numbers = HashMap<String, String>;

/// The patterns of a section, and the variables for numbers that they add to `known`. Without that, numbers are regexes.
pub fn of_section(
    (section, lines): &(Section<'_>, Vec<&str>),
    output: &Output<'_>,
    style: &Style<'_>,
    known: Option<&Numbers>,
) -> (Vec<Pattern>, Numbers) {
    let mut writer = Writer {
        style,
        types: &output.types,
        known,
        numbers: Numbers::new(),
        values: HashMap::new(),
        taken: HashSet::new(),
        is_literal: false,
    };
    let patterns = match section {
        Section::Function(_) if output.is_ir => writer.ir_function(lines),
        Section::Function(_) => writer.assembly_function(lines),
        Section::Globals | Section::Attributes | Section::Metadata => {
            writer.is_literal = true;
            lines.iter().map(|line| Pattern { suffix: "", text: writer.ir_line(line, "") }).collect()
        }
    };
    (patterns, writer.numbers)
}

struct Writer<'a> {
    style: &'a Style<'a>,
    types: &'a HashSet<&'a str>,
    known: Option<&'a Numbers>,
    numbers: Numbers,
    /// By the name of a value: what stands for it from its second mention on.
    values: HashMap<String, String>,
    taken: HashSet<String>,
    /// Whether values that are new keep their names.
    is_literal: bool,
}

impl Writer<'_> {
    /// Whether lit or FileCheck would take `text` and then `next` for a directive, or for the start of one.
    fn ends_in_directive(&self, text: &str, next: char) -> bool {
        if !matches!(next, ':' | '.' | '-' | '{') {
            return false;
        }
        let is_keyword = |keyword: &str| keyword.strip_suffix(next).is_some_and(|start| text.ends_with(start));
        let word = text.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').next().unwrap_or_default();
        KEYWORDS.iter().any(|(keyword, _)| is_keyword(keyword)) || next != '.' && self.style.prefixes.contains(word)
    }

    /// Text that FileCheck takes literally, and in which neither it nor lit sees a directive.
    fn escape(&self, text: &str) -> String {
        let mut escaped = String::new();
        let mut characters = text.char_indices();
        while let Some((at, character)) = characters.next() {
            let rest = &text[at..];
            if rest.starts_with("[[") {
                escaped += r"{{\[\[}}";
                characters.next();
            } else if rest.starts_with("{{")
                || rest.starts_with("{[[")
                || self.ends_in_directive(&text[..at], character)
            {
                escaped += &format!("{{{{[{character}]}}}}");
            } else {
                escaped.push(character);
            }
        }
        escaped
    }

    /// The definition of the value's variable the first time, and its use afterwards. The `%` is no part of it.
    fn value(&mut self, name: &str) -> String {
        if let Some(pattern) = self.values.get(name) {
            return pattern.clone();
        }
        if self.is_literal || !name.is_ascii() {
            self.values.insert(name.into(), self.escape(name));
            return self.escape(name);
        }
        let plain: String =
            name.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' }).collect();
        let mut variable =
            if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { plain } else { format!("TMP{plain}") };
        while self.ends_in_directive(&variable, ':') || !self.taken.insert(variable.clone()) {
            variable.push('_');
        }
        self.values.insert(name.into(), format!("[[{variable}]]"));
        format!("[[{variable}:{}]]", if name.starts_with('"') { r#""[^"]*""# } else { r"[-$.[:alnum:]_]+" })
    }

    /// The same for `!N` and `#N`. Their variables start with `$`, so that they outlive `--enable-var-scope`.
    fn number(&mut self, token: &str) -> String {
        let sigil = &token[..1];
        let Some(known) = self.known else { return format!("{sigil}{{{{[0-9]+}}}}") };
        if let Some(definition) = self.style.named_numbers.get(token) {
            return definition.clone();
        }
        if let Some(variable) = known.get(token).or_else(|| self.numbers.get(token)) {
            return format!("{sigil}[[{variable}]]");
        }
        // They are counted as they come, so that runs which number them differently can still agree.
        let variable = format!("${}{}", if sigil == "#" { "ATTR" } else { "META" }, known.len() + self.numbers.len());
        self.numbers.insert(token.into(), variable.clone());
        format!("{sigil}[[{variable}:[0-9]+]]")
    }

    fn generalize(&mut self, code: &str) -> String {
        let (mut pattern, mut done) = (String::new(), 0);
        for token in IR_TOKEN.find_iter(code) {
            let replacement = match token.as_str().split_at(1) {
                ("%", name) if !self.types.contains(token.as_str()) => format!("%{}", self.value(name)),
                ("!" | "#", _) => self.number(token.as_str()),
                _ => continue,
            };
            pattern += &self.escape(&code[done..token.start()]);
            pattern += &replacement;
            done = token.end();
        }
        pattern + &self.escape(&code[done..])
    }

    /// Lets `pattern` match the `rest` of its line too, if it must, or if the check of the `next` line could match there.
    fn cover(&self, pattern: String, rest: &str, next: &str) -> String {
        let next = without_comment(next).trim();
        if rest.is_empty() || !self.style.is_full_lines && !rest.contains(next) {
            return pattern;
        }
        match pattern.strip_suffix('{') {
            Some(before) => format!("{before}{{{{[{{].*}}}}"),
            None => pattern + "{{.*}}",
        }
    }

    fn ir_line(&mut self, line: &str, next: &str) -> String {
        let code = without_comment(line);
        let pattern = match code.strip_suffix(':').filter(|_| !code.starts_with(' ')) {
            Some(block) => format!("{}:", self.value(block)),
            None if code.is_empty() => return "{{[[:blank:]]*;.*}}".into(),
            None => self.generalize(code),
        };
        self.cover(pattern, &line[code.len()..], next)
    }

    fn ir_function(&mut self, lines: &[&str]) -> Vec<Pattern> {
        let after = |index: usize| lines.get(index + 1).copied().unwrap_or_default();
        // A label may hold no variable, so the parameters are checked apart from it, or else by their names.
        let mut patterns = if self.style.is_full_lines {
            let known = self.known.take();
            self.is_literal = true;
            let text = self.ir_line(lines[0], after(0));
            (self.known, self.is_literal) = (known, false);
            vec![Pattern { suffix: "-LABEL", text }]
        } else {
            let (label, parameters) = lines[0].split_at(DEFINITION.find(lines[0]).map_or(0, |found| found.end()));
            let same = Pattern { suffix: "-SAME", text: self.ir_line(parameters, after(0)) };
            vec![Pattern { suffix: "-LABEL", text: self.escape(label) }, same]
        };
        self.body(lines, &mut patterns, |writer, index| writer.ir_line(lines[index], after(index)));
        patterns
    }

    fn assembly_function(&mut self, lines: &[&str]) -> Vec<Pattern> {
        let (label, rest) = lines[0].split_at(ASSEMBLY_LABEL.find(lines[0]).map_or(0, |found| found.end()));
        let label = format!("{{{{^}}}}{}", self.escape(label));
        let text = self.cover(label, rest, lines.get(1).copied().unwrap_or("."));
        let mut patterns = vec![Pattern { suffix: "-LABEL", text }];
        self.body(lines, &mut patterns, |writer, index| {
            let line = lines[index];
            if writer.style.is_strict {
                return writer.escape(line);
            }
            let words = Vec::from_iter(line.split([' ', '\t']).filter(|word| !word.is_empty()));
            format!("{}{}", if line.starts_with([' ', '\t']) { "  " } else { "" }, writer.escape(&words.join(" ")))
        });
        patterns
    }

    /// Adds a pattern for each line after the first. Blank lines are checked too, so that nothing can slip in there.
    fn body(&mut self, lines: &[&str], patterns: &mut Vec<Pattern>, write: impl Fn(&mut Self, usize) -> String) {
        let end = lines.iter().rposition(|line| !line.trim().is_empty()).unwrap_or(0);
        let mut follows = true;
        for (index, line) in lines[..=end].iter().enumerate().skip(1) {
            if line.is_empty() && follows {
                patterns.push(Pattern { suffix: "-EMPTY", text: String::new() });
            } else if line.trim().is_empty() {
                follows = false;
            } else {
                patterns.push(Pattern { suffix: if follows { "-NEXT" } else { "" }, text: write(self, index) });
                follows = true;
            }
        }
    }
}

/// A line of IR without its comment, and without the white space before that.
pub fn without_comment(line: &str) -> &str {
    let mut in_string = false;
    let comment = line.find(|c| {
        in_string ^= c == '"';
        c == ';' && !in_string
    });
    line[..comment.unwrap_or(line.len())].trim_end()
}
