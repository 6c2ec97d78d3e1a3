//! Markdown tables, printed a row at a time.

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

/// A count with its share of a total.
pub fn share(part: usize, whole: usize) -> String {
    if whole == 0 {
        return "none to count".into();
    }
    format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole as f64)
}

/// A row for how many of the results are true.
pub fn agreement(what: &str, results: impl IntoIterator<Item = bool>) {
    let results: Vec<bool> = results.into_iter().collect();
    println!("| {what} | {} |", share(results.iter().filter(|&&agrees| agrees).count(), results.len()));
}

pub const TIME_COLUMNS: [&str; 4] = ["Work", "Flint", "LLVM", "Ratio"];

pub fn times(what: &str, [ours, theirs]: [f64; 2]) {
    println!("| {what} | {ours:.3} s | {theirs:.3} s | {:.2}x |", theirs / ours);
}
