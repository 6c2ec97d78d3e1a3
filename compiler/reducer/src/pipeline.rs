//! Shrinks the text of `-passes=`. It knows brackets and commas but no names, so it serves any `opt`.

use crate::{Frame, Picker, Search, Stopped};

/// Deeper brackets are taken for part of a name.
const MAX_NESTING: usize = 32;

/// `name<parameter;parameter>(inner,inner)`
#[derive(Clone)]
struct Item<'a> {
    name: &'a str,
    parameters: Vec<&'a str>,
    inner: Vec<Item<'a>>,
}

/// The passes that the built-in `opt` runs for a level such as `O2`.
pub fn standard(level: &str) -> Option<String> {
    flint_optimizer::Pipeline::standard(level)
}

/// Removes as many passes, adaptors and parameters as it can, and returns what is left.
pub fn reduce(search: &mut Search<'_>, frame: Frame<'_>, text: &str) -> Result<String, Stopped> {
    let mut items = parse(text, 0);
    let render = |items: &mut Vec<Item<'_>>| {
        if items.is_empty() { None } else { Some(frame.around(print(items).as_bytes())) }
    };
    let mut has_changed = false;
    while search.shrink("passes", &mut items, remove_passes, render)? {
        has_changed = true;
    }
    has_changed |= search.shrink("adaptors", &mut items, unwrap_adaptors, render)?;
    has_changed |=
        search.shrink("pass parameters", &mut items, |items, picker| remove_parameters(items, picker), render)?;
    Ok(if has_changed { print(&items) } else { text.to_owned() })
}

fn parse(text: &str, nesting: usize) -> Vec<Item<'_>> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(matches!(character, '(' | '<')) - i32::from(matches!(character, ')' | '>'));
        character == ',' && depth == 0
    };
    let mut items = Vec::new();
    for item in text.split(is_separator) {
        let (head, inner) = match item.strip_suffix(')').and_then(|item| item.split_once('(')) {
            Some((head, inner)) if nesting < MAX_NESTING && !inner.is_empty() => (head, parse(inner, nesting + 1)),
            _ => (item, Vec::new()),
        };
        let (name, parameters) = head.strip_suffix('>').and_then(|head| head.split_once('<')).unwrap_or((head, ""));
        items.push(Item { name, parameters: parameters.split_terminator(';').collect(), inner });
    }
    items
}

fn print(items: &[Item<'_>]) -> String {
    let mut texts = Vec::new();
    for item in items {
        let mut text = item.name.to_owned();
        if !item.parameters.is_empty() {
            text += &format!("<{}>", item.parameters.join(";"));
        }
        if !item.inner.is_empty() {
            text += &format!("({})", print(&item.inner));
        }
        texts.push(text);
    }
    texts.join(",")
}

/// An adaptor goes with its last pass.
fn remove_passes(items: &mut Vec<Item<'_>>, picker: &mut Picker) {
    items.retain_mut(|item| {
        if item.inner.is_empty() {
            return !picker.takes();
        }
        remove_passes(&mut item.inner, picker);
        !item.inner.is_empty()
    });
}

fn unwrap_adaptors(items: &mut Vec<Item<'_>>, picker: &mut Picker) {
    for mut item in std::mem::take(items) {
        unwrap_adaptors(&mut item.inner, picker);
        if !item.inner.is_empty() && picker.takes() {
            items.append(&mut item.inner);
        } else {
            items.push(item);
        }
    }
}

fn remove_parameters(items: &mut [Item<'_>], picker: &mut Picker) {
    for item in items {
        item.parameters.retain(|_| !picker.takes());
        remove_parameters(&mut item.inner, picker);
    }
}
