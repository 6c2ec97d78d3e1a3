//! A whole check file, parsed, together with what the flags add to it.

use std::ops::Range;

use memchr::memchr;

use super::cursor::{Fault, Parsed, fault, show};
use super::directive::{Directive, Kind, Scanner};
use super::expression::{BlockParser, Failure};
use super::pattern::{Body, Pattern, Patterns, STRAY_BRACKET};
use super::source::{Console, ScriptText};
use super::variables::{StringValue, Variables, is_pseudo, parse_name};
use super::{Options, Verdict};

/// A positive directive, with the NOT and DAG directives that come before it.
pub(super) struct Check<'a> {
    pub(super) pattern: Pattern<'a>,
    unordered: Range<usize>,
}

#[derive(Default)]
pub(super) struct Script<'a> {
    pub(super) checks: Vec<Check<'a>>,
    /// The patterns of `--implicit-check-not`, which come first among the NOT directives of every check.
    pub(super) implicit: Vec<Pattern<'a>>,
    pub(super) patterns: Patterns<'a>,
    unordered: Vec<Pattern<'a>>,
}

impl<'a> Script<'a> {
    /// The NOT and DAG directives before a check.
    pub(super) fn unordered(&self, check: &Check) -> &[Pattern<'a>] {
        &self.unordered[check.unordered.clone()]
    }

    /// Parses the script and sets the variables of `-D`, or reports why it cannot.
    pub(super) fn parse(
        text: &'a ScriptText,
        options: &'a Options,
        console: &mut Console,
    ) -> Result<(Script<'a>, Variables<'a>), Verdict> {
        let mut variables = Variables::default();
        let faults: Vec<_> =
            text.definitions().filter_map(|text| define(text, &mut variables).err()).flatten().collect();
        if !faults.is_empty() {
            faults.into_iter().for_each(|fault| text.print_fault(&fault.with_blank_line(), console));
            return Err(Verdict::Malformed);
        }
        // Room that is never touched costs nothing, while growing would copy and touch it all twice.
        let directives = text.check_file().len() / 32;
        let (checks, patterns) = (Vec::with_capacity(directives), Patterns::with_capacity(2 * directives));
        let mut script = Script { checks, patterns, ..Script::default() };
        let mut scanner = Scanner::new(text.check_file(), options);
        if let Err(fault) = script.parse_directives(text, &mut scanner, &mut variables, options) {
            text.print_fault(&fault, console);
            return Err(if fault.message == STRAY_BRACKET { Verdict::Failed } else { Verdict::Malformed });
        }
        let unused = scanner.unused_prefixes();
        let none_used = script.checks.is_empty() && script.unordered.is_empty();
        let only_implicit = options.check_prefixes.is_empty() && !script.implicit.is_empty();
        if (none_used || (!unused.is_empty() && !options.allow_unused_prefixes)) && !only_implicit {
            let (plural, names) = (if unused.len() > 1 { "es" } else { "" }, unused.join(":', '"));
            console.write(format!("error: no check strings found with prefix{plural} '{names}:'\n"));
            return Err(Verdict::Malformed);
        }
        if !script.implicit.is_empty() || script.unordered_taken() < script.unordered.len() {
            let directive =
                Directive { prefix: "", kind: Kind::EndOfInput, literal: false, text: scanner.rest(), line: None };
            script.push_check(Pattern { directive, body: Body::EndOfInput });
        }
        Ok((script, variables))
    }

    fn unordered_taken(&self) -> usize {
        self.checks.last().map_or(0, |check| check.unordered.end)
    }

    fn push_check(&mut self, pattern: Pattern<'a>) {
        self.checks.push(Check { pattern, unordered: self.unordered_taken()..self.unordered.len() });
    }

    fn parse_directives(
        &mut self,
        text: &'a ScriptText,
        scanner: &mut Scanner<'a>,
        variables: &mut Variables<'a>,
        options: &Options,
    ) -> Parsed<'a, ()> {
        for text in text.implicit_patterns() {
            let directive = Directive { prefix: "IMPLICIT-CHECK", kind: Kind::Not, literal: false, text, line: None };
            self.implicit.push(self.patterns.parse(directive, variables, options)?);
        }
        while let Some((directive, start)) = scanner.next_directive()? {
            let pattern = self.patterns.parse(directive, variables, options)?;
            match directive.kind {
                Kind::Label if self.patterns.has_variables(&pattern) => {
                    return fault(start, format!("found '{}:' with variable definition or use", directive.name()));
                }
                Kind::Next | Kind::Same | Kind::Empty if self.checks.is_empty() => {
                    let (name, prefix) = (directive.name(), directive.prefix);
                    return fault(start, format!("found '{name}' without previous '{prefix}: line"));
                }
                Kind::Not | Kind::Dag => self.unordered.push(pattern),
                _ => self.push_check(pattern),
            }
        }
        Ok(())
    }
}

/// Gives a variable the value that a `-D` flag holds.
fn define<'a>(text: &'a [u8], variables: &mut Variables<'a>) -> Result<(), Vec<Fault<'a>>> {
    let one = |fault| vec![fault];
    if let Some(block) = text.strip_prefix(b"#") {
        let parsed = BlockParser::new(variables, None, false).parse(block).map_err(one)?;
        let (Some(id), Some(expression)) = (parsed.defines, parsed.expression) else {
            return fault(block, "missing value in global numeric definition").map_err(one);
        };
        let to_faults = |failures: Vec<_>| failures.into_iter().map(|f| Failure::into_fault(f, block)).collect();
        return expression.evaluate(variables).map(|value| variables.set_number(id, value)).map_err(to_faults);
    }
    let Some(equals) = memchr(b'=', text) else {
        return fault(text, "missing equal sign in global definition").map_err(one);
    };
    let (written, mut rest) = (&text[..equals], &text[..equals]);
    let name = parse_name(&mut rest).map_err(one)?;
    if is_pseudo(name) || !rest.is_empty() {
        return fault(written, format!("invalid name in string variable definition '{}'", show(written))).map_err(one);
    }
    let id = variables.define_string(name).map_err(one)?;
    variables.set_string(id, StringValue::Given(&text[equals + 1..]));
    Ok(())
}
