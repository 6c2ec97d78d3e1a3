//! Names of places, and the sums of them that an assembler can work out.

/// A private label. Each function numbers its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub kind: LabelKind,
    pub function: u32,
    pub index: u32,
}

/// What a label stands at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LabelKind {
    Block,
    Constant,
    JumpTable,
    /// Within the expansion of one instruction.
    Local,
    /// Where the program counter is read.
    Anchor,
    Begin,
    End,
    /// Either side of a call that has a landing pad.
    Try,
    /// The table of landing pads, and places in it.
    Exception,
    /// A place that debug information refers to.
    Point,
    /// The start of a section of debug information.
    Section,
}

impl LabelKind {
    pub fn spelling(self) -> &'static str {
        match self {
            LabelKind::Block => "BB",
            LabelKind::Constant => "CPI",
            LabelKind::JumpTable => "JTI",
            LabelKind::Local => "tmp",
            LabelKind::Anchor => "PC",
            LabelKind::Begin => "begin",
            LabelKind::End => "end",
            LabelKind::Try => "try",
            LabelKind::Exception => "exception",
            LabelKind::Point => "point",
            LabelKind::Section => "section",
        }
    }
}

/// A place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    Label(Label),
    /// As the text spells it, in quotes if it needs them.
    Symbol(&'a str),
    /// The field or the instruction that the name is in.
    Here,
}

impl From<Label> for Name<'_> {
    fn from(label: Label) -> Self {
        Name::Label(label)
    }
}

impl<'a> From<&'a str> for Name<'a> {
    fn from(symbol: &'a str) -> Self {
        Name::Symbol(symbol)
    }
}

/// Asks the linker for something about a symbol other than its address, such as its entry in a table.
#[derive(Debug, PartialEq, Eq)]
pub struct Modifier {
    /// The text before the name, after the name, and after the offset.
    pub spelling: [&'static str; 3],
    /// ELF's number for it. Mach-O is only ever text, so its modifiers have none.
    pub relocation: u32,
    /// The linker subtracts the field's own address, so text must add that back in a difference.
    pub is_relative: bool,
}

impl Modifier {
    pub const fn suffix(suffix: &'static str, relocation: u32) -> Modifier {
        Modifier { spelling: ["", suffix, ""], relocation, is_relative: false }
    }

    pub const fn prefix(prefix: &'static str, relocation: u32) -> Modifier {
        Modifier { spelling: [prefix, "", ""], relocation, is_relative: false }
    }

    pub const fn relative(self) -> Modifier {
        Modifier { is_relative: true, ..self }
    }
}

/// `name + offset - minus`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Expr<'a> {
    pub name: Option<Name<'a>>,
    pub modifier: Option<&'static Modifier>,
    pub offset: i64,
    pub minus: Option<Name<'a>>,
}

impl<'a> Expr<'a> {
    pub fn number(offset: i64) -> Self {
        Expr { offset, ..Expr::default() }
    }

    pub fn of(name: impl Into<Name<'a>>) -> Self {
        Expr { name: Some(name.into()), ..Expr::default() }
    }

    pub fn with(self, modifier: &'static Modifier) -> Self {
        Expr { modifier: Some(modifier), ..self }
    }

    pub fn plus(self, offset: i64) -> Self {
        Expr { offset: self.offset.wrapping_add(offset), ..self }
    }

    pub fn minus(self, name: impl Into<Name<'a>>) -> Self {
        debug_assert!(self.minus.is_none());
        Expr { minus: Some(name.into()), ..self }
    }

    pub fn is_number(&self) -> bool {
        self.name.is_none() && self.minus.is_none()
    }
}
