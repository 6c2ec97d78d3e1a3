//! Programs of any size whose one large function repeats a shape, to expose work that grows faster than the input.
//!
//! `shapes.txt` has the shapes and explains their notation. `frame.ll` has a `main` that prints a checksum of two runs.

use std::fmt::Write;

/// One way in which a function can be large.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// A word or a few, joined by hyphens.
    pub name: &'static str,
    template: &'static str,
}

impl Shape {
    /// Every shape.
    pub fn all() -> impl Iterator<Item = Shape> {
        let sections = include_str!("shapes.txt").split("=== ").filter_map(|section| section.split_once('\n'));
        sections.skip(1).map(|(name, template)| Shape { name: name.trim(), template })
    }

    /// A program with `count` units of this shape. There must be at least one.
    pub fn module(self, count: u32) -> String {
        let (body, outside) = self.template.split_once("---").unwrap_or((self.template, ""));
        let personality = if body.contains("landingpad") { "personality ptr @personality " } else { "" };
        let header = format!("define i32 @large(i32 %v0, ptr %p) noinline {personality}{{\nentry:\n");
        let template = [include_str!("frame.ll"), &header, body, "ret i32 %v$n\n}", outside].concat();
        let mut text = String::new();
        for part in template.split(">>") {
            let (once, repeated) = part.split_once("<<").unwrap_or((part, ""));
            fill_in(&mut text, once, 0, count);
            (0..count).for_each(|index| fill_in(&mut text, repeated, index, count));
        }
        text
    }
}

fn fill_in(text: &mut String, template: &str, index: u32, count: u32) {
    let mut pieces = template.split('$');
    text.extend(pieces.next());
    for piece in pieces {
        let (letter, rest) = piece.split_at(1);
        let number = match letter {
            "n" => count,
            "m" => count - 1,
            "i" => index,
            "j" => index + 1,
            "r" => count - 1 - index,
            "s" => count - index,
            "k" => (index + 1).wrapping_mul(2_654_435_761),
            _ => panic!("a shape has the unknown placeholder ${letter}"),
        };
        write!(text, "{number}{rest}").unwrap();
    }
}
