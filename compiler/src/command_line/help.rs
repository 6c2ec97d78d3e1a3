//! A table of flags as the text of `-help`, and as a section of the manual.

use super::{Action, CommandLine, Flag, common};

/// The column in which `-help` describes a flag.
const HELP_COLUMN: usize = 32;

impl<S> Flag<S> {
    /// Each of its names as a user types it.
    fn spellings(&self) -> Vec<String> {
        let value = match self.action {
            Action::Bare(_) | Action::Switch(_) | Action::IgnoredSwitch => String::new(),
            Action::File(value, _) | Action::Text(value, _) | Action::Parsed(value, _) => format!("={value}"),
            Action::OneOf(_) | Action::IgnoredOneOf(_) => format!("={}", self.choices().join("|")),
        };
        self.names.iter().map(|name| format!("-{name}{value}")).collect()
    }

    fn description(&self) -> String {
        match self.action {
            Action::IgnoredSwitch | Action::IgnoredOneOf(_) => format!("Ignored. {}", self.help),
            _ => self.help.to_owned(),
        }
    }
}

fn help_lines<S>(flags: &[Flag<S>]) -> String {
    let mut text = String::new();
    for flag in flags {
        let mut names = format!("  {}", flag.spellings().join("\n  "));
        let last_line = names.len() - names.rfind('\n').map_or(0, |end| end + 1);
        if last_line < HELP_COLUMN {
            names += &" ".repeat(HELP_COLUMN - last_line);
        } else {
            names += &format!("\n{:HELP_COLUMN$}", "");
        }
        text += &format!("{names}{}\n", flag.description().replace('`', ""));
    }
    text
}

impl<S> CommandLine<S> {
    pub(super) fn help(&self, tool: &str) -> String {
        let (own, common) = (help_lines(self.flags), help_lines(common::FLAGS));
        format!("usage: {tool} [FLAGS] {}\n\n{own}\n{common}", self.operands)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::path::Path;

    use super::*;
    use crate::Tool;
    use crate::tools::{llc, lli, llvm_as, llvm_dis, llvm_link, llvm_reduce, opt, refines, verify_uselistorder};

    fn table<S>(flags: &[Flag<S>]) -> String {
        let mut text = String::from("| Flag | Meaning |\n|---|---|\n");
        for flag in flags {
            text += &format!("| `{}` | {} |\n", flag.spellings().join("`, `").replace('|', "\\|"), flag.description());
        }
        text
    }

    fn section<S>(tool: Tool, line: &CommandLine<S>) -> String {
        let mut seen = HashSet::new();
        let common = common::FLAGS.iter().flat_map(|flag| flag.names);
        for name in line.flags.iter().flat_map(|flag| flag.names).chain(common) {
            assert!(seen.insert(name), "{} has -{name} twice", tool.name());
        }
        format!("\n## `{0}`\n\n`{0} [FLAGS] {1}`\n\n{2}", tool.name(), line.operands, table(line.flags))
    }

    #[test]
    fn the_manual_lists_every_flag() {
        let mut expected = format!("## Every tool\n\n{}", table(common::FLAGS));
        for &tool in Tool::ALL {
            expected += &match tool {
                Tool::LlvmAs => section(tool, &llvm_as::COMMAND_LINE),
                Tool::LlvmDis => section(tool, &llvm_dis::COMMAND_LINE),
                Tool::LlvmLink => section(tool, &llvm_link::COMMAND_LINE),
                Tool::LlvmReduce => section(tool, &llvm_reduce::COMMAND_LINE),
                Tool::Opt => section(tool, &opt::COMMAND_LINE),
                Tool::Llc => section(tool, &llc::COMMAND_LINE),
                Tool::Lli => section(tool, &lli::COMMAND_LINE),
                Tool::Refines => section(tool, &refines::COMMAND_LINE),
                Tool::VerifyUseListOrder => section(tool, &verify_uselistorder::COMMAND_LINE),
            };
        }
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/compiler-flags.md");
        let page = std::fs::read_to_string(&path).unwrap();
        let (introduction, lists) = page.split_at(page.find("## Every tool").unwrap());
        if std::env::var_os("FLINT_UPDATE_DOCS").is_some() {
            std::fs::write(&path, format!("{introduction}{expected}")).unwrap();
        } else {
            assert!(lists == expected, "{} is out of date: run this test with FLINT_UPDATE_DOCS=1", path.display());
        }
    }
}
