//! Tests that are rows of a table in `tables/`.
//!
//! A row is `INPUT ==> EXPECTED`. Its input goes in place of the `@@` of the latest `template:` line, and anything
//! after ` ;; ` goes at the end of the module. ` || ` starts an instruction to the test. `#` starts a comment line.

/// One row, with its template filled in.
pub struct Row {
    pub module: String,
    pub instruction: &'static str,
    pub expected: &'static str,
    line: usize,
}

pub fn rows(table: &'static str) -> Vec<Row> {
    let (mut rows, mut template) = (Vec::new(), "@@");
    for (index, line) in table.lines().enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with("# ")) {
        if let Some(new) = line.strip_prefix("template: ") {
            template = new;
            continue;
        }
        let (input, expected) = line.split_once(" ==> ").unwrap_or_else(|| panic!("no expectation in: {line}"));
        assert!(!expected.is_empty());
        let (input, instruction) = input.split_once(" || ").unwrap_or((input, ""));
        let (input, tail) = input.split_once(" ;; ").unwrap_or((input, ""));
        let module = format!("{} {tail}", template.replace("@@", input));
        rows.push(Row { module, instruction, expected, line: index + 1 });
    }
    rows
}

/// Fails with every row for which `judge` returns what it found in place of what was expected.
pub fn check(table: &'static str, judge: impl Fn(&Row) -> Result<(), String>) {
    let mut failures = String::new();
    for row in rows(table) {
        if let Err(found) = judge(&row) {
            failures += &format!("line {}: expected: {}\nline {0}: found: {found}\n", row.line, row.expected);
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}

/// The same for a row that expects exactly the text that `outcome` gives.
pub fn check_equal(table: &'static str, outcome: impl Fn(&Row) -> String) {
    check(table, |row| {
        let found = outcome(row);
        if found == row.expected { Ok(()) } else { Err(found) }
    });
}
