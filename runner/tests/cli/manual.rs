//! Versions, completions and man pages.

use crate::project::Project;

#[test]
fn both_programs_describe_themselves() {
    let project = Project::bare(&[]);
    project.run("lit --version; FileCheck --version").expect(0, &[env!("CARGO_PKG_VERSION"); 2]);
    project.run("lit --man-page").expect(0, &["lit bisect", "filter", "LIT BISECT", "good"]).lacks("(1)");
    project.run("lit --man-page FileCheck").expect(0, &[".TH FileCheck 1", "implicit"]);
    for shell in ["bash", "zsh", "fish"] {
        project.run(&format!("lit --completions {shell}")).expect(0, &["filter-failed"]);
        project.run(&format!("lit --completions {shell} FileCheck")).expect(0, &["check-prefixes"]);
    }
    project.run("lit --man-page opt").expect(2, &["exist for 'lit' and for 'FileCheck'"]);
}
