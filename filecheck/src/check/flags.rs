//! FileCheck's command line, with the conventions of LLVM's option parser: one dash or two, `=` or a separate value.

use std::ffi::{OsStr, OsString};

use super::{DumpFilter, DumpInput, Options, Verbosity};
use crate::invocation::argument_tail;

/// Text to print in place of running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Query {
    Help,
    Version,
    DumpHelp,
}

#[derive(Default)]
pub(super) struct CommandLine {
    pub(super) options: Options,
    pub(super) check_file: Option<OsString>,
    pub(super) input_file: Option<OsString>,
    pub(super) query: Option<Query>,
    pub(super) color: Option<bool>,
    dump_input: Option<DumpInput>,
    dump_context: Option<u32>,
}

enum Action {
    Switch(fn(&mut CommandLine, bool)),
    /// The name of the value, and what to do with it.
    Value(&'static str, fn(&mut CommandLine, &OsStr) -> Result<(), String>),
}

struct Flag {
    name: &'static str,
    help: &'static str,
    action: Action,
}

const fn switch(name: &'static str, help: &'static str, set: fn(&mut CommandLine, bool)) -> Flag {
    Flag { name, help, action: Action::Switch(set) }
}

const fn valued(
    name: &'static str,
    value: &'static str,
    help: &'static str,
    set: fn(&mut CommandLine, &OsStr) -> Result<(), String>,
) -> Flag {
    Flag { name, help, action: Action::Value(value, set) }
}

const FLAGS: &[Flag] = &[
    valued("check-prefix", "PREFIX", "Take directives with this prefix (default: CHECK)", |line, value| {
        line.options.check_prefixes.push(value.to_string_lossy().into());
        Ok(())
    }),
    valued("check-prefixes", "A,B", "Take directives with any of these prefixes", |line, value| {
        line.options.check_prefixes.extend(value.to_string_lossy().split(',').map(String::from));
        Ok(())
    }),
    valued("comment-prefixes", "A,B", "Skip lines with these prefixes (default: COM,RUN)", |line, value| {
        line.options.comment_prefixes.extend(value.to_string_lossy().split(',').map(String::from));
        Ok(())
    }),
    valued("input-file", "FILE", "Check this file (default: standard input)", |line, value| {
        line.input_file = Some(value.into());
        Ok(())
    }),
    valued("implicit-check-not", "PATTERN", "Add a CHECK-NOT around every positive directive", |line, value| {
        line.options.implicit_check_not.push(value.as_encoded_bytes().into());
        Ok(())
    }),
    valued("dump-input", "WHEN", "Print the annotated input: help, always, fail (default), never", |line, value| {
        let choices = [("always", DumpInput::Always), ("fail", DumpInput::OnFailure), ("never", DumpInput::Never)];
        match value == "help" {
            true => line.query = Some(Query::DumpHelp),
            false => line.dump_input = line.dump_input.max(Some(choose(&choices, value)?)),
        }
        Ok(())
    }),
    valued("dump-input-filter", "KIND", "Lines to print: all, annotation-full, annotation, error", |line, value| {
        let choices = [
            ("all", DumpFilter::All),
            ("annotation-full", DumpFilter::AnnotationFull),
            ("annotation", DumpFilter::Annotation),
            ("error", DumpFilter::Error),
        ];
        line.options.dump_input_filter = line.options.dump_input_filter.max(Some(choose(&choices, value)?));
        Ok(())
    }),
    valued("dump-input-context", "N", "Lines to print around those (default: 5)", |line, value| {
        let value = value.to_string_lossy();
        let lines = value.parse().map_err(|_| format!("'{value}' value invalid for uint argument!"))?;
        line.dump_context = line.dump_context.max(Some(lines));
        Ok(())
    }),
    switch("diff", "Report runs of CHECK-NEXT that fail as a diff", |line, on| line.options.diff = on),
    switch("allow-unused-prefixes", "Accept a prefix that has no directive", |line, on| {
        line.options.allow_unused_prefixes = on;
    }),
    switch("allow-empty", "Accept an empty input", |line, on| line.options.allow_empty = on),
    switch("allow-deprecated-dag-overlap", "Let the matches of a CHECK-DAG group overlap", |line, on| {
        line.options.allow_deprecated_dag_overlap = on;
    }),
    switch("match-full-lines", "Make each positive match cover a line", |line, on| line.options.match_full_lines = on),
    switch("strict-whitespace", "Keep runs of spaces and tabs", |line, on| line.options.strict_whitespace = on),
    switch("ignore-case", "Match letters in either case", |line, on| line.options.ignore_case = on),
    switch("enable-var-scope", "Forget variables without a $ at each CHECK-LABEL", |line, on| {
        line.options.enable_var_scope = on;
    }),
    switch("color", "Colour the diagnostics (default: on a terminal)", |line, on| line.color = Some(on)),
    switch("v", "Report matches too", |line, on| line.set_verbosity(Verbosity::Matches, on)),
    switch("vv", "Report every search", |line, on| line.set_verbosity(Verbosity::Everything, on)),
    switch("help", "Print this help", |line, _| line.query = Some(Query::Help)),
    switch("version", "Print the version", |line, _| line.query = Some(Query::Version)),
];

/// A flag of FileCheck, as a man page or a completion script describes it.
#[derive(Clone, Copy, Debug)]
pub struct FlagHelp {
    /// The name, without dashes.
    pub name: &'static str,
    /// What its value is called, if it takes one.
    pub value: Option<&'static str>,
    /// What it does.
    pub help: &'static str,
}

/// Every flag of FileCheck but `-D`.
pub fn filecheck_flags() -> impl Iterator<Item = FlagHelp> {
    FLAGS.iter().map(|flag| {
        let value = if let Action::Value(value, _) = flag.action { Some(value) } else { None };
        FlagHelp { name: flag.name, value, help: flag.help }
    })
}

fn choose<T: Copy>(choices: &[(&str, T)], value: &OsStr) -> Result<T, String> {
    let choice = choices.iter().find(|choice| value == choice.0);
    choice.map(|choice| choice.1).ok_or_else(|| format!("Cannot find option named '{}'!", value.display()))
}

fn spelling(name: &str) -> String {
    format!("{}{name}", if name.len() == 1 { "-" } else { "--" })
}

/// The text of `--help`.
pub(super) fn help() -> String {
    let mut text = String::from("USAGE: FileCheck [options] <check-file>\n\nOPTIONS:\n");
    let mut row = |usage: String, help: &str| text += &format!("  {usage:<32} {help}\n");
    row("-DNAME=VALUE".into(), "Define a string variable");
    row("-D#[FORMAT,]NAME=EXPRESSION".into(), "Define a numeric variable");
    for FlagHelp { name, value, help } in filecheck_flags() {
        row(spelling(name) + &value.map(|value| format!("={value}")).unwrap_or_default(), help);
    }
    text + "\nOptions are read from the environment variable FILECHECK_OPTS, then from the command line.\n"
}

impl CommandLine {
    /// Parses the arguments. The error holds a line for each one that is wrong.
    pub(super) fn parse<'a>(mut args: impl Iterator<Item = &'a OsString>) -> Result<CommandLine, String> {
        let mut line = CommandLine::default();
        let (mut errors, mut only_files) = (String::new(), false);
        while let Some(arg) = args.next() {
            let outcome = match arg.as_encoded_bytes() {
                b"--" if !only_files => {
                    only_files = true;
                    Ok(())
                }
                [b'-', _, ..] if !only_files => line.flag(arg, &mut args),
                _ if line.check_file.replace(arg.clone()).is_none() => Ok(()),
                _ => Err("Too many positional arguments specified!\n\
                          Can specify at most 1 positional arguments: See: FileCheck --help"
                    .into()),
            };
            if let Err(message) = outcome {
                errors += &format!("FileCheck: {message}\n");
            }
        }
        line.options.dump_input = line.dump_input.unwrap_or(line.options.dump_input);
        line.options.dump_input_context = line.dump_context.unwrap_or(line.options.dump_input_context);
        if errors.is_empty() { Ok(line) } else { Err(errors) }
    }

    fn flag<'a>(&mut self, arg: &OsStr, rest: &mut impl Iterator<Item = &'a OsString>) -> Result<(), String> {
        let bytes = arg.as_encoded_bytes();
        let dashes = if bytes[1] == b'-' { 2 } else { 1 };
        if let Some(definition) = bytes[dashes..].strip_prefix(b"D") {
            if definition.is_empty() {
                return Err("for the -D option: requires a value!".into());
            }
            self.options.defines.push(definition.into());
            return Ok(());
        }
        let equals = memchr::memchr(b'=', bytes);
        let name = match &bytes[dashes..equals.unwrap_or(bytes.len())] {
            b"h" | b"help-hidden" | b"help-list" | b"help-list-hidden" => b"help",
            name => name,
        };
        let Some(flag) = FLAGS.iter().find(|flag| flag.name.as_bytes() == name) else {
            return Err(unknown(arg, name));
        };
        let value = equals.map(|equals| argument_tail(arg, equals + 1));
        let outcome = match flag.action {
            Action::Switch(set) => value.as_deref().map_or(Ok(true), boolean).map(|on| set(self, on)),
            Action::Value(_, set) => match value.as_ref().or_else(|| rest.next()) {
                Some(value) => set(self, value),
                None => Err("requires a value!".into()),
            },
        };
        outcome.map_err(|message| format!("for the {} option: {message}", spelling(flag.name)))
    }

    fn set_verbosity(&mut self, level: Verbosity, on: bool) {
        if on {
            self.options.verbosity = self.options.verbosity.max(level);
        } else if self.options.verbosity == level {
            self.options.verbosity = Verbosity::Quiet;
        }
    }
}

fn boolean(value: &OsStr) -> Result<bool, String> {
    match value.as_encoded_bytes() {
        b"" | b"1" | b"true" | b"True" | b"TRUE" => Ok(true),
        b"0" | b"false" | b"False" | b"FALSE" => Ok(false),
        _ => Err(format!("'{}' is invalid value for boolean argument! Try 0 or 1", value.display())),
    }
}

fn unknown(arg: &OsStr, name: &[u8]) -> String {
    let mut typed = super::fuzzy::EditDistance::new(name);
    // The message is LLVM's to the letter, and so suggests only what LLVM has.
    let known = FLAGS.iter().filter(|flag| flag.name != "diff");
    let nearest = known.min_by_key(|flag| typed.to(flag.name.as_bytes())).map_or("help", |flag| flag.name);
    let (arg, nearest) = (arg.display(), spelling(nearest));
    format!("Unknown command line argument '{arg}'.  Try: 'FileCheck --help'\nFileCheck: Did you mean '{nearest}'?")
}

/// Splits `FILECHECK_OPTS` into words as a shell would, less expansions.
pub(super) fn split_words(text: &str) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().push(characters.next().unwrap_or('\\')),
            _ if quote == Some(character) => quote = None,
            '\'' | '"' if quote.is_none() => quote = Some(character),
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take().map(OsString::from)),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word.map(OsString::from));
    words
}
