//! Splits a rule into words and signs.

/// The signs of more than one character, each before any that it starts with.
const LONG_SIGNS: [&str; 16] =
    ["=>", "==", "!=", "&&", "||", "<<", ">>s", ">>", "<=u", "<=s", ">=u", ">=s", "<u", "<s", ">u", ">s"];

/// The tokens of a rule that are still to be read.
pub struct Tokens<'a> {
    /// In reverse, so that the next is the last.
    pending: Vec<&'a str>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Tokens<'a> {
        let (mut pending, mut rest) = (Vec::new(), text.trim_start());
        while let Some(first) = rest.chars().next() {
            let word = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.').unwrap_or(rest.len());
            let length = match LONG_SIGNS.iter().find(|sign| rest.starts_with(**sign)) {
                Some(sign) => sign.len(),
                None => word.max(first.len_utf8()),
            };
            pending.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
        pending.reverse();
        Tokens { pending }
    }

    /// The token so many places ahead, or an empty one past the end.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.pending.iter().rev().nth(ahead).copied().unwrap_or_default()
    }

    pub fn take(&mut self) -> &'a str {
        self.pending.pop().unwrap_or_default()
    }

    /// Takes the next token if it is this one.
    pub fn eat(&mut self, token: &str) -> bool {
        self.pending.pop_if(|next| *next == token).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("expected `{token}` and found `{}`", self.peek(0))) }
    }
}
