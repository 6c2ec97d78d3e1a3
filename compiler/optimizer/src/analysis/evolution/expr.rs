//! Expressions, and the table that interns them.

use std::cell::{Cell, RefCell};

use super::{Evolution, Interval};
use crate::prelude::*;

/// An expression with more parts than this, counted as a tree, is not rearranged.
const HUGE: u32 = 256;

/// A handle of an interned expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Expr(u32);

impl Expr {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Kind {
    Constant,
    VScale,
    Truncate,
    ZeroExtend,
    SignExtend,
    Sum,
    Product,
    /// Unsigned, and rounded down.
    Quotient,
    /// Over the rounds of this loop.
    Recurrence(usize),
    Extreme(Extreme),
    /// An unsigned minimum that does not look at the operands after a zero, which may therefore be poison.
    LazyMin,
    /// A pointer as a number.
    Address,
    Unknown(Value),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Extreme {
    UMax,
    SMax,
    UMin,
    SMin,
}

bitflags::bitflags! {
    /// The ways in which a sum, a product or a recurrence is known not to wrap.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub(crate) struct Wrap: u8 {
        /// A recurrence never goes all the way round to its start. Either of the others implies this.
        const NO_LAP = 1;
        const NUW = 2;
        const NSW = 4;
    }
}

impl Wrap {
    pub(crate) const NONE: Wrap = Wrap::empty();
    pub(crate) const BOTH: Wrap = Wrap::NUW.union(Wrap::NSW);

    pub(crate) fn of(signed: bool) -> Wrap {
        if signed { Wrap::NSW } else { Wrap::NUW }
    }

    pub(crate) fn from_flags(flags: Flags) -> Wrap {
        [false, true].into_iter().filter(|&signed| flags.contains(no_wrap(signed))).map(Wrap::of).collect()
    }

    pub(crate) fn to_flags(self) -> Flags {
        [false, true].into_iter().filter(|&signed| self.contains(Wrap::of(signed))).map(no_wrap).collect()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    kind: Kind,
    /// For a pointer, that of its offsets.
    width: u32,
    operands: List<Expr>,
    constant: Option<Int>,
}

pub(super) struct Node {
    key: Key,
    pointer: Option<Type>,
    size: u32,
    wrap: Cell<Wrap>,
    users: RefCell<List<Expr>>,
    /// The values that have been found to be this.
    pub(super) values: RefCell<List<Value>>,
    pub(super) answers: RefCell<Answers>,
}

/// What has been worked out about one expression.
#[derive(Default)]
pub(super) struct Answers {
    /// The best as an unsigned number, and the best as a signed one.
    pub(super) ranges: [Option<Interval>; 2],
    pub(super) multiple: Option<Int>,
    pub(super) in_scopes: SmallVec<[(Option<usize>, Expr); 2]>,
    /// The flags that the conditions of its loop have been searched for.
    pub(super) sought: Option<Wrap>,
}

impl Evolution<'_, '_> {
    pub(super) fn node(&self, expr: Expr) -> Rc<Node> {
        Rc::clone(&self.tables.borrow().nodes[expr.0 as usize])
    }

    fn read<T>(&self, expr: Expr, read: impl FnOnce(&Node) -> T) -> T {
        read(&self.tables.borrow().nodes[expr.0 as usize])
    }

    pub(crate) fn kind(&self, expr: Expr) -> Kind {
        self.read(expr, |node| node.key.kind)
    }

    pub(crate) fn width(&self, expr: Expr) -> u32 {
        self.read(expr, |node| node.key.width)
    }

    /// The type of an expression that is a pointer.
    pub(crate) fn pointer_type(&self, expr: Expr) -> Option<Type> {
        self.read(expr, |node| node.pointer)
    }

    pub(crate) fn is_pointer(&self, expr: Expr) -> bool {
        self.pointer_type(expr).is_some()
    }

    pub(crate) fn operands(&self, expr: Expr) -> List<Expr> {
        self.read(expr, |node| List::from_slice(&node.key.operands))
    }

    pub(crate) fn operand(&self, expr: Expr, index: usize) -> Expr {
        self.read(expr, |node| node.key.operands[index])
    }

    /// The operands of an expression of this kind.
    pub(crate) fn parts(&self, expr: Expr, kind: Kind) -> Option<List<Expr>> {
        (self.kind(expr) == kind).then(|| self.operands(expr))
    }

    /// The same, if they are two.
    pub(crate) fn pair(&self, expr: Expr, kind: Kind) -> Option<(Expr, Expr)> {
        if let [a, b] = self.parts(expr, kind)?[..] { Some((a, b)) } else { None }
    }

    /// The operand of a cast of this kind.
    pub(crate) fn source(&self, expr: Expr, kind: Kind) -> Option<Expr> {
        (self.kind(expr) == kind).then(|| self.operand(expr, 0))
    }

    /// `C` and `x` of `C + x` or `C * x`.
    pub(crate) fn with_constant(&self, expr: Expr, kind: Kind) -> Option<(Int, Expr)> {
        let (first, second) = self.pair(expr, kind)?;
        Some((self.int(first)?, second))
    }

    pub(crate) fn int(&self, expr: Expr) -> Option<Int> {
        self.read(expr, |node| node.key.constant.clone())
    }

    pub(crate) fn is_int(&self, expr: Expr, test: impl FnOnce(&Int) -> bool) -> bool {
        self.int(expr).is_some_and(|int| test(&int))
    }

    pub(crate) fn is_constant(&self, expr: Expr) -> bool {
        self.kind(expr) == Kind::Constant
    }

    pub(crate) fn is_zero(&self, expr: Expr) -> bool {
        self.is_int(expr, Int::is_zero)
    }

    pub(crate) fn as_unknown(&self, expr: Expr) -> Option<Value> {
        if let Kind::Unknown(value) = self.kind(expr) { Some(value) } else { None }
    }

    pub(crate) fn wrap(&self, expr: Expr) -> Wrap {
        self.read(expr, |node| node.wrap.get())
    }

    pub(crate) fn has(&self, expr: Expr, wrap: Wrap) -> bool {
        self.wrap(expr).contains(wrap)
    }

    pub(super) fn is_huge(&self, expr: Expr) -> bool {
        self.read(expr, |node| node.size > HUGE)
    }

    /// Records flags that have been proven.
    pub(super) fn learn(&self, expr: Expr, mut wrap: Wrap) {
        let node = self.node(expr);
        let is_recurrence = matches!(node.key.kind, Kind::Recurrence(_));
        if is_recurrence && !wrap.is_empty() {
            wrap |= Wrap::NO_LAP;
        }
        if is_recurrence && !node.wrap.get().contains(wrap) {
            let mut answers = node.answers.borrow_mut();
            (answers.ranges, answers.multiple) = ([None, None], None);
        }
        node.wrap.set(node.wrap.get() | wrap);
    }

    pub(crate) fn constant(&self, int: Int) -> Expr {
        self.intern(Key { kind: Kind::Constant, width: int.width(), operands: List::new(), constant: Some(int) }, None)
    }

    /// A number as wide as `model`.
    pub(crate) fn number(&self, model: Expr, number: i64) -> Expr {
        self.constant(Int::from_i64(self.width(model), number))
    }

    /// A value that is not looked into.
    pub(crate) fn unknown(&self, value: Value) -> Expr {
        let pointer = self.f.is_pointer(value).then(|| self.f.ty(value));
        let width = if pointer.is_some() { self.f.index_width(value) } else { self.f.width(value) };
        self.intern(Key { kind: Kind::Unknown(value), width, operands: List::new(), constant: None }, pointer)
    }

    /// The expression with exactly these operands, if it has been made.
    pub(super) fn find(&self, kind: Kind, width: u32, operands: &[Expr]) -> Option<Expr> {
        self.tables.borrow().interned.get(&Key { kind, width, operands: operands.into(), constant: None }).copied()
    }

    /// The expression with exactly these operands.
    pub(super) fn make(&self, kind: Kind, width: u32, operands: &[Expr], wrap: Wrap) -> Expr {
        let pointer = operands.iter().find_map(|&operand| self.pointer_type(operand)).filter(|_| kind != Kind::Address);
        let expr = self.intern(Key { kind, width, operands: operands.into(), constant: None }, pointer);
        if !wrap.is_empty() {
            self.learn(expr, wrap);
        }
        expr
    }

    fn intern(&self, key: Key, pointer: Option<Type>) -> Expr {
        let tables = &mut *self.tables.borrow_mut();
        if let Some(&known) = tables.interned.get(&key) {
            return known;
        }
        let expr = Expr(tables.nodes.len() as u32);
        let mut size = 1_u32;
        for operand in &key.operands {
            let node = &tables.nodes[operand.0 as usize];
            size = size.saturating_add(node.size);
            if node.key.kind != Kind::Constant {
                node.users.borrow_mut().push(expr);
            }
        }
        if let Kind::Recurrence(id) = key.kind {
            tables.recurrences.entry(id).or_default().push(expr);
        }
        tables.interned.insert(key.clone(), expr);
        let (users, values, answers) = Default::default();
        tables.nodes.push(Rc::new(Node { key, pointer, size, wrap: Cell::new(Wrap::NONE), users, values, answers }));
        expr
    }

    /// Whether an expression or anything in it passes a test.
    pub(crate) fn any_part(&self, expr: Expr, test: &dyn Fn(Expr) -> bool) -> bool {
        test(expr) || self.node(expr).key.operands.iter().any(|&operand| self.any_part(operand, test))
    }

    pub(crate) fn has_recurrence(&self, expr: Expr) -> bool {
        self.any_part(expr, &|part| matches!(self.kind(part), Kind::Recurrence(_)))
    }

    /// The same operation on other operands.
    pub(super) fn rebuild(&self, expr: Expr, operands: &[Expr], wrap: Wrap) -> Expr {
        let width = self.width(expr);
        match self.kind(expr) {
            _ if operands == &self.operands(expr)[..] => expr,
            Kind::Truncate => self.truncate(operands[0], width),
            Kind::ZeroExtend => self.extend(operands[0], width, false),
            Kind::SignExtend => self.extend(operands[0], width, true),
            Kind::Sum => self.sum(operands, wrap & Wrap::BOTH),
            Kind::Product => self.product(operands, wrap & Wrap::BOTH),
            Kind::Quotient => self.quotient(operands[0], operands[1]),
            Kind::Recurrence(id) => self.recurrence(operands, id, wrap),
            Kind::Extreme(extreme) => self.extreme(extreme, operands),
            Kind::LazyMin => self.lazy_min(operands),
            Kind::Address => self.address(operands[0]).unwrap_or(expr),
            Kind::Constant | Kind::VScale | Kind::Unknown(_) => expr,
        }
    }

    /// Drops the answers about some expressions and all that are made of them, since better ones can now be found.
    pub(super) fn reconsider(&self, mut pending: Vec<Expr>) {
        let mut seen: FxHashSet<Expr> = pending.iter().copied().collect();
        while let Some(expr) = pending.pop() {
            let node = self.node(expr);
            node.answers.take();
            let values = &mut self.tables.borrow_mut().values;
            for value in node.values.take() {
                if values.get(&value) == Some(&expr) {
                    values.remove(&value);
                }
            }
            pending.extend(node.users.borrow().iter().filter(|&&user| seen.insert(user)));
        }
    }
}
