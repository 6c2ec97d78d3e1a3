//! Splits IR or assembly into the sections that get a block of checks each: functions, and what surrounds them.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

pub fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a fixed, valid pattern")
}

/// A function's header, up to its parameters.
pub static DEFINITION: LazyLock<Regex> = LazyLock::new(|| regex(r#"^\s*define\b[^@]*@("[^"]*"|[-\w$.]+)\s*\("#));
pub static ASSEMBLY_LABEL: LazyLock<Regex> = LazyLock::new(|| regex(r#"^("[^"]*"|[-\w$.]+):"#));

/// How the lines that follow a function's assembly start.
const AFTER_FUNCTION: [&str; 8] =
    [".Lfunc_end", "Lfunc_end", ".size", ".cfi_endproc", ".fnend", ".section", ".globl", ".subsections_via_symbols"];

/// A part of a tool's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Section<'a> {
    Globals,
    Function(&'a str),
    Attributes,
    Metadata,
}

/// What a tool printed.
#[derive(Default)]
pub struct Output<'a> {
    pub is_ir: bool,
    /// In the order of the output, each with its lines.
    pub sections: Vec<(Section<'a>, Vec<&'a str>)>,
    /// The names, with their `%`, that are types and so not values.
    pub types: HashSet<&'a str>,
}

/// The name of the function that `line` starts to define.
pub fn defined_name(line: &str) -> Option<&str> {
    if !line.trim_start().starts_with("define") {
        return None;
    }
    Some(DEFINITION.captures(line)?.get(1)?.as_str().trim_matches('"'))
}

/// The sections of `output`. In assembly, only `names` are known to be functions.
pub fn split<'a>(output: &'a str, names: &HashSet<&str>) -> Output<'a> {
    let lines = Vec::from_iter(output.lines());
    // Indented IR is quoted in something else, such as machine IR.
    let is_ir = lines.iter().any(|line| line.starts_with("define ") || line.starts_with("source_filename = "));
    if is_ir { split_ir(&lines) } else { split_assembly(&lines, names) }
}

fn split_ir<'a>(mut lines: &[&'a str]) -> Output<'a> {
    let mut output = Output { is_ir: true, ..Output::default() };
    let mut seen = HashSet::new();
    while let Some(&line) = lines.first() {
        let (mut length, name) = (1, line.split_once(" = ").map(|(name, _)| name));
        let section = match (defined_name(line), name) {
            (Some(function), _) if line.starts_with("define ") => {
                length = lines.iter().position(|line| *line == "}").map_or(lines.len(), |end| end + 1);
                Some(Section::Function(function))
            }
            (_, Some(name)) if name.starts_with('@') => Some(Section::Globals),
            (_, Some(name)) if name.starts_with("attributes #") => Some(Section::Attributes),
            (_, Some(name)) if name.starts_with('!') => Some(Section::Metadata),
            (_, Some(name)) if line[name.len()..].starts_with(" = type ") => {
                output.types.insert(name);
                None
            }
            _ => None,
        };
        match (section, output.sections.last_mut()) {
            (None, _) => {}
            (Some(section), Some((last, so_far))) if section == *last && length == 1 => so_far.push(line),
            (Some(section), _) if seen.insert(section) => output.sections.push((section, lines[..length].to_vec())),
            // A second module, or a second dump of this one, is not checked.
            (Some(_), _) => break,
        }
        lines = &lines[length..];
    }
    output
}

/// The function among `names` whose label is on `line`. Mach-O puts `_` before a name.
fn assembly_name<'a>(line: &'a str, names: &HashSet<&str>) -> Option<&'a str> {
    let label = ASSEMBLY_LABEL.find(line)?.as_str().trim_end_matches(':').trim_matches('"');
    [Some(label), label.strip_prefix('_')].into_iter().flatten().find(|name| names.contains(name))
}

fn split_assembly<'a>(lines: &[&'a str], names: &HashSet<&str>) -> Output<'a> {
    let ends_function = |line: &str| {
        AFTER_FUNCTION.iter().any(|end| line.trim_start().starts_with(end))
            || assembly_name(line, names).is_some()
            || line.contains("-- End function")
    };
    let (mut output, mut seen) = (Output::default(), HashSet::new());
    for (index, line) in lines.iter().enumerate() {
        if let Some(name) = assembly_name(line, names).filter(|name| seen.insert(*name)) {
            let length = 1 + lines[index + 1..].iter().take_while(|line| !ends_function(line)).count();
            output.sections.push((Section::Function(name), lines[index..index + length].to_vec()));
        }
    }
    output
}
