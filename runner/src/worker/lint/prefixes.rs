//! Which check prefixes the RUN lines of a test enable.

use std::collections::BTreeSet;
use std::path::Path;

use crate::model::config::Config;
use crate::sys::text;
use crate::worker::script::{Script, Step, TestPaths};

/// What a test's FileCheck commands look for.
#[derive(Default)]
pub(super) struct Enabled {
    pub prefixes: BTreeSet<String>,
    /// The prefixes that make a line a comment.
    pub comments: BTreeSet<String>,
    pub calls_filecheck: bool,
    /// Whether a prefix is computed, or the test hands itself to a script that may call FileCheck.
    pub is_uncertain: bool,
}

/// The values of the flag `-NAME` and its plural among `words`, split at commas.
fn flag_values<W: AsRef<str>>(words: &[W], name: &str) -> Vec<String> {
    let mut values = Vec::new();
    for (index, word) in words.iter().map(AsRef::as_ref).enumerate().filter(|(_, word)| word.starts_with('-')) {
        let Some(rest) = word.trim_start_matches('-').strip_prefix(name) else { continue };
        let list = match rest.strip_prefix("es").unwrap_or(rest) {
            "" => words.get(index + 1).map(AsRef::as_ref),
            attached => attached.strip_prefix('='),
        };
        values.extend(list.into_iter().flat_map(|list| list.split(',')).map(String::from));
    }
    values
}

/// The words of a command without the flags that only hand a word on, as `--test-arg=WORD` and `--test-arg WORD` do.
fn unwrapped<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let is_prefix_flag = |word: &str| word.starts_with('-') && word.trim_start_matches('-').starts_with("check-prefix");
    let mut plain: Vec<&str> = Vec::new();
    for &word in words {
        let awaits_value = plain.last().is_some_and(|last| is_prefix_flag(last) && !last.contains('='));
        let inner = word.split_once(['=', ',']).map(|(_, inner)| inner);
        match inner {
            Some(inner) if is_prefix_flag(inner) => plain.push(inner),
            Some(inner) if word.starts_with('-') && (awaits_value || inner.ends_with("FileCheck")) => plain.push(inner),
            None if word.starts_with('-') && awaits_value => {}
            _ => plain.push(word),
        }
    }
    plain
}

/// The check prefixes of a FileCheck command with these arguments.
pub fn prefixes_in<W: AsRef<str>>(arguments: &[W]) -> Vec<String> {
    Some(flag_values(arguments, "check-prefix"))
        .filter(|named| !named.is_empty())
        .unwrap_or_else(|| vec!["CHECK".into()])
}

impl Enabled {
    /// Reads the commands as text, so that every syntax and a FileCheck inside `sh -c '...'` are covered alike.
    pub fn find(script: &Script, config: &Config) -> Enabled {
        let mut enabled = Enabled { comments: ["COM", "RUN"].map(String::from).into(), ..Enabled::default() };
        // With `%if` defused, both of its branches stay in the line: each runs on some machine.
        let steps = script.steps.iter().map(|step| step.map_text(|text| text.replace("%if ", " ").replace("%}", " ")));
        let both_branches = Script { steps: steps.collect(), ..Script::default() };
        let paths = TestPaths::new(Path::new("/test"), Path::new("/out"), Path::new("lit"));
        let Ok(lines) = both_branches.expand(config, &paths) else { return Enabled { is_uncertain: true, ..enabled } };
        let mut lines_with_choice = BTreeSet::new();
        for step in &script.steps {
            if let Step::Run(run) = step
                && run.text.contains("%if ")
            {
                lines_with_choice.insert(run.line);
            }
        }
        for line in lines {
            let has_choice = lines_with_choice.contains(&line.line);
            let line = text::display(&line.expanded).replace(['\'', '"'], "");
            for command in line.split(['|', ';']).flat_map(|part| part.split("&&")) {
                enabled.add(&unwrapped(&Vec::from_iter(command.split_whitespace())), has_choice);
            }
        }
        enabled
    }

    fn add(&mut self, words: &[&str], has_choice: bool) {
        let is_filecheck = |word: &&str| word.to_ascii_lowercase().contains("filecheck") && !word.contains('=');
        let named = flag_values(words, "check-prefix");
        if let Some(at) = words.iter().position(is_filecheck) {
            self.calls_filecheck = true;
            self.prefixes.extend(prefixes_in(&words[at..]));
            self.prefixes.extend(has_choice.then(|| "CHECK".into()));
            self.comments.extend(flag_values(words, "comment-prefix"));
        } else if let Some(program) =
            words.iter().find(|word| !matches!(**word, "not" | "env" | "--crash") && !word.contains('='))
        {
            let is_script = program.starts_with('%')
                || program.contains("python")
                || program.ends_with("sh")
                || program.ends_with(".py")
                || program.ends_with("lit");
            self.is_uncertain |= is_script && !self.calls_filecheck && words.contains(&"/test");
        }
        self.is_uncertain |= named.iter().any(|prefix| prefix.contains(['%', '$', '`']));
        self.prefixes.extend(named);
    }
}
