//! Compares all that a user sees with what a test expects.

use std::sync::LazyLock;

use regex::Regex;

use crate::project::Project;

impl Project {
    /// Asserts the exit code and the whole output of a command.
    ///
    /// What differs from run to run is masked: the project's folder, the built `lit`, times, and the number of trials.
    #[track_caller]
    pub fn shows(&self, line: &str, code: i32, expected: &str) {
        static VARYING: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(Testing Time: |"(?:elapsed|start)":)[0-9.e-]+|(in )\d+( trials)"#).unwrap()
        });
        let ran = self.run(line);
        let text =
            ran.text.replace(self.path("").to_str().unwrap(), "/project/").replace(crate::project::LIT, "/bin/lit");
        let text = VARYING.replace_all(&text, "$1$2#$3");
        let text = String::from_iter(text.lines().flat_map(|line| [line.trim_end(), "\n"]));
        assert!(text == expected, "`{line}` printed:\n{text}\nand not:\n{expected}");
        assert_eq!(ran.code, Some(code), "{text}");
    }
}
