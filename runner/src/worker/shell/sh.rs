//! Parses the syntax of lit's internal shell: sh without variables, subshells, comments or background jobs.

use anyhow::{Context, Result, bail, ensure};

use super::syntax::{Command, Pipeline, Redirect, Sequence, Stream, When, push_quoted};

/// Parses one line. A blank line is an empty sequence.
pub fn parse(line: &str) -> Result<Sequence> {
    sequence(Parser { rest: line, is_posix: false })
}

/// Parses one line as a POSIX shell reads `!` and backslashes.
pub fn parse_posix(line: &str) -> Result<Sequence> {
    sequence(Parser { rest: line, is_posix: true })
}

fn sequence(mut parser: Parser<'_>) -> Result<Sequence> {
    let mut sequence = Sequence::default();
    let mut when = When::Always;
    while !(parser.at_end() && when == When::Always) {
        sequence.0.push((when, parser.pipeline()?));
        when = if parser.eat("&&") {
            When::OnSuccess
        } else if parser.eat("||") {
            When::OnFailure
        } else {
            ensure!(
                parser.eat(";") || parser.at_end(),
                "unsupported shell operator '&': the internal shell has no background jobs"
            );
            When::Always
        };
    }
    Ok(sequence)
}

/// Splits text into words, as for `LIT_OPTS`. Operators are ordinary characters.
pub fn split_words(text: &str) -> Result<Vec<String>> {
    let mut parser = Parser { rest: text, is_posix: true };
    std::iter::from_fn(|| parser.word("").transpose()).collect()
}

const OPERATORS: &str = "|&;<>";

struct Parser<'a> {
    rest: &'a str,
    is_posix: bool,
}

impl Parser<'_> {
    fn at_end(&mut self) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.is_empty()
    }

    fn eat(&mut self, token: &str) -> bool {
        !self.at_end() && self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn pipeline(&mut self) -> Result<Pipeline> {
        // To lit, `!` is a command like `not`, and so a word.
        let mut pipeline = Pipeline { negated: self.is_posix && self.eat("! "), commands: Vec::new() };
        loop {
            let mut command = self.command()?;
            let both = self.eat("|&");
            command.redirects.extend(both.then_some(Redirect::Join(Stream::Stderr)));
            pipeline.commands.push(command);
            if !both && (self.rest.starts_with("||") || !self.eat("|")) {
                return Ok(pipeline);
            }
        }
    }

    fn command(&mut self) -> Result<Command> {
        let mut command = Command::default();
        loop {
            if !self.redirect(&mut command.redirects)? {
                let Some(word) = self.word(OPERATORS)? else { break };
                command.words.push(word);
            }
        }
        match self.rest.chars().next() {
            _ if !command.words.is_empty() => Ok(command),
            Some(operator) => bail!("a command is missing before '{operator}'"),
            None => bail!("a command is missing at the end of the line"),
        }
    }

    /// Reads a redirection, if one comes next.
    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Result<bool> {
        self.at_end();
        let after_number = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = &self.rest[..self.rest.len() - after_number.len()];
        let operators = ["&>>", "&>", ">>", ">&", ">|", ">", "<<<", "<<", "<&", "<>", "<"];
        let operator = operators.into_iter().find(|operator| after_number.starts_with(operator));
        let Some(operator) = operator.filter(|operator| number.is_empty() || !operator.starts_with('&')) else {
            return Ok(false);
        };
        self.rest = &after_number[operator.len()..];
        let target = self.word(OPERATORS)?.with_context(|| format!("a file is missing after '{number}{operator}'"))?;
        let stream = if number == "2" { Stream::Stderr } else { Stream::Stdout };
        let join = Redirect::Join(Stream::Stderr);
        match (number, operator, target.as_str()) {
            ("" | "0", "<", _) => redirects.push(Redirect::Read(target)),
            ("" | "0", "<<<", _) => redirects.push(Redirect::Text(target + "\n")),
            ("" | "1" | "2", ">" | ">|", _) => redirects.push(Redirect::Write(stream, target)),
            ("" | "1" | "2", ">>", _) => redirects.push(Redirect::Append(stream, target)),
            ("" | "1", ">&", "2") | ("2", ">&", "1") => redirects.push(Redirect::Join(stream)),
            ("" | "1", ">&", "1") | ("2", ">&", "2") => {}
            ("", "&>>", _) => redirects.extend([Redirect::Append(stream, target), join]),
            ("", "&>" | ">&", path) if operator == "&>" || !path.chars().all(|c| c.is_ascii_digit() || c == '-') => {
                redirects.extend([Redirect::Write(stream, target), join]);
            }
            _ => bail!("unsupported redirection '{number}{operator}{target}'"),
        }
        Ok(true)
    }

    fn word(&mut self, operators: &str) -> Result<Option<String>> {
        let ends_word = |c: char| c.is_ascii_whitespace() || operators.contains(c);
        if self.at_end() || self.rest.starts_with(ends_word) {
            return Ok(None);
        }
        let mut word = String::new();
        // Lit takes a word's first character as it is, unless it opens a quote.
        if !self.is_posix && self.eat("\\") {
            word.push('\\');
        }
        loop {
            let plain = self.rest.find(|c| matches!(c, '\'' | '"' | '\\') || ends_word(c)).unwrap_or(self.rest.len());
            word += &self.rest[..plain];
            self.rest = &self.rest[plain..];
            if self.rest.starts_with(ends_word) {
                return Ok(Some(word));
            }
            match self.next() {
                None => return Ok(Some(word)),
                Some('\\') => push_quoted(&mut word, self.next().unwrap_or('\\')),
                Some(quote) => self.quoted(quote, &mut word)?,
            }
        }
    }

    fn quoted(&mut self, quote: char, word: &mut String) -> Result<()> {
        let escapable: &[char] = if self.is_posix { &['"', '\\', '$', '`'] } else { &['"', '\\', '$'] };
        loop {
            let mut character = self.next().with_context(|| format!("the closing {quote} is missing"))?;
            if character == quote {
                return Ok(());
            }
            if quote == '"' && character == '\\' && self.rest.starts_with(escapable) {
                character = self.next().unwrap_or(character);
            }
            push_quoted(word, character);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_parse_to_their_posix_meaning() {
        for (line, meaning) in [
            (r#"a"b c"'d\'\ e "\$\n" ''"#, r"'ab cd\ e' '$\n' ''"),
            ("a|&b||! c&&d;", "a 2>&1 | b || ! c && d"),
            ("a 2>&1>f <g x2>>h &>i >&2", "a x2 2>&1 > f < g >> h > i 2>&1 >&2"),
            ("! a 2>&1 | b", "{ ! a 2>&1; } | b"),
            ("a | env A=1 not ! b !", "a | { ! { ! env A=1 b '!'; }; }"),
            (r#"a \$b c\$ "\`""#, r"a '\$b' 'c$' '\`'"),
            ("a *.x '*'.y (b) #c", "a *.x '*.y' '(b)' '#c'"),
        ] {
            assert_eq!(parse(line).unwrap().to_string(), meaning);
        }
    }

    #[test]
    fn what_is_not_understood_is_refused() {
        for line in ["a |", "| a", "a &&", "a &", "a >", "a 'b", "a 3>f", "a <<E", "a >&-", "; a", ">f"] {
            assert!(parse(line).is_err(), "{line}");
        }
    }
}
