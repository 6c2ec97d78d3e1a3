//! A filter on test names, in Python's dialect of regexes.

use anyhow::Result;

/// A regex that ignores case.
#[derive(Clone, Debug)]
pub struct Filter {
    /// As the user wrote it.
    pub written: String,
    regex: fancy_regex::Regex,
}

impl Filter {
    /// Compiles a pattern.
    pub fn new(pattern: &str) -> Result<Filter> {
        let regex = fancy_regex::Regex::new(&format!("(?i){}", translate(pattern)))?;
        Ok(Filter { written: pattern.into(), regex })
    }

    /// Whether the pattern is found in `name`. A search that backtracks without end is an error.
    pub fn matches(&self, name: &str) -> Result<bool> {
        Ok(self.regex.is_match(name)?)
    }
}

/// Respells what Python reads in another way than `fancy-regex` does.
fn translate(pattern: &str) -> String {
    let mut translated = String::new();
    // Inside a class, the length of the text up to its first member.
    let mut class_start = None;
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, class_start) {
            ('\\', _) => match characters.next() {
                Some('Z') => translated += r"\z",
                Some(plain @ ('<' | '>')) => translated.push(plain),
                other => translated.extend(['\\'].into_iter().chain(other)),
            },
            ('[', None) => {
                translated.push('[');
                translated.extend(characters.next_if_eq(&'^'));
                class_start = Some(translated.len());
            }
            (']', Some(start)) if start < translated.len() => {
                translated.push(']');
                class_start = None;
            }
            // Python has no nested classes and no set operations.
            ('[' | ']' | '&' | '~', Some(_)) => translated.extend(['\\', character]),
            ('{', None) if characters.peek() == Some(&',') => translated += "{0",
            _ => translated.push(character),
        }
    }
    translated
}

#[cfg(test)]
mod tests {
    use super::Filter;

    #[test]
    fn patterns_mean_what_they_mean_in_python() {
        for (pattern, matching, other) in [
            ("^(?!.*slow)", "s :: quick", "s :: SLOW"),
            (r"(?<!x)y\Z", "ay", "xy"),
            (r"(?P<c>[ab])(?P=c)", "bb", "ab"),
            ("[[a]x", "[x", "bx"),
            ("^[]&&]$", "&", "a"),
            ("^a{,2}$", "aa", "aaa"),
            (r"f\<int\>", "f<int>", "f int"),
            ("a{b}", "a{b}", "ab"),
        ] {
            let filter = Filter::new(pattern).unwrap();
            assert!(filter.matches(matching).unwrap() && !filter.matches(other).unwrap(), "{pattern}");
        }
    }
}
