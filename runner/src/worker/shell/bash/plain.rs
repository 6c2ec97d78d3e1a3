//! Tells whether a script needs nothing of bash, and if so parses it.
//!
//! The parser is that of sh syntax. What this module adds is the list of all that the two would read differently. The list
//! errs on the side of bash: a doubt costs a process, and a wrong guess costs a verdict.

use crate::sys::environment::Variables;
use crate::sys::{self, text};
use crate::worker::script::RunLine;
use crate::worker::shell::sh;
use crate::worker::shell::syntax::{Command, Pipeline, Redirect, Sequence};

/// Bash's reserved words, and those of its built-in commands that we do not do as it does.
const ITS_OWN_COMMANDS: &str = "! . [ [[ ]] { } alias bg bind break builtin caller case command compgen complete compopt \
    continue coproc declare dirs disown do done elif else enable esac eval exec exit fc fg fi for function getopts hash help \
    history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return select set shift \
    shopt source suspend test then time times trap type typeset ulimit umask unalias unset until wait while";

/// The variables that change what bash does, or that it sets itself.
const ITS_OWN_VARIABLES: &str = "_ CDPATH COLUMNS DIRSTACK ENV EPOCHREALTIME EPOCHSECONDS EUID EXECIGNORE FUNCNAME GLOBIGNORE \
    GLOBSORT GROUPS HISTCMD IFS LINENO LINES OLDPWD OPTERR OPTIND PIPESTATUS POSIXLY_CORRECT POSIX_PEDANTIC PPID PS1 PS2 PS4 \
    PWD RANDOM SECONDS SHELLOPTS SHLVL SRANDOM UID";

/// Why a script goes to a real bash.
#[derive(Debug, PartialEq, Eq)]
pub enum Doubt {
    /// No flag asks for anything else.
    NotAsked,
    /// The script has this.
    Uses(String),
}

fn doubt<T>(what: impl Into<String>) -> Result<T, Doubt> {
    Err(Doubt::Uses(what.into()))
}

/// The commands of each line, if bash would do with them just what our shell does.
pub fn parse_plain(lines: &[RunLine], environment: &Variables) -> Result<Vec<Sequence>, Doubt> {
    let mut checker = Checker::default();
    for (name, value) in environment {
        checker.variable(&name.to_string_lossy(), sys::bytes(value))?;
    }
    if !environment.contains_key(std::ffi::OsStr::new("PATH")) {
        return doubt("an unset PATH");
    }
    let mut sequences = Vec::new();
    for line in lines {
        check_characters(&line.expanded)?;
        let sequence = sh::parse_posix(&line.expanded).or_else(|_| doubt("syntax that only bash may know"))?;
        for (_, pipeline) in &sequence.0 {
            checker.pipeline(pipeline)?;
        }
        sequences.push(sequence);
    }
    if checker.has_locale && checker.has_glob {
        return doubt("a glob, which bash sorts by the locale");
    }
    Ok(sequences)
}

/// Looks for what bash would expand, in the line as it is written.
fn check_characters(line: &str) -> Result<(), Doubt> {
    if line.contains("%{readfile:") {
        return doubt("%{readfile:...}");
    }
    let (mut quote, mut previous) = (None, ' ');
    // In the word so far, outside quotes: whether a brace is open, and whether a bracket is.
    let (mut in_braces, mut in_brackets) = (false, false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        let starts_word = matches!(previous, ' ' | '\t' | '|' | '&' | ';' | '<' | '>');
        let next = characters.peek().copied();
        previous = if quote.is_none() { character } else { 'x' };
        match (quote, character) {
            (_, '\0') => return doubt("a NUL"),
            (Some(open), _) if open == character => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => match characters.next() {
                Some(escaped) if escaped != '\n' && text::literal_byte(escaped).is_none() => {}
                _ => return doubt("a backslash at the end of a line, or before a substitution"),
            },
            // A dollar before a closing quote is the anchor of many a regex, and no expansion.
            (Some(_), '$') if next == Some('"') => {}
            (_, '$' | '`') => return doubt(format!("'{character}'")),
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(character),
            (None, '(' | ')' | '\n' | '\r' | '\x0B' | '\x0C') => return doubt(format!("{character:?}")),
            (None, '#') if starts_word => return doubt("a comment"),
            (None, '~') => return doubt("'~'"),
            (None, '{') => in_braces = true,
            (None, ',') if in_braces => return doubt("a brace expansion"),
            (None, '.') if in_braces && next == Some('.') => return doubt("a brace expansion"),
            (None, '}') if matches!(next, Some('<' | '>')) => return doubt("a named descriptor"),
            (None, '[') => in_brackets = true,
            (None, ']') if in_brackets => return doubt("a glob with brackets"),
            (None, ' ' | '\t' | '|' | '&' | ';' | '<' | '>') => (in_braces, in_brackets) = (false, false),
            (None, _) => {}
        }
    }
    Ok(())
}

#[derive(Default)]
struct Checker {
    has_locale: bool,
    has_glob: bool,
}

fn is_glob(word: &str) -> bool {
    word.contains(['*', '?'])
}

/// The name before the `=`, if `word` has the form of an assignment.
fn assigned_name(word: &str) -> Option<&str> {
    let (name, _) = word.split_once('=')?;
    let is_name =
        !name.starts_with(|c: char| c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    Some(name).filter(|name| is_name && !name.is_empty())
}

impl Checker {
    fn variable(&mut self, name: &str, value: &[u8]) -> Result<(), Doubt> {
        if name.starts_with("BASH") || ITS_OWN_VARIABLES.split(' ').any(|own| own == name) {
            return doubt(format!("the variable {name}"));
        }
        if matches!(name, "LANG" | "LC_ALL" | "LC_COLLATE" | "LC_CTYPE") && !matches!(value, b"" | b"C" | b"POSIX") {
            self.has_locale = true;
        }
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &Pipeline) -> Result<(), Doubt> {
        for command in &pipeline.commands {
            self.words(command)?;
            let (name, arguments) = command.words.split_first().expect("a command has a name");
            let is_alone = pipeline.commands.len() == 1 && command.redirects.is_empty();
            match (name.as_str(), arguments) {
                ("cd", [folder]) if is_alone && is_plain_folder(folder) => {}
                ("export", [_, ..]) if is_alone && !arguments.iter().any(|word| is_glob(word)) => {
                    for word in arguments {
                        let Some(name) = assigned_name(word) else { return doubt("this form of 'export'") };
                        self.variable(name, &word.as_bytes()[name.len() + 1..])?;
                    }
                }
                ("cd" | "export", _) => return doubt(format!("this form of '{name}'")),
                ("echo", _) if has_rare_escape(arguments) => return doubt("an escape in 'echo -e'"),
                _ if ITS_OWN_COMMANDS.split(' ').any(|own| own == text::display(name)) => {
                    return doubt(format!("'{}'", text::display(name)));
                }
                _ if name.is_empty() || name.contains('=') => return doubt("an assignment"),
                _ if is_glob(name) || text::display(name).starts_with('%') => return doubt("a computed command"),
                _ => {}
            }
        }
        Ok(())
    }

    fn words(&mut self, command: &Command) -> Result<(), Doubt> {
        for word in command.words.iter().filter(|word| is_glob(word)) {
            self.has_glob = true;
            // Old releases of bash match `.` and `..`, and all keep doubled slashes.
            if word.contains("//") || word.split('/').any(|part| part.starts_with('.') && is_glob(part)) {
                return doubt("an unusual glob");
            }
        }
        for redirect in &command.redirects {
            let (Redirect::Read(word) | Redirect::Text(word) | Redirect::Write(_, word) | Redirect::Append(_, word)) =
                redirect
            else {
                continue;
            };
            if is_glob(word) || word != sys::NULL_DEVICE && sys::is_special(word.as_ref()) {
                return doubt("a redirection to a glob or a device");
            }
        }
        Ok(())
    }
}

fn is_plain_folder(word: &str) -> bool {
    !word.is_empty()
        && !word.starts_with('-')
        && !word.starts_with("//")
        && !is_glob(word)
        && !word.split('/').any(|part| part == "..")
}

/// Whether `echo` may have to read an escape on which its versions differ.
fn has_rare_escape(arguments: &[String]) -> bool {
    let has_flag = arguments.first().is_some_and(|word| word.starts_with('-') || is_glob(word));
    let is_rare =
        |word: &String| is_glob(word) || text::display(word).replace(r"\n", "").replace(r"\t", "").contains('\\');
    has_flag && arguments.iter().any(is_rare)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_plain(line: &str) -> bool {
        let lines = [RunLine { line: 1, written: line.into(), expanded: line.into() }];
        parse_plain(&lines, &[("PATH".into(), "/bin".into())].into()).is_ok()
    }

    #[test]
    fn everyday_lines_are_plain_and_bashs_own_are_not() {
        for line in [
            "opt -passes='function(gvn<no-pre>),dce' -S < a.ll 2>&1 | FileCheck a.ll --check-prefixes=A,B",
            r#"rm -rf d && mkdir d && cd d; ! grep "a$" *.o || env A=1 not tool a#b {x}"#,
            r"export A=1 B='$x'; echo -e 'a\nb' >> f",
        ] {
            assert!(is_plain(line), "{line}");
        }
        for line in [
            "a $x",
            "a \"$(b)\"",
            "a `b`",
            "(a)",
            "a {b,c}",
            "a {1..3}",
            "a ~",
            "a # b",
            "a &",
            "A=1 a",
            "a [bc]",
            "test -f a",
            "[ a ]",
            "a <<E",
            "a 3>f",
            "cd ..",
            "cd",
            "export IFS=x",
            r"echo -e '\101'",
            "a | ! b",
            "a > *.o",
            "a \\",
            "export LANG=de_DE; ls *",
            "{ a; }",
            "%tool a",
        ] {
            assert!(!is_plain(line), "{line}");
        }
    }
}
