//! `lit init`: a starter config and test.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::suite::toml::FILE_NAME;
use crate::sys::console::print;
use crate::sys::{files, text};

const CONFIG: &str = r#"suffixes = [".ll", ".test"]
excludes = ["Inputs"]
timeout = 60

# "builtin" runs Flint's own opt and llc. To test your own tools, use "path" and name their folder:
compiler = "builtin"
# path = ["build/bin"]

# substitutions = [["%mycc", "mycc --target=x86_64"]]
"#;

const EXAMPLE: &str = "; RUN: opt -S %s | FileCheck %s

; CHECK-LABEL: define i32 @twice(
; CHECK-NEXT:    [[SUM:%.*]] = add i32 %x, %x
; CHECK-NEXT:    ret i32 [[SUM]]
define i32 @twice(i32 %x) {
  %sum = add i32 %x, %x
  ret i32 %sum
}
";

/// Runs the command.
pub fn main(folder: &Path) -> Result<u8> {
    let starters = [(folder.join(FILE_NAME), CONFIG), (folder.join("example.ll"), EXAMPLE)];
    for (path, _) in &starters {
        ensure!(path.symlink_metadata().is_err(), "{} exists already; nothing was written", path.display());
    }
    for (path, content) in &starters {
        files::write(path, content.as_bytes())?;
        print(&format!("Wrote {}\n", path.display()))?;
    }
    print(&format!("Run it with: lit {}\n", text::quote(folder.join(""))))?;
    Ok(0)
}
