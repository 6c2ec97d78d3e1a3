//! Corrects the misspellings that are certain, and leaves every other byte as it is.

use super::Finding;
use crate::sys::text;

/// A replacement for the text at a finding's column.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Fix {
    pub old: String,
    pub new: String,
}

/// The file with its fixes made, and the findings that they cured. `findings` are in order.
pub fn apply<'a>(source: &[u8], findings: &'a [Finding]) -> (Vec<u8>, Vec<&'a Finding>) {
    let body = source.strip_prefix(text::BYTE_ORDER_MARK.as_bytes()).unwrap_or(source);
    let mut lines: Vec<Vec<u8>> = body.split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect();
    let mut cured = Vec::new();
    for finding in findings {
        let (Some(fix), Some(line)) = (&finding.fix, lines.get_mut(finding.line as usize - 1)) else { continue };
        let place = finding.column - 1..finding.column - 1 + fix.old.len();
        if line.get(place.clone()) == Some(fix.old.as_bytes()) {
            line.splice(place, fix.new.bytes());
            cured.push(finding);
        }
    }
    ([&source[..source.len() - body.len()], &lines.concat()].concat(), cured)
}
