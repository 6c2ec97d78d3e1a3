//! `lit init --launcher`, in build trees.

use crate::project::{Project, llvm_bin};

const MAIN_CONFIG: &str = "import os, lit.formats
config.name = 's'
config.suffixes = ['.t']
config.test_format = lit.formats.ShTest(True)
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = config.build_folder
config.substitutions.append(('%mode', lit_config.params['mode']))
";

/// What LLVM's CMake writes, in short. `@NAME@` is filled in by CMake or by the test.
const LLVM_LIT: &str = "#!/usr/bin/env python3
import os, sys
builtin_parameters = {'mode': '@MODE@', 'config_map': {os.path.realpath('@SOURCE@/test/lit.cfg.py'): '@BUILD@/test/lit.site.cfg.py'}}
if __name__ == '__main__':
    sys.path.insert(0, '@PACKAGE@')
    from lit.main import main
    main(builtin_parameters)
";

const SITE_CONFIG: &str = "import os
config.build_folder = os.path.dirname(__file__)
lit_config.load_config(config, '@SOURCE@/test/lit.cfg.py')
";

const CMAKE_LISTS: &str = r#"cmake_minimum_required(VERSION 3.20)
project(toy C)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
list(APPEND CMAKE_MODULE_PATH "${LLVM_MODULES}")
include(AddLLVM)
set(SOURCE ${CMAKE_SOURCE_DIR})
set(BUILD ${CMAKE_BINARY_DIR})
configure_file(llvm-lit.in bin/llvm-lit @ONLY)
configure_file(test/lit.site.cfg.py.in test/lit.site.cfg.py @ONLY)
add_executable(toy toy.c)
add_lit_testsuite(check-toy "Running the tests" ${CMAKE_BINARY_DIR}/test DEPENDS toy)
"#;

/// The folder that holds LLVM's own copy of the package `lit`.
fn package() -> String {
    format!("{}/../utils/lit", llvm_bin())
}

fn has_package(project: &Project) -> bool {
    project.has(&format!("python3 -c pass && test -d {}/lit", package()))
}

#[test]
fn a_launcher_takes_any_name_of_a_test_and_follows_its_original() {
    let project =
        Project::bare(&[("src/test/lit.cfg.py", MAIN_CONFIG), ("src/test/sub/a.t", "RUN: echo %mode | grep debug")]);
    if !has_package(&project) {
        return;
    }
    let configure = |mode: &str| {
        for (name, template) in [("build/bin/llvm-lit", LLVM_LIT), ("build/test/lit.site.cfg.py", SITE_CONFIG)] {
            let [source, build] = ["src", "build"].map(|folder| project.path(folder).display().to_string());
            let text = template.replace("@SOURCE@", &source).replace("@BUILD@", &build);
            project.write(name, text.replace("@MODE@", mode).replace("@PACKAGE@", &package()));
        }
    };
    configure("debug");
    project.run("lit init --launcher build/bin/flint-lit --from build/bin/llvm-lit").expect(0, &["LLVM_EXTERNAL_LIT"]);
    for name in ["src/test/sub/a.t", "build/test/sub/a.t", "src/test", "'s :: sub/a.t'"] {
        assert_eq!(project.run(&format!("build/bin/flint-lit {name}")).results(), ["PASS sub/a.t"], "{name}");
    }
    project.run("build/bin/flint-lit lint src/test").expect(0, &[]);
    project.run("build/bin/flint-lit -Dmode=other src/test").expect(1, &["rerun: build/bin/flint-lit -Dmode=other "]);
    configure("release");
    project.run("python3 build/bin/flint-lit src/test").expect(1, &["FAIL"]);
    project.run("rm build/bin/llvm-lit; build/bin/flint-lit src/test").expect(2, &["llvm-lit: No such file"]);
}

#[test]
fn a_launcher_replaces_only_a_launcher() {
    let project = Project::bare(&[("llvm-lit", LLVM_LIT), ("notes", "mine")]);
    project.run("lit init --launcher llvm-lit --from llvm-lit").expect(2, &["exists already"]);
    project.run("lit init --launcher new --from notes").expect(2, &["notes is not a script that starts"]);
    project.run("lit init --launcher new --from llvm-lit && lit init --launcher new --from llvm-lit").expect(0, &[]);
    project.run("lit init --launcher newer --from new").expect(2, &["is a launcher itself"]);
    assert_eq!(project.read("llvm-lit"), LLVM_LIT);
}

#[test]
fn ninja_runs_a_check_target_through_the_launcher() {
    let project = Project::bare(&[
        ("src/CMakeLists.txt", CMAKE_LISTS),
        ("src/llvm-lit.in", LLVM_LIT),
        ("src/toy.c", "#include <stdio.h>\nint main(void) { puts(\"one\"); }"),
        ("src/test/lit.cfg.py", MAIN_CONFIG),
        ("src/test/lit.site.cfg.py.in", SITE_CONFIG),
        ("src/test/a.t", "RUN: ../toy | grep one\nRUN: echo %mode | grep debug"),
    ]);
    let modules = format!("{}/../lib/cmake/llvm", llvm_bin());
    if !has_package(&project)
        || !project.has(&format!("cmake --version && ninja --version && test -f {modules}/AddLLVM.cmake"))
    {
        return;
    }
    let configure =
        format!("cmake -GNinja -S src -B build -DLLVM_MODULES={modules} -DMODE=debug -DPACKAGE={}", package());
    project.run(&configure).expect(0, &[]);
    project.run("lit init --launcher build/bin/flint-lit --from build/bin/llvm-lit").expect(0, &[]);
    project.run("cmake -DLLVM_EXTERNAL_LIT=$PWD/build/bin/flint-lit build").expect(0, &[]);
    project.run("ninja -C build check-toy").expect(0, &["Passed: 1"]);
    assert!(project.path("build/test/.lit_history").exists(), "Python's lit ran");
    // CMake writes the original anew.
    project
        .run("cmake -DMODE=release build && ninja -C build check-toy")
        .expect(1, &["FAIL: s :: a.t", "rerun: ", "flint-lit"]);
}
