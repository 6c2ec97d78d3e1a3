//! Suites that Python configures.
//!
//! Each test runs on the stand-in and on the `lit` package that `python3` imports. `FLINT_LIT_PACKAGES` may list more
//! packages, separated by `:`, such as those of `pip install --target DIR lit==18.1.8`.

use crate::project::Project;

const BASE: &str =
    "import os, lit.formats\nconfig.name = 's'\nconfig.suffixes = ['.t']\nconfig.test_format = lit.formats.ShTest()\n";

/// The flags that choose each real `lit` package.
fn real_packages(project: &Project) -> Vec<String> {
    let listed = std::env::var("FLINT_LIT_PACKAGES").unwrap_or_default();
    let installed = project.has("python3 -c 'import lit.main'").then(String::new);
    listed.split_terminator(':').map(|folder| format!("--lit-package {folder}")).chain(installed).collect()
}

/// The flags that choose the stand-in: a Python that sees no installed package.
fn stand_in(project: &Project) -> Option<String> {
    project.write("../bare-python", "#!/bin/sh\nexec python3 -E -S \"$@\"");
    project.has("python3 -c pass").then(|| "--python ../bare-python".into())
}

fn all_packages(project: &Project) -> Vec<String> {
    stand_in(project).into_iter().chain(real_packages(project)).collect()
}

#[test]
fn site_local_and_nested_configs_carry_over() {
    let site = "config.test_exec_root = os.path.dirname(__file__)\nconfig.colour = lit_config.params['colour']\n\
                lit_config.load_config(config, os.path.join(config.test_exec_root, '..', 'src', 'lit.cfg.py'))";
    let main = r#"
from lit.TestingConfig import SubstituteCaptures
print("configs talk")
config.test_source_root = os.path.dirname(os.path.abspath(__file__))
config.excludes = ["Inputs"]
config.available_features.add(config.colour)
config.environment["COLOUR"] = config.colour
config.recursiveExpansionLimit = 5
config.substitutions += [("%late", "%{dirsep}"), (r"(?<!(\.|\-|\^|/|\\|<))\bsay\b(?!(\-|\.))", "echo"), ("%{dirsep}", r"\1$0"),
    (r"%twice\((?P<x>\w+)\)", SubstituteCaptures(r"\1-\g<x>")), ("%early", "%late")]
config.test_format = lit.formats.ShTest(extra_substitutions=[("%extra", "more")], preamble_commands=["echo ready > %t.pre"])
"#;
    let project = Project::bare(&[
        ("build/lit.site.cfg.py", &format!("import os\n{site}")),
        ("src/lit.cfg.py", &format!("{BASE}{main}")),
        (
            "src/a.t",
            "REQUIRES: red\nRUN: say '%early' re-say %twice(x) %extra | FileCheck %s\nRUN: grep ready %t.pre\nRUN: env | grep COLOUR=red\nCHECK: \\1$0 re-{{s}}ay x-x more",
        ),
        ("src/Inputs/no.t", "RUN: false"),
        ("src/blue/lit.local.cfg", "config.unsupported = 'blue' not in config.available_features"),
        ("src/blue/b.t", "RUN: false"),
        ("src/lax/lit.local.cfg", "config.pipefail = False\nconfig.test_retry_attempts = 1\nconfig.suffixes = ['.u']"),
        ("src/lax/c.u", "RUN: false | true\nRUN: sh -c 'rm %t || { touch %t; false; }'"),
        ("src/nested/lit.cfg", &format!("{BASE}config.name = 'inner'\nconfig.test_format.execute_external = True")),
        ("src/nested/d.t", "RUN: x=$(echo 1)\nRUN: test $x = 1"),
    ]);
    for flags in all_packages(&project) {
        let ran = project.run(&format!("lit {flags} -Dcolour=red build")).expect(0, &["configs talk", "inner :: d.t"]);
        assert_eq!(
            ran.sorted_results(),
            ["PASS a.t", "UNSUPPORTED blue/b.t", "PASS d.t", "FLAKYPASS lax/c.u"],
            "{flags}"
        );
        assert!(project.path("build/Output/a.t.tmp.pre").exists());
        assert_eq!(project.run(&format!("lit {flags} -Dcolour=green build/a.t")).results(), ["UNSUPPORTED a.t"]);
    }
}

#[test]
fn timeouts_and_parallelism_groups_hold() {
    let alone = "RUN: sh -c 'mkdir %S/busy' && sleep 0.2 && rmdir %S/busy";
    let project = Project::bare(&[
        (
            "lit.cfg.py",
            &format!("{BASE}lit_config.parallelism_groups['one'] = 1\nconfig.parallelism_group = lambda test: 'one'"),
        ),
        ("a.t", alone),
        ("b.t", alone),
        ("slow/lit.cfg.py", &format!("{BASE}config.maxIndividualTestTime = 1")),
        ("slow/c.t", "RUN: sleep 600"),
    ]);
    for flags in all_packages(&project) {
        assert_eq!(
            project.run(&format!("lit {flags} -j3 .")).sorted_results(),
            ["PASS a.t", "PASS b.t", "TIMEOUT c.t"]
        );
    }
}

#[test]
fn an_error_shows_the_configs_file_and_line() {
    let project = Project::bare(&[("a.t", "RUN: true")]);
    for flags in all_packages(&project) {
        for (line, message) in
            [("1 / 0", "ZeroDivisionError"), ("if", "SyntaxError"), ("lit_config.fatal('no')", "the config stopped")]
        {
            project.write("lit.cfg.py", format!("{BASE}{line}\n"));
            project.run(&format!("lit {flags} .")).expect(2, &[&format!("lit.cfg.py:5: {message}")]).lacks("Traceback");
        }
    }
}

#[test]
fn the_stand_in_says_what_to_install() {
    let project = Project::bare(&[("a.t", "RUN: true")]);
    let Some(flags) = stand_in(&project) else { return };
    for line in [
        "from lit.llvm import llvm_config",
        "lit.formats.GoogleTest",
        "config.test_format = type('Mine', (lit.formats.ShTest,), {})()",
    ] {
        project.write("lit.cfg.py", format!("{BASE}{line}"));
        project.run(&format!("lit {flags} .")).expect(2, &["pip install lit"]);
    }
    project.run("lit --python no-such-python .").expect(2, &["cannot start no-such-python"]);
}

#[test]
fn the_tools_that_the_config_names_run_unless_ours_are_asked_for() {
    let llvm = "import lit.llvm\nfrom lit.llvm.subst import ToolSubst, FindTool\n\
                config.llvm_tools_dir = os.path.join(os.path.dirname(__file__), 'bin')\n\
                config.host_triple = config.target_triple = 'x86_64-unknown-linux-gnu'\n\
                lit.llvm.initialize(lit_config, config)\n\
                lit.llvm.llvm_config.add_tool_substitutions(['FileCheck', ToolSubst('%cc', FindTool('cc2'), extra_args=['-x'])], [config.llvm_tools_dir])";
    let project = Project::bare(&[
        ("lit.cfg.py", &format!("{BASE}{llvm}")),
        ("bin/FileCheck", "#!/bin/sh\necho theirs; exit 1"),
        ("bin/filecheck", "#!/bin/sh\necho dialect"),
        ("bin/cc2", "#!/bin/sh\necho \"cc $*\""),
        (
            "a.t",
            "REQUIRES: target={{x86.*}}\nRUN: %cc a-FileCheck | FileCheck %s\nRUN: filecheck | grep dialect\nCHECK: cc -x a-FileCheck",
        ),
    ]);
    for flags in real_packages(&project) {
        project.run(&format!("lit {flags} --path bin .")).expect(1, &["| theirs"]);
        project.run(&format!("lit {flags} --path bin --builtin FileCheck,not .")).expect(0, &["PASS"]);
    }
}

#[test]
fn other_formats_are_run_by_python_lit_and_merged() {
    let format = "import lit.formats, lit.Test\nclass Harsh(lit.formats.ShTest):\n    def execute(self, test, lit_config):\n        return lit.Test.Result(lit.Test.FAIL, 'too harsh')\n";
    let project = Project::bare(&[
        ("lit.cfg.py", BASE),
        ("a.t", "RUN: true"),
        ("own/harsh.py", format),
        (
            "own/lit.local.cfg",
            "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nimport harsh\nconfig.test_format = harsh.Harsh()",
        ),
        ("own/b.t", "RUN: true"),
        ("own/c.t", "RUN: true"),
    ]);
    for flags in real_packages(&project) {
        let ran = project
            .run(&format!("lit {flags} --filter-out c.t ."))
            .expect(1, &["| too harsh", "Total Discovered Tests: 3"]);
        assert_eq!(ran.sorted_results(), ["PASS a.t", "FAIL own/b.t"]);
        assert_eq!(project.run(&format!("lit {flags} --xfail own/b.t own/b.t")).results(), ["XFAIL own/b.t"]);
    }
}

#[test]
fn a_python_format_has_timeouts_crashes_and_micro_results() {
    let format = "import os, time, lit.formats, lit.Test
class Own(lit.formats.FileBasedTest):
    def execute(self, test, lit_config):
        exec(open(test.getSourcePath()).read())
        result = lit.Test.Result(lit.Test.PASS, '')
        result.addMicroResult('part', lit.Test.Result(lit.Test.FAIL, 'slow'))
        return result
";
    let config =
        "import sys\nsys.path.insert(0, os.path.dirname(__file__))\nimport own\nconfig.test_format = own.Own()";
    let project = Project::bare(&[
        ("lit.cfg.py", &format!("{BASE}{config}")),
        ("own.py", format),
        ("a.t", "time.sleep(600)"),
        ("b.t", "os._exit(3)"),
        ("c.t", "1 / 0"),
        ("d.t", "pass"),
    ]);
    for flags in real_packages(&project) {
        let ran = project.run(&format!("lit {flags} -j1 --timeout 2 -o r.json .")).expect(1, &["ZeroDivisionError"]);
        assert_eq!(ran.sorted_results(), ["TIMEOUT a.t", "FAIL b.t", "UNRESOLVED c.t", "PASS d.t"]);
        project.run("lit merge -o merged.json r.json").expect(1, &["Total Discovered Tests: 4"]);
        let part = &project.json("merged.json")["tests"][3];
        assert_eq!((part["name"].as_str(), part["code"].as_str()), (Some("s :: d.t:part"), Some("FAIL")));
    }
}

#[test]
fn compare_with_lists_the_verdicts_that_differ() {
    let project = Project::bare(&[
        ("lit.cfg.py", BASE),
        ("python-lit", "#!/bin/sh\nexec python3 -c 'import lit.main; lit.main.main()' \"$@\""),
        ("a.t", "RUN: true"),
        ("b.t", "RUN: false"),
    ]);
    if project.has("python3 -c 'import lit.main'") {
        project.run("lit --compare-with ./python-lit .").expect(0, &["0 of 2 verdicts differ"]);
        project.write("c.t", "RUN: cat <<< 'Python lit has no here-strings'");
        project
            .run("lit --compare-with ./python-lit .")
            .expect(1, &["s :: c.t: PASS here, ", "1 of 3 verdicts differ"]);
    }
}
