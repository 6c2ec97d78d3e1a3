//! The syntax tree of a regular expression.

/// The upper count of `*` and `+`.
pub(crate) const UNBOUNDED: u32 = u32::MAX;

/// A set of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) const SPACE: ByteSet = ByteSet([1 << b' ', 0, 0, 0]);
    /// What `.` matches: anything but a newline.
    pub(super) const DOT: ByteSet = ByteSet([!(1 << b'\n'), !0, !0, !0]);

    pub(super) fn single(byte: u8, ignore_case: bool) -> Self {
        let mut set = ByteSet::default();
        set.insert(byte);
        if ignore_case { set.with_both_cases() } else { set }
    }

    pub(super) fn ascii_where(member: impl Fn(&u8) -> bool) -> Self {
        let mut set = ByteSet::default();
        (0..128).filter(member).for_each(|byte| set.insert(byte));
        set
    }

    pub(super) fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    pub(super) fn union(self, other: Self) -> Self {
        ByteSet(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    /// The other bytes, less the newline: a negated set never crosses a line.
    pub(super) fn negated(self) -> Self {
        ByteSet(std::array::from_fn(|word| !self.0[word] & Self::DOT.0[word]))
    }

    pub(super) fn with_both_cases(mut self) -> Self {
        // Both alphabets lie in the second word, 32 bits apart.
        const UPPER: u64 = ((1 << 26) - 1) << 1;
        let letters = (self.0[1] | self.0[1] >> 32) & UPPER;
        self.0[1] |= letters | letters << 32;
        self
    }
}

/// Whether a byte is a letter, a digit or an underscore.
pub(crate) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A condition on a position, which consumes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Look {
    LineStart,
    LineEnd,
    WordStart,
    WordEnd,
    WordBoundary,
    NotWordBoundary,
    NoWordBefore,
    NoWordAfter,
}

impl Look {
    pub(super) fn holds(self, text: &[u8], at: usize) -> bool {
        let word_before = || at > 0 && is_word_byte(text[at - 1]);
        let word_after = || text.get(at).is_some_and(|&byte| is_word_byte(byte));
        match self {
            Look::LineStart => at == 0 || text[at - 1] == b'\n',
            Look::LineEnd => text.get(at).is_none_or(|&byte| byte == b'\n'),
            Look::WordStart => !word_before() && word_after(),
            Look::WordEnd => word_before() && !word_after(),
            Look::WordBoundary => word_before() != word_after(),
            Look::NotWordBoundary => word_before() == word_after(),
            Look::NoWordBefore => !word_before(),
            Look::NoWordAfter => !word_after(),
        }
    }
}

/// A regular expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    Literal(Vec<u8>),
    /// From `min` to `max` bytes of a set.
    Run {
        set: ByteSet,
        min: u32,
        max: u32,
    },
    Look(Look),
    Sequence(Vec<Node>),
    Alternatives(Vec<Node>),
    Repeat {
        body: Box<Node>,
        min: u32,
        max: u32,
    },
    Group(u32, Box<Node>),
    BackReference(u32),
}

impl Node {
    /// The expression that matches the empty string.
    pub(crate) const EMPTY: Node = Node::Sequence(Vec::new());

    /// The nodes that this one is a sequence of.
    pub(crate) fn elements(&self) -> &[Node] {
        match self {
            Node::Sequence(nodes) => nodes,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether a match might hold a newline. A back-reference holds one only if its group does.
    pub(super) fn crosses_lines(&self) -> bool {
        match self {
            Node::Literal(text) => text.contains(&b'\n'),
            Node::Run { set, .. } => set.contains(b'\n'),
            Node::Look(_) | Node::BackReference(_) => false,
            Node::Sequence(nodes) | Node::Alternatives(nodes) => nodes.iter().any(Node::crosses_lines),
            Node::Repeat { body, .. } | Node::Group(_, body) => body.crosses_lines(),
        }
    }

    /// At most how many states the node has, roughly, once its repetitions are written out.
    pub(super) fn expanded_size(&self) -> u64 {
        let copies = |min: u32, max: u32| u64::from(if max == UNBOUNDED { min + 1 } else { max.max(1) });
        match self {
            Node::Literal(text) => text.len() as u64,
            Node::Run { min, max, .. } => copies(*min, *max),
            Node::Look(_) | Node::BackReference(_) => 1,
            Node::Sequence(nodes) | Node::Alternatives(nodes) => {
                nodes.iter().fold(1, |sum, node| sum.saturating_add(node.expanded_size()))
            }
            Node::Repeat { body, min, max } => body.expanded_size().saturating_mul(copies(*min, *max)),
            Node::Group(_, body) => body.expanded_size(),
        }
    }
}
