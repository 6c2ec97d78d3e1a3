//! One line can stand for a family of rules: `{and/or}` gives one rule for each choice.
//!
//! All groups in braces vary together, as do all in square brackets, and the two kinds vary independently.

/// The text of each member of a family.
pub fn expand(text: &str) -> Result<Vec<String>, String> {
    let mut members = Vec::new();
    for member in expand_groups(text, '{', '}')? {
        members.extend(expand_groups(&member, '[', ']')?);
    }
    Ok(members)
}

fn expand_groups(text: &str, open: char, close: char) -> Result<Vec<String>, String> {
    let mut pieces = text.split(open);
    let mut members = vec![pieces.next().unwrap_or_default().to_owned()];
    for (index, piece) in pieces.enumerate() {
        let (group, rest) = piece.split_once(close).ok_or(format!("a {open} is not closed"))?;
        let choices: Vec<&str> = group.split('/').collect();
        if index == 0 {
            members = vec![members[0].clone(); choices.len()];
        } else if choices.len() != members.len() {
            return Err(format!(
                "{open}{group}{close} has {} choices, and the first has {}",
                choices.len(),
                members.len()
            ));
        }
        for (member, choice) in members.iter_mut().zip(choices) {
            member.push_str(choice);
            member.push_str(rest);
        }
    }
    Ok(members)
}
