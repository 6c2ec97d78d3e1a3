//! `--watch` with `--build`.

use crate::project::Project;

#[test]
fn an_edit_to_what_the_build_reads_rebuilds_and_reruns() {
    let project = Project::bare(&[
        ("test/lit.toml", "name = 's'\nsuffixes = ['.t']\npath = ['../bin']"),
        ("test/a.t", "RUN: tool"),
        ("test/b.t", "RUN: true"),
        ("src/tool.sh", "#!/bin/sh\nexit 1"),
    ]);
    let watch =
        project.start("lit --watch --build 'sh -n src/tool.sh && mkdir -p bin && cp src/tool.sh bin/tool' test");
    project.wait_for(".log", "Watching", 1);
    project.write("src/tool.sh", "#!/bin/sh\nif");
    project.wait_for(".log", "the build failed", 1);
    project.write("src/tool.sh", "#!/bin/sh\nexit 0");
    project.wait_for(".log", "PASS: s :: a.t", 1);
    project.write("test/c.t", "RUN: true");
    project.wait_for(".log", "PASS: s :: c.t", 1);
    assert_eq!(watch.stop("INT"), Some(130));
    let log = project.read(".log");
    assert_eq!([log.matches("FAIL: ").count(), log.matches("PASS: s :: b.t").count()], [1, 1], "{log}");
}
