//! grep, with GNU grep's output and exit status, in the C locale.

mod flags;
mod scan;
mod shortlist;

use std::fs::File;
use std::io::Read;

use flags::{FlagError, PatternSource, Report, Settings};
use scan::{Scanner, Stop};

use crate::invocation::{Invocation, describe};
use crate::regex::{self, Dialect, Look, Node, Part, Regex};

/// The pattern language that grep starts with: that of `grep`, `egrep` or `fgrep`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrepSyntax {
    /// POSIX basic regular expressions.
    Basic,
    /// POSIX extended regular expressions.
    Extended,
    /// Fixed strings.
    Fixed,
}

/// A flag that our grep lacks. No stream has been touched, so the system's grep can take over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnsupportedFlag(pub String);

/// Runs grep. The status is 0 if a line was selected, 1 if none was, and 2 on an error.
pub fn run_grep(syntax: GrepSyntax, mut invocation: Invocation) -> Result<u8, UnsupportedFlag> {
    let message = match Settings::parse(syntax, invocation.args) {
        Err(FlagError::Unsupported(flag)) => return Err(flag),
        Err(FlagError::Usage(message)) => message,
        Ok(settings) => match search(&settings, &mut invocation) {
            Ok(status) => return Ok(status),
            Err(message) => format!("grep: {message}\n"),
        },
    };
    // With stderr gone, the status is all that is left to tell.
    let _ = invocation.stderr.write_all(message.as_bytes());
    Ok(2)
}

fn search(settings: &Settings, invocation: &mut Invocation) -> Result<u8, String> {
    let nodes = parse_patterns(settings, invocation)?;
    let matches_nothing = settings.max_count == Some(0) || (nodes.is_empty() && !settings.invert);
    if matches_nothing && settings.report != Report::NameIfNotSelected {
        return Ok(1);
    }
    let regexes = nodes.iter().map(|node| {
        let parts = match (settings.whole_lines, settings.whole_words) {
            (true, _) => vec![Part::Look(Look::LineStart), Part::Node(node), Part::Look(Look::LineEnd)],
            (_, true) => vec![Part::Look(Look::NoWordBefore), Part::Node(node), Part::Look(Look::NoWordAfter)],
            _ => vec![Part::Node(node)],
        };
        Regex::new(parts, settings.ignore_case)
    });
    let mut scanner = Scanner::new(settings, regexes.collect(), invocation.stdout);
    let (mut selected, mut troubled) = (false, false);
    for file in &settings.files {
        let name = if file == "-" { "(standard input)".into() } else { file.to_string_lossy() };
        let outcome = if file == "-" {
            scanner.scan(&name, invocation.stdin)
        } else {
            let opened = File::open(invocation.directory.join(file)).map_err(Stop::Unreadable);
            opened.and_then(|mut file| scanner.scan(&name, &mut file as &mut dyn Read))
        };
        match outcome {
            Ok(summary) => {
                selected |= summary.selected > 0;
                if summary.hid_binary_lines {
                    let _ = writeln!(invocation.stderr, "grep: {name}: binary file matches");
                }
            }
            Err(Stop::Unreadable(error)) => {
                troubled = true;
                if !settings.hide_file_errors {
                    let _ = writeln!(invocation.stderr, "grep: {name}: {}", describe(&error));
                }
            }
            Err(Stop::Unwritable(error)) => return Err(format!("write error: {}", describe(&error))),
            Err(Stop::Fatal(message)) => return Err(format!("{name}: {message}")),
        }
        if selected && settings.report == Report::Nothing {
            return Ok(0);
        }
    }
    Ok(if troubled { 2 } else { u8::from(!selected) })
}

/// Each line of each `-e` and `-f` is a pattern of its own.
fn parse_patterns(settings: &Settings, invocation: &mut Invocation) -> Result<Vec<Node>, String> {
    let parse = |pattern: &[u8]| {
        let dialect = match settings.syntax.unwrap_or(GrepSyntax::Basic) {
            GrepSyntax::Basic => Dialect::GnuBasic,
            GrepSyntax::Extended => Dialect::GnuExtended,
            GrepSyntax::Fixed => return Ok(Node::Literal(pattern.to_vec())),
        };
        let parsed = regex::parse(pattern, dialect, settings.ignore_case, 0);
        parsed.map(|(node, _)| node).map_err(|error| error.message(dialect).to_owned())
    };
    let mut nodes = Vec::new();
    for source in &settings.patterns {
        let contents;
        let text = match source {
            PatternSource::Text(text) => text.as_encoded_bytes(),
            PatternSource::File(name) => {
                contents =
                    invocation.read(name).map_err(|error| format!("{}: {}", name.display(), describe(&error)))?;
                if contents.is_empty() {
                    continue;
                }
                contents.strip_suffix(b"\n").unwrap_or(&contents)
            }
        };
        for pattern in text.split(|&byte| byte == b'\n') {
            nodes.push(parse(pattern)?);
        }
    }
    Ok(nodes)
}
