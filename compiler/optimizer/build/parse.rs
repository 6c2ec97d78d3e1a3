//! Reads one rule: `pattern => result`, perhaps with `if condition`.

use crate::tokens::Tokens;
use crate::words;

/// As in `src/rules/term.rs`.
const SLOTS: usize = 10;

#[derive(Clone)]
pub struct Node {
    /// A variant of `Head`, as Rust.
    pub head: String,
    /// The `Class` that a value must have to match, as Rust.
    pub class: Option<String>,
    pub operands: Vec<Node>,
}

impl Node {
    /// Whether this condition holds only if a value is not `undef`.
    fn requires_steady(&self, slot: usize) -> bool {
        match self.head.as_str() {
            "Test(Test::Both)" => self.operands.iter().any(|part| part.requires_steady(slot)),
            "Test(Test::Defined)" | "Test(Test::Steady)" => self.operands[0].head == format!("Value({slot})"),
            _ => false,
        }
    }

    fn mentions(&self, word: &str) -> bool {
        self.head.contains(word) || self.operands.iter().any(|operand| operand.mentions(word))
    }
}

pub struct Rule {
    pub name: String,
    pub pattern: Node,
    pub condition: Node,
    pub result: Node,
    pub reuses_operation: bool,
    pub spreads_poison: bool,
}

struct Name<'a> {
    word: &'a str,
    is_operation: bool,
    is_frozen: bool,
    /// How often it stands in the pattern and in the result.
    uses: [usize; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Pattern,
    Result,
    Condition,
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    names: Vec<Name<'a>>,
    part: Part,
}

fn node(head: impl Into<String>, operands: Vec<Node>) -> Node {
    Node { head: head.into(), class: None, operands }
}

fn literal(head: impl Into<String>) -> Node {
    Node { class: Some("Class::Constant".into()), ..node(head, Vec::new()) }
}

pub fn rule(name: &str, text: &str) -> Result<Rule, String> {
    let root = Name { word: "root", is_operation: true, is_frozen: false, uses: [1, 0] };
    let mut parser = Parser { tokens: Tokens::new(text), names: vec![root], part: Part::Pattern };
    let pattern = parser.expression(0)?;
    parser.tokens.expect("=>")?;
    parser.part = Part::Result;
    let result = parser.expression(0)?;
    parser.part = Part::Condition;
    let condition = if parser.tokens.eat("if") { parser.expression(0)? } else { literal("Truth(true)") };
    if !parser.tokens.peek(0).is_empty() {
        return Err(format!("unexpected `{}`", parser.tokens.peek(0)));
    } else if !pattern.head.starts_with("Operation") {
        return Err("a pattern must be an operation".into());
    }
    for (slot, name) in parser.names.iter().enumerate() {
        // Each use of `undef` may see another value, so one more use could give a result that none gave before.
        if name.word.starts_with(char::is_lowercase) && name.uses[1] > name.uses[0] && !condition.requires_steady(slot)
        {
            return Err(format!("the result uses `{}` more often than the pattern does", name.word));
        }
    }
    let reuses_operation = parser.names.iter().any(|name| name.is_operation && name.uses[1] > 0);
    let hides_poison = ["Select", "Freeze"].iter().any(|word| pattern.mentions(word));
    let spreads_poison = !hides_poison && !["Div", "Rem"].iter().any(|word| result.mentions(word));
    Ok(Rule { name: name.into(), pattern, condition, result, reuses_operation, spreads_poison })
}

impl<'a> Parser<'a> {
    fn expression(&mut self, level: usize) -> Result<Node, String> {
        let Some(operators) = words::LEVELS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some((_, head)) = operators.iter().find(|(sign, _)| self.tokens.eat(sign)) {
            left = node(*head, vec![left, self.expression(level + 1)?]);
            let needs_width = ["OwnWidth", "Min", "Max"].iter().any(|word| left.mentions(word));
            if head.contains("Compare") && needs_width && !left.mentions("Constant") {
                return Err("W, MIN and MAX take their width from a constant, and this comparison has none".into());
            }
        }
        Ok(left)
    }

    /// The slot of a name, which only a pattern can introduce.
    fn slot(&mut self, word: &'a str) -> Result<usize, String> {
        if let Some(slot) = self.names.iter().position(|name| name.word == word) {
            return Ok(slot);
        } else if self.part != Part::Pattern || !word.starts_with(char::is_alphabetic) {
            return Err(format!("unexpected `{word}`"));
        } else if self.names.len() == SLOTS {
            return Err("too many names".into());
        }
        self.names.push(Name { word, is_operation: false, is_frozen: false, uses: [0, 0] });
        Ok(self.names.len() - 1)
    }

    fn used_slot(&mut self, word: &'a str) -> Result<usize, String> {
        let slot = self.slot(word)?;
        if self.part != Part::Condition {
            self.names[slot].uses[self.part as usize] += 1;
        }
        Ok(slot)
    }

    fn at_operation(&self) -> bool {
        let word = self.tokens.peek(1);
        let is_operation = words::class(word).is_some() || ["not", "neg", "land", "lor"].contains(&word);
        self.tokens.peek(0) == "(" && is_operation && self.part != Part::Condition
    }

    fn operand(&mut self) -> Result<Node, String> {
        if self.tokens.peek(1) == "@" || self.tokens.peek(0) == "*" || self.at_operation() {
            return self.operation();
        }
        let word = self.tokens.take();
        Ok(match word {
            "(" => {
                let inner = self.expression(0)?;
                self.tokens.expect(")")?;
                inner
            }
            "!" => node("Test(Test::Not)", vec![self.operand()?]),
            "~" => node("Calculate(Xor)", vec![self.operand()?, literal("Number(-1)")]),
            "-" => match self.operand()? {
                number if number.head.starts_with("Number") || number.head.starts_with("Real") => {
                    literal(number.head.replacen('(', "(-", 1))
                }
                other => node("Calculate(Sub)", vec![literal("Number(0)"), other]),
            },
            _ if self.tokens.eat("(") => {
                // To ask for the width of a value is not to use it.
                let part = std::mem::replace(&mut self.part, Part::Condition);
                let operands = self.operands()?;
                self.part = part;
                node(words::function(word).ok_or(format!("`{word}` is no function"))?, operands)
            }
            _ => match words::literal(word) {
                Some(head) => literal(head),
                None if word.starts_with('C') => literal(format!("Constant({})", self.used_slot(word)?)),
                None if word.starts_with('K') => literal(format!("FloatConstant({})", self.used_slot(word)?)),
                None => node(format!("Value({})", self.used_slot(word)?), Vec::new()),
            },
        })
    }

    /// A list with commas, and its closing bracket.
    fn operands(&mut self) -> Result<Vec<Node>, String> {
        let mut operands = vec![self.expression(0)?];
        while self.tokens.eat(",") {
            operands.push(self.expression(0)?);
        }
        self.tokens.expect(")")?;
        Ok(operands)
    }

    /// The operands of a select in a result. Only one choice is taken, so their uses do not add up.
    fn choices(&mut self) -> Result<Vec<Node>, String> {
        let condition = self.expression(0)?;
        self.tokens.expect(",")?;
        let before: Vec<usize> = self.names.iter().map(|name| name.uses[1]).collect();
        let first = self.expression(0)?;
        self.tokens.expect(",")?;
        let mut with_first = Vec::new();
        for (name, before) in self.names.iter_mut().zip(before) {
            with_first.push(std::mem::replace(&mut name.uses[1], before));
        }
        let second = self.expression(0)?;
        self.tokens.expect(")")?;
        for (name, uses) in self.names.iter_mut().zip(with_first) {
            name.uses[1] = name.uses[1].max(uses);
        }
        Ok(vec![condition, first, second])
    }

    /// `name@*(word flags predicate operands)`, of which only the word and the operands are always there.
    fn operation(&mut self) -> Result<Node, String> {
        let mut fields = String::new();
        if self.tokens.peek(1) == "@" {
            let word = self.tokens.take();
            let slot = self.used_slot(word)?;
            self.tokens.take();
            self.names[slot].is_operation = true;
            fields += &format!("name: Some({slot}), ");
        }
        if self.tokens.eat("*") {
            fields += "has_one_use: true, ";
        }
        self.tokens.expect("(")?;
        let word = self.tokens.take();
        fields += &self.flags();
        if word == "icmp" || word == "fcmp" {
            fields += &self.predicate(word)?;
        }
        let earlier: Vec<usize> = self.names.iter().map(|name| name.uses[1]).collect();
        let mut operands =
            if word == "select" && self.part == Part::Result { self.choices()? } else { self.operands()? };
        if word == "freeze" && self.part == Part::Result {
            // Equal parts of a result are built once, so all the `freeze`s of a value are one use of it.
            for (name, earlier) in self.names.iter_mut().zip(earlier) {
                if name.uses[1] > earlier && std::mem::replace(&mut name.is_frozen, true) {
                    name.uses[1] = earlier;
                }
            }
        }
        let (word, implied) = match word {
            "not" => ("xor", Some((1, "Number(-1)"))),
            "neg" => ("sub", Some((0, "Number(0)"))),
            "land" => ("select", Some((2, "Truth(false)"))),
            "lor" => ("select", Some((1, "Truth(true)"))),
            _ => (word, None),
        };
        if let Some((index, head)) = implied {
            operands.insert(index, literal(head));
        }
        let class = words::class(word).ok_or(format!("`{word}` is no operation"))?;
        let head = format!("Operation(Operation {{ {fields}..Operation::new({class}) }})");
        Ok(Node { head, class: Some(class), operands })
    }

    fn flags(&mut self) -> String {
        let mut sets =
            [("?", "shared", vec![]), ("^", "inherited", vec![]), ("!", "proven", vec![]), ("", "flags", vec![])];
        while let Some(flags) = words::flags(self.tokens.peek(0)) {
            self.tokens.take();
            let mark = sets.iter().position(|set| self.tokens.eat(set.0)).unwrap_or(sets.len() - 1);
            sets[mark].2.push(format!(".union({flags})"));
        }
        let used = sets.iter().filter(|set| !set.2.is_empty());
        used.map(|(_, field, flags)| format!("{field}: Flags::empty(){}, ", flags.concat())).collect()
    }

    fn predicate(&mut self, operation: &str) -> Result<String, String> {
        let mut fields = String::new();
        for (word, field) in [("inverse", "is_inverse"), ("swapped", "is_swapped")] {
            if self.tokens.eat(word) {
                fields += &format!("{field}: true, ");
            }
        }
        let word = self.tokens.take();
        let predicate = words::predicate(operation, word).ok_or(format!("`{word}` is no predicate of {operation}"))?;
        Ok(format!("{fields}predicate: Predicate::{predicate}, "))
    }
}
