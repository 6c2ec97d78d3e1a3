//! Splits IR or assembly into functions, and turns each into FileCheck patterns.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed, valid pattern")
}

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| regex(r#"^\s*define\b[^@]*@("[^"]*"|[-\w$.]+)\s*\("#));
static NAMED_TYPE: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?m)^(%\S+) = type "#));
/// A string, a local name, or a number that changes whenever anything else in the module does.
static IR_TOKEN: LazyLock<Regex> = LazyLock::new(|| regex(r#"%(?:"[^"]*"|[-\w$.]+)|"[^"]*"|[!#]\d+\b"#));
static ASSEMBLY_LABEL: LazyLock<Regex> = LazyLock::new(|| regex(r#"^("[^"]*"|[-\w$.]+):"#));

/// By `!N` or `#N`: the pattern that defines the variable which a check at the end of the test uses for it.
pub type Numbered = HashMap<String, String>;

/// LLVM's scripts check metadata and attributes after the functions, with variables that the functions' checks define.
pub fn numbered_variables(source: &str) -> Numbered {
    let uses = regex(r"(?m): +(attributes #)?\[\[([A-Z_]+(\d+))\]\] = ");
    let definition = |found: Captures<'_>| match (found.get(1), &found[2], &found[3]) {
        (Some(_), name, number) => (format!("#{number}"), format!("#[[{name}:[0-9]+]]")),
        (None, name, number) => (format!("!{number}"), format!("[[{name}:![0-9]+]]")),
    };
    uses.captures_iter(source).map(definition).collect()
}

/// The patterns of one function. The first is its label.
pub type Patterns = Vec<Pattern>;

/// One line to check.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    /// As in `-NEXT`.
    pub suffix: &'static str,
    pub text: String,
}

/// The name of the function that `line` starts to define.
pub fn defined_name(line: &str) -> Option<&str> {
    Some(DEFINITION.captures(line)?.get(1)?.as_str().trim_matches('"'))
}

/// The patterns for each of `names` that `output` defines, whether it is IR or assembly.
pub fn patterns(output: &str, names: &HashSet<&str>, numbered: &Numbered) -> HashMap<String, Patterns> {
    let lines = Vec::from_iter(output.lines());
    let types: HashSet<_> = NAMED_TYPE.captures_iter(output).filter_map(|found| Some(found.get(1)?.as_str())).collect();
    let is_ir = lines.iter().any(|line| defined_name(line).is_some());
    let mut functions = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        let name = if is_ir { defined_name(line) } else { assembly_name(line, names) };
        if let Some(name) = name.filter(|name| names.contains(name)) {
            let body = &lines[index..];
            functions.insert(
                name.to_owned(),
                if is_ir {
                    ir_patterns(
                        body,
                        Variables { by_value: HashMap::new(), taken: HashSet::new(), types: &types, numbered },
                    )
                } else {
                    assembly_patterns(body, names)
                },
            );
        }
    }
    functions
}

/// Text that FileCheck takes literally, and in which lit sees no directive.
fn escape(text: &str) -> String {
    let escaped = text.replace("{{", "{{[{][{]}}").replace("[[", r"{{\[\[}}");
    crate::worker::script::KEYWORDS.iter().fold(escaped, |text, (keyword, _)| {
        let (start, last) = keyword.split_at(keyword.len() - 1);
        text.replace(keyword, &format!("{start}{{{{[{last}]}}}}"))
    })
}

/// The FileCheck variables of one function's values.
struct Variables<'a> {
    /// The names that are types, and so not values.
    types: &'a HashSet<&'a str>,
    numbered: &'a Numbered,
    by_value: HashMap<String, String>,
    taken: HashSet<String>,
}

impl Variables<'_> {
    /// The definition of the value's variable the first time, and its use afterwards. The `%` is no part of it.
    fn mention(&mut self, value: &str) -> String {
        if let Some(variable) = self.by_value.get(value) {
            return format!("[[{variable}]]");
        }
        let plain: String =
            value.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' }).collect();
        let mut variable =
            if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { plain } else { format!("TMP{plain}") };
        while !self.taken.insert(variable.clone()) {
            variable.push('_');
        }
        self.by_value.insert(value.into(), variable.clone());
        format!("[[{variable}:{}]]", if value.starts_with('"') { r#""[^"]*""# } else { r"[-$.[:alnum:]_]+" })
    }

    fn generalize(&mut self, line: &str) -> String {
        let line = escape(line);
        let replaced = IR_TOKEN.replace_all(&line, |token: &Captures<'_>| match token[0].split_at(1) {
            ("%", value) if !self.types.contains(&token[0]) => format!("%{}", self.mention(value)),
            (sigil @ ("!" | "#"), _) => {
                self.numbered.get(&token[0]).cloned().unwrap_or_else(|| format!("{sigil}{{{{[0-9]+}}}}"))
            }
            _ => token[0].to_owned(),
        });
        replaced.into_owned()
    }
}

fn ir_patterns(lines: &[&str], mut variables: Variables<'_>) -> Patterns {
    // A label may hold no variable, so the parameters are checked apart from it.
    let (label, parameters) = lines[0].split_at(DEFINITION.find(lines[0]).map_or(0, |found| found.end()));
    let mut patterns = vec![Pattern { suffix: "-LABEL", text: escape(label.trim()) }];
    patterns.push(Pattern { suffix: "-SAME", text: variables.generalize(without_comment(parameters)) });
    let mut follows = true;
    for line in &lines[1..] {
        let code = without_comment(line);
        let suffix = if follows { "-NEXT" } else { "" };
        match code.strip_suffix(':').filter(|_| !code.starts_with(' ')) {
            // The blank line before a block is checked, so that nothing can slip in there.
            _ if line.is_empty() && follows => patterns.push(Pattern { suffix: "-EMPTY", text: String::new() }),
            _ if code.is_empty() => {
                follows = false;
                continue;
            }
            Some(block) => patterns.push(Pattern { suffix, text: format!("{}:", variables.mention(block)) }),
            None => patterns.push(Pattern { suffix, text: variables.generalize(code) }),
        }
        follows = true;
        if code == "}" {
            break;
        }
    }
    patterns
}

fn without_comment(line: &str) -> &str {
    let mut in_string = false;
    let comment = line.find(|c| {
        in_string ^= c == '"';
        c == ';' && !in_string
    });
    line[..comment.unwrap_or(line.len())].trim_end()
}

/// The function among `names` whose label is on `line`. Mach-O puts `_` before a name.
fn assembly_name<'a>(line: &'a str, names: &HashSet<&str>) -> Option<&'a str> {
    let label = ASSEMBLY_LABEL.captures(line)?.get(1)?.as_str().trim_matches('"');
    [Some(label), label.strip_prefix('_')].into_iter().flatten().find(|name| names.contains(name))
}

fn assembly_patterns(lines: &[&str], names: &HashSet<&str>) -> Patterns {
    let label = ASSEMBLY_LABEL.find(lines[0]).map_or("", |found| found.as_str());
    let mut patterns = vec![Pattern { suffix: "-LABEL", text: format!("{{{{^}}}}{}", escape(label)) }];
    let mut follows = true;
    for line in &lines[1..] {
        let words = Vec::from_iter(line.split_whitespace());
        let first = words.first().copied().unwrap_or_default();
        let ends = [
            ".Lfunc_end",
            "Lfunc_end",
            ".size",
            ".cfi_endproc",
            ".fnend",
            ".section",
            ".globl",
            ".subsections_via_symbols",
        ];
        if ends.iter().any(|end| first.starts_with(end))
            || assembly_name(line, names).is_some()
            || line.contains("-- End function")
        {
            break;
        }
        if !words.is_empty() {
            let indent = if line.starts_with([' ', '\t']) { "  " } else { "" };
            patterns.push(Pattern {
                suffix: if follows { "-NEXT" } else { "" },
                text: format!("{indent}{}", escape(&words.join(" "))),
            });
        }
        follows = !words.is_empty();
    }
    patterns
}
