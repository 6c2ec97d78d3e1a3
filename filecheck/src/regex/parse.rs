//! The three regex syntaxes: FileCheck's, and GNU grep's basic and extended ones.

use super::bracket::parse_bracket;
use super::node::{ByteSet, Look, Node, UNBOUNDED, is_word_byte};

/// How deep groups and stacked repetitions may nest. It bounds every recursion over a [`Node`].
const MAX_NESTING: u32 = 200;
/// How many states counted repetitions may expand to.
const MAX_EXPANDED_SIZE: u64 = 1 << 20;

/// A regex syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Strict POSIX extended syntax plus back-references. A backslash before a letter means that letter.
    FileCheck,
    GnuBasic,
    GnuExtended,
}

/// Why a regex is malformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SyntaxError {
    EmptyBranch,
    UnclosedGroup,
    UnopenedGroup,
    UnclosedBracket,
    UnclosedBrace,
    NothingToRepeat,
    BadCount,
    BadRange,
    BadClass,
    BareClass,
    BadCollatingElement,
    BadBackReference,
    TrailingBackslash,
    TooDeep,
    TooBig,
}

impl SyntaxError {
    /// The words that the tool which owns the dialect has for this error.
    pub(crate) fn message(self, dialect: Dialect) -> &'static str {
        let (llvm, gnu) = match self {
            Self::EmptyBranch => ("empty (sub)expression", "Invalid regular expression"),
            Self::UnclosedGroup => ("parentheses not balanced", r"Unmatched ( or \("),
            Self::UnopenedGroup => ("parentheses not balanced", r"Unmatched ) or \)"),
            Self::UnclosedBracket => ("brackets ([ ]) not balanced", "Unmatched [, [^, [:, [., or [="),
            Self::UnclosedBrace => ("braces not balanced", r"Unmatched \{"),
            Self::NothingToRepeat => ("repetition-operator operand invalid", "Invalid preceding regular expression"),
            Self::BadCount => ("invalid repetition count(s)", r"Invalid content of \{\}"),
            Self::BadRange => ("invalid character range", "Invalid range end"),
            Self::BadClass => ("invalid character class", "Invalid character class name"),
            Self::BareClass => ("invalid character class", "character class syntax is [[:space:]], not [:space:]"),
            Self::BadCollatingElement => ("invalid collating element", "Invalid collation character"),
            Self::BadBackReference => ("invalid backreference number", "Invalid back reference"),
            Self::TrailingBackslash => (r"trailing backslash (\)", "Trailing backslash"),
            Self::TooDeep => ("nested more than 200 deep", "Regular expression nested more than 200 deep"),
            Self::TooBig => ("regular expression too big", "Regular expression too big"),
        };
        if dialect == Dialect::FileCheck { llvm } else { gnu }
    }
}

/// Parses a regex whose groups are numbered from `groups_before + 1`, and also returns how many it has.
pub(crate) fn parse(
    pattern: &[u8],
    dialect: Dialect,
    ignore_case: bool,
    groups_before: u32,
) -> Result<(Node, u32), SyntaxError> {
    let mut parser = Parser { rest: pattern, dialect, ignore_case, groups_before, closed: Vec::new(), depth: 0 };
    let (node, _) = parser.alternatives()?;
    if !parser.rest.is_empty() {
        return Err(SyntaxError::UnopenedGroup);
    }
    if node.expanded_size() > MAX_EXPANDED_SIZE.max(2 * pattern.len() as u64) {
        return Err(SyntaxError::TooBig);
    }
    Ok((node, parser.closed.len() as u32))
}

struct Parser<'a> {
    rest: &'a [u8],
    dialect: Dialect,
    ignore_case: bool,
    groups_before: u32,
    /// For each group opened so far, whether it has been closed.
    closed: Vec<bool>,
    /// How many groups are open.
    depth: u32,
}

/// A node, and how deep its groups and repetitions nest.
type Nested = (Node, u32);

impl Parser<'_> {
    fn eat(&mut self, text: &[u8]) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    /// What follows an operator that basic syntax spells with a backslash, if that operator is next.
    fn after_operator<'t>(&self, text: &'t [u8], operator: u8) -> Option<&'t [u8]> {
        let text = if self.dialect == Dialect::GnuBasic { text.strip_prefix(b"\\")? } else { text };
        text.strip_prefix(&[operator])
    }

    fn eat_operator(&mut self, operator: u8) -> bool {
        self.after_operator(self.rest, operator).map(|rest| self.rest = rest).is_some()
    }

    fn at_branch_end(&self) -> bool {
        let closes = self.depth > 0 || self.dialect != Dialect::GnuExtended;
        self.rest.is_empty()
            || self.after_operator(self.rest, b'|').is_some()
            || (closes && self.after_operator(self.rest, b')').is_some())
    }

    fn alternatives(&mut self) -> Result<Nested, SyntaxError> {
        let first_group = self.closed.len();
        let (first, mut height) = self.branch()?;
        if !self.eat_operator(b'|') {
            return Ok((first, height));
        }
        let mut branches = vec![first];
        loop {
            // GNU grep refuses a back-reference to a group of another branch.
            self.closed[first_group..].fill(self.dialect == Dialect::FileCheck);
            let (branch, branch_height) = self.branch()?;
            branches.push(branch);
            height = height.max(branch_height);
            if !self.eat_operator(b'|') {
                self.closed[first_group..].fill(true);
                return Ok((Node::Alternatives(branches), height));
            }
        }
    }

    fn branch(&mut self) -> Result<Nested, SyntaxError> {
        let (mut nodes, mut height) = (Vec::<Node>::new(), 0);
        while !self.at_branch_end() {
            let atom = self.atom(nodes.is_empty())?;
            let (node, node_height) = self.repetitions(atom)?;
            height = height.max(node_height);
            match (nodes.last_mut(), node) {
                (Some(Node::Literal(text)), Node::Literal(more)) => text.extend(more),
                (_, node) => nodes.push(node),
            }
        }
        match nodes.len() {
            0 if self.dialect == Dialect::FileCheck && self.depth == 0 && self.rest.starts_with(b")") => {
                Err(SyntaxError::UnopenedGroup)
            }
            0 if self.dialect == Dialect::FileCheck => Err(SyntaxError::EmptyBranch),
            1 => Ok((nodes.swap_remove(0), height)),
            _ => Ok((Node::Sequence(nodes), height)),
        }
    }

    fn atom(&mut self, starts_branch: bool) -> Result<Nested, SyntaxError> {
        if self.eat_operator(b'(') {
            return self.group();
        }
        let basic = self.dialect == Dialect::GnuBasic;
        let before = self.rest;
        if self.dialect == Dialect::FileCheck && self.quantifier() != Ok(None) {
            return Err(SyntaxError::NothingToRepeat);
        }
        if self.dialect == Dialect::GnuExtended && self.quantifier()?.is_some() {
            // GNU grep repeats the empty string.
            self.rest = before;
            return Ok((Node::EMPTY, 0));
        }
        let byte = self.rest[0];
        self.rest = &self.rest[1..];
        let node = match byte {
            b'.' => one_of(ByteSet::DOT),
            b'^' if !basic || starts_branch => Node::Look(Look::LineStart),
            b'$' if !basic || self.at_branch_end() => Node::Look(Look::LineEnd),
            b'[' if self.dialect == Dialect::FileCheck && self.eat(b"[:<:]]") => Node::Look(Look::WordStart),
            b'[' if self.dialect == Dialect::FileCheck && self.eat(b"[:>:]]") => Node::Look(Look::WordEnd),
            b'[' => one_of(parse_bracket(&mut self.rest, self.dialect, self.ignore_case)?),
            b'\\' => self.escape()?,
            _ => Node::Literal(vec![byte]),
        };
        Ok((node, 0))
    }

    fn group(&mut self) -> Result<Nested, SyntaxError> {
        if self.depth == MAX_NESTING {
            return Err(SyntaxError::TooDeep);
        }
        if self.rest.is_empty() {
            return Err(SyntaxError::UnclosedGroup);
        }
        let index = self.closed.len();
        self.closed.push(false);
        self.depth += 1;
        let empty = self.after_operator(self.rest, b')').is_some();
        let (body, height) = if empty { (Node::EMPTY, 0) } else { self.alternatives()? };
        self.depth -= 1;
        if !self.eat_operator(b')') {
            return Err(SyntaxError::UnclosedGroup);
        }
        self.closed[index] = true;
        Ok((Node::Group(self.groups_before + index as u32 + 1, Box::new(body)), height + 1))
    }

    fn escape(&mut self) -> Result<Node, SyntaxError> {
        let (&byte, rest) = self.rest.split_first().ok_or(SyntaxError::TrailingBackslash)?;
        self.rest = rest;
        let words = || ByteSet::ascii_where(|&byte| is_word_byte(byte));
        let spaces = || ByteSet::ascii_where(|byte| matches!(byte, b' ' | b'\t'..=b'\r'));
        Ok(match byte {
            b'1'..=b'9' => self.back_reference(u32::from(byte - b'0'))?,
            _ if self.dialect == Dialect::FileCheck => Node::Literal(vec![byte]),
            b'w' => one_of(words()),
            b'W' => one_of(words().negated()),
            b's' => one_of(spaces()),
            b'S' => one_of(spaces().negated()),
            b'<' => Node::Look(Look::WordStart),
            b'>' => Node::Look(Look::WordEnd),
            b'b' => Node::Look(Look::WordBoundary),
            b'B' => Node::Look(Look::NotWordBoundary),
            b'`' => Node::Look(Look::LineStart),
            b'\'' => Node::Look(Look::LineEnd),
            _ => Node::Literal(vec![byte]),
        })
    }

    fn back_reference(&self, group: u32) -> Result<Node, SyntaxError> {
        match self.closed.get((group as usize).wrapping_sub(1)) {
            Some(true) => Ok(Node::BackReference(group)),
            _ => Err(SyntaxError::BadBackReference),
        }
    }

    fn repetitions(&mut self, (mut node, mut height): Nested) -> Result<Nested, SyntaxError> {
        let anchor = node == Node::Look(Look::LineStart);
        if anchor && self.dialect == Dialect::GnuBasic {
            return Ok((node, height));
        }
        let mut repeated = false;
        while let Some((min, max)) = self.quantifier()? {
            if self.dialect == Dialect::FileCheck && (anchor || repeated) {
                return Err(SyntaxError::NothingToRepeat);
            }
            height += u32::from(repeated);
            if height > MAX_NESTING {
                return Err(SyntaxError::TooDeep);
            }
            repeated = true;
            node = match node {
                Node::Literal(text) => Node::Run { set: ByteSet::single(text[0], self.ignore_case), min, max },
                Node::Run { set, min: 1, max: 1 } => Node::Run { set, min, max },
                // To repeat `x*` or `x+` changes only how many are needed.
                Node::Run { set, min: inner @ ..=1, max: UNBOUNDED } if max > 0 => {
                    Node::Run { set, min: min * inner, max: UNBOUNDED }
                }
                Node::Repeat { body, min: inner @ ..=1, max: UNBOUNDED } if max > 0 => {
                    Node::Repeat { body, min: min * inner, max: UNBOUNDED }
                }
                body => Node::Repeat { body: Box::new(body), min, max },
            };
        }
        Ok((node, height))
    }

    fn quantifier(&mut self) -> Result<Option<(u32, u32)>, SyntaxError> {
        if self.eat(b"*") {
            return Ok(Some((0, UNBOUNDED)));
        }
        if self.eat_operator(b'+') {
            return Ok(Some((1, UNBOUNDED)));
        }
        if self.eat_operator(b'?') {
            return Ok(Some((0, 1)));
        }
        let before = self.rest;
        if !self.eat_operator(b'{') {
            return Ok(None);
        }
        let counts = self.interval()?;
        if counts.is_none() {
            self.rest = before;
        }
        Ok(counts)
    }

    /// The inside of `{m,n}`, or `None` where the dialect takes the brace as an ordinary character.
    fn interval(&mut self) -> Result<Option<(u32, u32)>, SyntaxError> {
        let min = self.number();
        if min.is_none() && self.dialect == Dialect::FileCheck {
            return Ok(None);
        }
        let max = if self.eat(b",") { Some(self.number().unwrap_or(UNBOUNDED)) } else { min };
        if !self.eat_operator(b'}') {
            let closed_later = (0..self.rest.len()).any(|at| self.after_operator(&self.rest[at..], b'}').is_some());
            return match self.dialect {
                Dialect::GnuExtended => Ok(None),
                _ if closed_later => Err(SyntaxError::BadCount),
                _ => Err(SyntaxError::UnclosedBrace),
            };
        }
        let (min, max) = (min.unwrap_or(0), max.ok_or(SyntaxError::BadCount)?);
        let largest = if max == UNBOUNDED { min } else { max };
        match self.dialect {
            _ if min > max => Err(SyntaxError::BadCount),
            Dialect::FileCheck if largest > 255 => Err(SyntaxError::BadCount),
            _ if largest > 32767 => Err(SyntaxError::TooBig),
            _ => Ok(Some((min, max))),
        }
    }

    /// A decimal number, held at a million, which is past every limit.
    fn number(&mut self) -> Option<u32> {
        let (digits, rest) = self.rest.split_at(self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        self.rest = rest;
        let value = digits.iter().fold(0, |value: u32, digit| (value * 10 + u32::from(digit - b'0')).min(1_000_000));
        (!digits.is_empty()).then_some(value)
    }
}

fn one_of(set: ByteSet) -> Node {
    Node::Run { set, min: 1, max: 1 }
}
