//! `--cache`.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use fastrand::Rng;

use crate::project::{CONFIG, Project, Ran, rounds};

/// A project in which programs can be observed.
fn project(files: &[(&str, &str)]) -> Option<Project> {
    let project = Project::new(files);
    project.write("../probe/a.test", "RUN: /bin/true");
    project.has("! lit --cache ../probe 2>&1 | grep 'cannot be observed'").then_some(project)
}

fn run(project: &Project, flags: &str) -> Ran {
    project.settle();
    project.run(&format!("lit --cache --explain-cache {flags}"))
}

/// What makes the inputs, a line that passes, what makes it fail, and what is then said to have changed.
const CHANGES: [[&str; 4]; 16] = [
    ["echo old > a", "grep old %S/a", "echo new > a", "a has changed"],
    ["echo old > a; touch -t 202001010000 a", "sort %S/a | grep old", "echo new > a; touch -t 202001010000 a", "a has"],
    ["mkdir d; echo 1 > d/a", "cat %S/d/* | count 1", "echo 2 > d/b", "d has other entries"],
    [":", "sh -c '! test -e %S/a'", "touch a", "a has changed"],
    ["echo old > a", "sh -c 'cd %S && cat a' | grep old", "rm a", "a is gone"],
    ["echo old > a; echo new > b; ln -s a l", "sort %S/l | grep old", "ln -sfn b l", "l has changed"],
    ["mkdir x y; touch x/a; ln -s x l", "cat %S/l/a", "ln -sfn y l", "a is gone"],
    ["echo old > a", "rm -f %t && ln -s %S/a %t && sort %t | grep old", "echo new > a", "a has changed"],
    [":", "rm -f %t && ln -s %S/a %t && not cat %t", "touch a", "a has changed"],
    ["echo old > a", "cp %S/a %t; grep old %t", "echo new > a", "a has changed"],
    ["echo old > a", "sh -c 'exec 3< %S; cat /proc/self/fd/3/a' | grep old", "echo new > a", "a has changed"],
    ["echo '#!/bin/sh' > a; chmod +x a", "sh -c %S/a", "chmod -x a", "a has changed"],
    ["cp /bin/true i; echo \"#!$PWD/i\" > a; chmod +x a", "%S/a", "cp /bin/false i", "i has changed"],
    ["mkdir bin", "sort %s", "cp /bin/false bin/sort", "bin/sort has changed"],
    [
        "echo 'int main() { return open(A, 0) < 0; }' | cc -w -std=c89 -xc -static -DA=\"\\\"$PWD/a\\\"\" - -o tool; touch a",
        "%S/tool",
        "rm a",
        "a is gone",
    ],
    [
        "echo 'int f() { return 0; }' | cc -xc -shared - -o libf.so
         echo 'int f(); int main() { return f(); }' | cc -xc - -L. -lf -Wl,-rpath,$PWD -o warm",
        "%S/warm",
        "echo 'int f() { return 1; }' | cc -xc -shared - -o libf.so",
        "libf.so has changed",
    ],
];

#[test]
fn a_pass_is_reused_until_anything_that_it_looked_at_changes() {
    for [make, line, change, said] in CHANGES {
        // The second test finds the tool warm, and still depends on what it loaded.
        let test = format!("RUN: {line}");
        let Some(project) = project(&[("t/1.t", &test), ("t/2.t", &test)]) else { return };
        project.write("lit.toml", format!("{CONFIG}path = ['t/bin']\nwarm-start = ['warm']"));
        if !project.has(&format!("cd t; {make}")) {
            return;
        }
        run(&project, "-j1 t").expect(0, &["1.t: it is new"]).lacks("not kept");
        assert_eq!(run(&project, "t").expect(0, &["Reused from the cache: 2"]).reused(), ["t/1.t", "t/2.t"], "{line}");
        project.run(&format!("cd t; {change}")).expect(0, &[]);
        run(&project, "t").expect(1, &["Tests That Ran", said, said, "Failed: 2"]);
    }
}

#[test]
fn a_file_that_is_read_through_a_hard_link_is_an_input() {
    let Some(project) = project(&[("a", "old"), ("a.t", "RUN: rm -f %t && ln %S/a %t && grep old %t")]) else { return };
    run(&project, ".").expect(0, &[]);
    project.write("a", "new");
    run(&project, ".").expect(1, &[]);
}

#[test]
fn what_inputs_do_not_account_for_always_runs() {
    let Some(project) = project(&[
        ("fails.t", "RUN: false"),
        ("flaky.t", "ALLOW_RETRIES: 1\nRUN: sh -c 'rm %t || { touch %t; false; }'"),
        ("left.t", "RUN: echo more >> %t"),
        ("never.t", "NEVER_CACHE: it reads the clock\nRUN: true"),
        ("off/a.t", "RUN: true"),
        ("off/lit.local.toml", "cache = false"),
        ("socket.t", "RUN: bash -c '! (: < /dev/tcp/127.0.0.1/0)'"),
        ("tidy.t", "RUN: touch %S/draft && rm %S/draft && mktemp"),
        ("writes.t", "RUN: touch %S/litter"),
        ("xfail.t", "XFAIL: *\nRUN: false"),
    ]) else {
        return;
    };
    project.run("lit .");
    run(&project, ".");
    let reasons = [
        "which an earlier run left",
        "NEVER_CACHE",
        "turns the cache off",
        "uses a socket",
        "litter, which is not its own",
    ];
    assert_eq!(run(&project, ".").expect(1, &reasons).reused(), ["tidy.t"]);
    assert!(run(&project, "--repeat 1 tidy.t").reused().is_empty());
    assert!(run(&project, "--no-cache tidy.t").reused().is_empty());
}

#[test]
fn an_input_that_changes_while_its_test_runs_is_not_trusted() {
    let hold = "RUN: grep old %S/a\nRUN: echo started > %t\nRUN: sh -c 'while test -e %t.hold; do sleep 0.05; done'";
    let Some(project) = project(&[("a", "old"), ("a.t", hold), ("out/Output/a.t.tmp.hold", "")]) else { return };
    project.write("lit.toml", format!("{CONFIG}exec-root = 'out'"));
    project.settle();
    let _running = project.start("lit --cache --explain-cache a.t");
    project.wait_for("out/Output/a.t.tmp", "started", 1);
    project.run("echo new > a; rm out/Output/a.t.tmp.hold");
    project.wait_for(".log", "a changed while it ran", 1);
    run(&project, "a.t").expect(1, &[]);
}

#[test]
fn a_branch_and_another_checkout_hit_unless_a_file_names_the_first() {
    let Some(project) = project(&[]) else { return };
    project.write("one/test/lit.toml", format!("{CONFIG}path = ['../bin']"));
    project.write("one/bin/tool", "#!/bin/sh\ncat \"$1\"");
    project.write("one/test/a.t", "RUN: tool %S/data > %t && grep ok %t");
    project.write("one/test/pinned.t", format!("RUN: grep ok {}", project.path("one/test/data").display()));
    for (content, reused) in [("ok 1", 0), ("ok 2", 0), ("ok 1", 2)] {
        project.write("one/test/data", content);
        assert_eq!(run(&project, "--cache-dir saved one/test").reused().len(), reused);
    }
    project.run("mkdir far && mv one far/two && mv saved restored").expect(0, &[]);
    let moved = run(&project, "--cache-dir restored far/two/test").expect(1, &["pinned.t names the checkout"]);
    assert_eq!(moved.reused(), ["a.t"]);
}

#[test]
fn damage_a_full_disk_and_a_small_size_cost_only_misses() {
    let Some(project) = project(&[]) else { return };
    for number in 0..400 {
        project.write(&format!("{number}.t"), "RUN: grep RUN %s");
    }
    let reused =
        |flags: &str| run(&project, &format!("--cache-dir c {flags} .")).expect(0, &["Passed: 400"]).reused().len();
    project.settle();
    project.run("lit -q --cache-dir c . & lit -q --cache-dir c . && wait $!").expect(0, &[]);
    assert_eq!(reused(""), 400);
    for damage in ["truncate -s 40", "truncate -s +1", "shred -xn1"] {
        project.run(&format!("find c -type f | xargs {damage}")).expect(0, &[]);
        assert_eq!([reused(""), reused("")], [0, 400]);
    }
    assert_eq!(reused("--cache-size 1"), 400);
    assert!((150..=205).contains(&reused("")));
    project
        .run("ulimit -f 0; lit -q --skip-test-time-recording --cache-dir full . 2>&1 | cat")
        .expect(0, &["cannot write to the cache"]);
}

#[test]
fn where_programs_cannot_be_observed_only_built_ins_are_cached() {
    // A run inside an observed test cannot have a filter of its own.
    let Some(project) = project(&[
        ("outer.t", "RUN: env PATH=/usr/bin:/bin %{lit} --cache-dir %S/c %S/inner > %S/log 2>&1"),
        ("inner/lit.toml", CONFIG),
        ("inner/data", "old"),
        (
            "inner/built-in.t",
            "RUN: cat %S/dat* > %t && FileCheck --input-file=%S/data %s\nRUN: grep old < %t\nCHECK: old",
        ),
        ("inner/program.t", "RUN: sort %S/data | grep old"),
    ]) else {
        return;
    };
    let inner = || {
        run(&project, "outer.t");
        Ran { code: None, text: project.read("log") }
    };
    inner();
    let second = inner();
    assert_eq!(second.reused(), ["built-in.t"]);
    assert_eq!(second.text.matches("only tests of built-in tools are cached").count(), 1);
    project.write("inner/data", "new");
    assert_eq!(inner().sorted_results(), ["FAIL built-in.t", "FAIL program.t"]);
}

#[test]
fn a_daemon_that_a_test_starts_goes_on_working_after_the_run() {
    // It never rests, so it is likely to be in the middle of a call when the run ends. It gives up with its folder.
    let daemon = "#!/bin/sh\nwhile ! test -e \"$1/go\"; do test -d \"$1\" || exit; done; cat \"$1/go\" > \"$1/answer\"";
    let Some(project) =
        project(&[("daemon", daemon), ("a.t", "RUN: setsid -f %S/daemon %S > /dev/null 2>&1\nRUN: sleep 0.2")])
    else {
        return;
    };
    run(&project, "a.t").expect(0, &[]);
    project.run("echo alive > draft; mv draft go");
    project.wait_for("answer", "alive", 1);
}

#[test]
fn a_python_config_is_evaluated_again_only_when_it_must_be() {
    let config = "import os, lit.formats\nconfig.name = 'p'\nconfig.suffixes = ['.t']\nconfig.test_format = lit.formats.ShTest()\n\
                  config.substitutions.append(('@word', open(os.path.dirname(__file__) + '/word').read()))\nprint('evaluating')\n";
    let Some(project) = project(&[("p/lit.cfg.py", config), ("p/word", "true"), ("p/a.t", "RUN: @word")]) else {
        return;
    };
    if !project.has("python3 -c pass") {
        return;
    }
    project.write("../python", "#!/bin/sh\nexec /usr/bin/env python3 -B -S \"$@\"");
    let run = || run(&project, "--python ../python p/a.t");
    run().expect(0, &["evaluating"]);
    run();
    project.write("p/a.t", "RUN: @word && mktemp");
    run().expect(0, &[]).lacks("evaluating");
    project.write("p/word", "false");
    run().expect(1, &["evaluating"]);
    project.write("p/sub/lit.local.cfg", "");
    run().lacks("evaluating");
    project.write("p/lit.cfg.py", format!("{config}import atexit\natexit.register(print, 'done')"));
    run();
    run().expect(1, &["evaluating", "done"]);
}

const NAMES: [&str; 5] = ["in/a", "in/b", "in/d/a", "in/d", "bin/tool"];
const READS: [&str; 12] = [
    "grep 1 @",
    "sort @ | grep 1",
    "cat < @",
    "not cat @",
    "sh -c 'test -e @'",
    "sh -c 'test -x @'",
    "sh -c 'test -L @'",
    "ls @ | count 1",
    "cat @* | count 2",
    "tool",
    "rm -rf %t && cp -r @ %t && grep -r 1 %t",
    "rm -f %t.l && ln -s @ %t.l && grep 1 %t.l",
];
const EDITS: [&str; 9] = [
    "echo 1 > @",
    "echo 2 > @",
    "rm -rf @",
    "rm -rf @; mkdir @",
    "chmod +x @",
    "rm -rf @; ln -s b @",
    "rm -rf @; cp /bin/true @",
    "rm -rf @; cp /bin/false @",
    "mv @ in/b",
];

#[test]
fn after_random_edits_cached_verdicts_are_the_uncached_ones() {
    let Some(project) = project(&[("in/a", "1\n"), ("in/b", "1\n"), ("in/d/a", "1\n"), ("bin/tool", "#!/bin/sh")])
    else {
        return;
    };
    project.write("lit.toml", format!("{CONFIG}path = ['bin']"));
    let (mut random, mut reused) = (Rng::with_seed(1), 0);
    let test = |random: &mut Rng| {
        format!("RUN: {}", random.choice(READS).unwrap().replace('@', &format!("%S/{}", random.choice(NAMES).unwrap())))
    };
    for number in 0..40 {
        project.write(&format!("{number}.t"), test(&mut random));
    }
    let mut edits = Vec::new();
    for _ in 0..rounds(25) {
        edits.push(random.choice(EDITS).unwrap().replace('@', random.choice(NAMES).unwrap()));
        project.run(edits.last().unwrap());
        project.write(&format!("{}.t", random.u8(..40)), test(&mut random));
        let cached = run(&project, ".");
        assert_eq!(cached.sorted_results(), project.run("lit .").sorted_results(), "{edits:?}");
        reused += cached.reused().len();
    }
    assert!(reused > 3 * edits.len(), "only {reused} passes were reused");
}
