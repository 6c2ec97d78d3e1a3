//! Shrinks a test's commands: whole lines, the ends of pipelines, flags, and the passes of `opt`.
//!
//! A candidate really runs, so no edit may aim a command at other files than it had. An operand therefore goes only together
//! with its flag, a command that changes files keeps all its words, and so does a line that sets where later ones run.

use std::ops::Range;

use flint_reducer::{Frame, Picker, Search, Stopped, pipeline};

use super::draft::{Directive, Draft};
use super::jury::Jury;
use crate::sys::text;

const SEPARATORS: [&str; 5] = ["|", "|&", "&&", "||", ";"];
/// Later lines depend on these for where they run, and for what their variables name.
const STATE_COMMANDS: [&str; 7] = ["cd", "pushd", "popd", "export", "unset", "set", "ulimit"];
/// Commands whose flags say what becomes of files, or what the next word means.
const FILE_COMMANDS: [&str; 17] = [
    "rm", "mv", "cp", "ln", "mkdir", "chmod", "touch", "sed", "find", "xargs", "tar", "git", "rsync", "env", "sh",
    "bash", "timeout",
];

/// Operands that look like flags, and the flags without which a tool would choose a file to write.
const KEPT_FLAGS: [&str; 5] = ["-", "--", "-o", "-output", "--output"];

fn is_separator(word: &str) -> bool {
    SEPARATORS.contains(&word.trim_start())
}

/// Whether one of `names` stands anywhere in the words, even inside quotes or against a `;`.
fn mentions(words: &[String], names: &[&str]) -> bool {
    let mut pieces = words.iter().flat_map(|word| word.split(|c: char| " ;&|('\"".contains(c)));
    pieces.any(|piece| !piece.starts_with('-') && names.contains(&piece.rsplit('/').next().unwrap_or(piece)))
}

fn is_pinned(directive: &Directive) -> bool {
    let first_word = directive.words.first().map_or("", |word| word.trim_start());
    match directive.keyword {
        "RUN:" => mentions(&directive.words, &STATE_COMMANDS) || first_word.contains('='),
        // The result must not run where the original does not.
        "REQUIRES:" | "UNSUPPORTED:" => true,
        // Without it, a substitution would have its earlier value.
        "REDEFINE:" => true,
        _ => false,
    }
}

/// Shrinks the directives as far as they go with the content as it is.
pub fn shrink(search: &mut Search<'_>, draft: &mut Draft) -> Result<(), Stopped> {
    let render = |draft: &mut Draft| Some(draft.text());
    while search.shrink("RUN lines", draft, remove_directives, render)? {}
    search.shrink("commands", draft, remove_last_commands, render)?;
    // Pairs go first, or a flag would leave its value behind.
    for length in [2, 1] {
        search.shrink("flags", draft, |draft, picker| remove_flags(draft, length, picker), render)?;
    }
    for (line, place) in places(draft) {
        let word = draft.directives[line].words[place].clone();
        let Some(passes) = passes_in(&word) else { continue };
        let (before, after) = around(draft, line, place, &word, passes.clone());
        let smaller = pipeline::reduce(search, Frame { before: &before, after: &after }, &word[passes.clone()])?;
        draft.directives[line].words[place].replace_range(passes, &smaller);
    }
    Ok(())
}

fn remove_directives(draft: &mut Draft, picker: &mut Picker) {
    // A `cd` whose folder was not made fails, and the rest of its line may go on without it.
    let is_needed = |directive: &Directive| directive.is_run() && mentions(&directive.words, &["mkdir", "split-file"]);
    let changes_folder = draft.directives.iter().any(|directive| mentions(&directive.words, &["cd", "pushd"]));
    let last_run = draft.directives.iter().rposition(Directive::is_run);
    let mut indices = 0..;
    draft.directives.retain(|directive| {
        // Nothing depends on the last command.
        let is_last = indices.next() >= last_run && directive.is_run();
        let stays = !is_last && (is_pinned(directive) || changes_folder && is_needed(directive));
        stays || !picker.takes()
    });
}

/// Cuts the last RUN line short, at the end of one of its commands.
fn remove_last_commands(draft: &mut Draft, picker: &mut Picker) {
    let Some(Directive { words, .. }) = draft.directives.iter_mut().rfind(|directive| directive.is_run()) else {
        return;
    };
    if let Some(&end) = picker.among((0..words.len()).filter(|&place| is_separator(&words[place]))).first() {
        words.truncate(end);
    }
}

/// Removes flags, with a `length` of 2 each together with the word after it.
fn remove_flags(draft: &mut Draft, length: usize, picker: &mut Picker) {
    let is_flag = |word: &str| {
        let word = word.trim_start().trim_start_matches(['\'', '"']);
        let name = word.split('=').next().unwrap_or(word);
        word.starts_with('-') && !KEPT_FLAGS.contains(&name) && !word.contains(['|', '&', '>'])
    };
    let is_value = |word: &str| !is_flag(word) && !word.contains(['|', '&', ';', '<', '>']);
    for Directive { words, .. } in draft.directives.iter_mut().filter(|line| line.is_run() && !is_pinned(line)) {
        for command in words.split_mut(|word| is_separator(word)).filter(|command| !mentions(command, &FILE_COMMANDS)) {
            let fits = |run: &[String]| {
                is_flag(&run[0]) && !run[0].ends_with(';') && run[1..].iter().all(|word| is_value(word))
            };
            let starts = command.windows(length).enumerate().filter(|(_, run)| fits(run)).map(|(start, _)| start);
            for start in picker.among(starts) {
                command[start..start + length].fill(String::new());
            }
        }
        words.retain(|word| !word.is_empty());
    }
}

/// Every word of a RUN line, by its line and its place there.
fn places(draft: &Draft) -> Vec<(usize, usize)> {
    let lines = draft.directives.iter().enumerate().filter(|(_, directive)| directive.is_run());
    lines.flat_map(|(line, directive)| (0..directive.words.len()).map(move |place| (line, place))).collect()
}

/// Where the pipeline is in a word such as `-passes='a,b'`.
fn passes_in(word: &str) -> Option<Range<usize>> {
    const QUOTES: [char; 4] = ['\'', '"', '{', '}'];
    let (flag, value) = word.split_once('=')?;
    if !matches!(flag.trim_start().trim_start_matches(QUOTES), "-passes" | "--passes" | "-p") {
        return None;
    }
    let start = word.len() - value.trim_start_matches(QUOTES).len();
    let passes = start..word.trim_end_matches(QUOTES).len().max(start);
    Some(passes).filter(|passes| !passes.is_empty() && !word[passes.clone()].contains(QUOTES))
}

/// The text of the draft before and after a stretch of one word.
fn around(draft: &Draft, line: usize, place: usize, word: &str, stretch: Range<usize>) -> (Vec<u8>, Vec<u8>) {
    let mut start = Draft { directives: draft.directives[..=line].to_vec(), parts: Vec::new() };
    start.directives[line].words.truncate(place);
    let mut before = start.header();
    before.pop();
    before.extend(text::encode(&word[..stretch.start]));
    let after = draft.text()[before.len() + text::encode(&word[stretch]).len()..].to_vec();
    (before, after)
}

/// Spells out `-O2` and `default<O2>` as their passes, where the failure allows, so that those can go one by one.
pub fn expand_levels(search: &mut Search<'_>, jury: &Jury<'_>, draft: &mut Draft) -> Result<(), Stopped> {
    for (line, place) in places(draft) {
        let words = &draft.directives[line].words;
        let start = words[..place].iter().rposition(|word| is_separator(word)).map_or(0, |separator| separator + 1);
        let Some(opt) = words[start..place]
            .iter()
            .find(|word| word.trim_end_matches(|c: char| !c.is_alphabetic()).ends_with("opt"))
        else {
            continue;
        };
        let word = &words[place];
        let passes = match (passes_in(word), word.trim_start().strip_prefix("-O")) {
            (Some(passes), _) if word[passes.clone()].contains("<O") => word[passes].to_owned(),
            (None, Some(level @ ("1" | "2" | "3" | "s" | "z"))) => format!("default<O{level}>"),
            _ => continue,
        };
        let printed = jury.output_of(&format!("{opt} \"-passes={passes}\" -print-pipeline-passes -disable-output"))?;
        let level = passes.strip_prefix("default<").and_then(|rest| rest.strip_suffix('>'));
        let Some(expanded) = printed.or_else(|| pipeline::standard(level?)) else { continue };
        let mut candidate = draft.clone();
        candidate.directives[line].words[place] = format!(" \"-passes={}\"", expanded.trim());
        if search.adopt("passes", &candidate.text())? {
            *draft = candidate;
        }
    }
    Ok(())
}
