//! Sh syntax, against the internal shell of Python's lit 23.
//!
//! The grammar leaves out what `docs/writing-tests.md` lists as different.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::project::{Project, rounds};

const PYTHON_CONFIG: &str = "import os, lit.formats\nconfig.name = 's'\nconfig.suffixes = ['.t']\n\
    config.test_format = lit.formats.ShTest()\nconfig.test_source_root = os.path.dirname(__file__)\n\
    config.test_exec_root = os.path.join(config.test_source_root, 'out')\nconfig.available_features.add('yes')\n\
    config.environment['PATH'] = config.test_source_root + '/bin:/usr/bin:/bin'\n";
const SHOW: &str = "#!/bin/sh\nprintf '<%s>' \"$A\" \"${PWD##*/}\" \"$@\"; echo\n";
const BOTH: &str = "#!/bin/sh\necho out; echo errors >&2; echo more\n";
const LIMITS: &str = "#!/bin/sh\nfor f in n s v f; do ulimit -S -$f; ulimit -H -$f; done\n";
const SET_UP: &str = "RUN: rm -rf %t && mkdir -p %t/d/e && cd %t && echo one > a.x && echo two > 'b c.x' && ln -s d/e l\n\
                      DEFINE: %{word} = a 'b c'\n";
/// Files for `diff`, `cat` and `%{readfile:...}`.
const TEXTS: &[&[u8]] = &[
    b"a b\nc\n",
    b"  a  b\nc \n",
    b"ab\nc\n",
    b"a b\r\nc\r\n",
    b"a b\nc",
    b"# 1\na b\nc\n",
    b"a b\nc # 22\n",
    b"a\tb\n\nc\n",
    "a\u{A0}b\nc\n".as_bytes(),
    b"",
    b"a b\rc\n",
];

// In a template, `@` and a letter stand for a choice from one of the lists below.
/// Programs to lit, and so fit for any place, wrapper and redirection.
const PROGRAMS: &[&str] = &[
    "show @W @W",
    "show @W @G",
    "show @W",
    "both",
    "limits",
    "true",
    "false",
    "sh -c 'exit 3'",
    "sh -c 'kill -KILL $$'",
    "cat @T",
    "cat -v @T @T",
    "ls -d @G",
    "touch @F",
    "printf '%%s.' @W @G",
    "grep -c one %t/a.x",
    "printenv A",
    "test -e @F",
];
/// Their messages are their own, so only their status counts.
const QUIET: &[&str] = &[
    "diff @D @D @T @T",
    "diff @D @T @T",
    "diff -b @T @T",
    "cat @T | diff @D - @T",
    "diff -b @T /dev/stdin < @T",
    "diff @D @T %S/binary",
    "diff -r @D %t/d %t/d",
    "diff @T missing",
    "mkdir @M",
    "mkdir -p m/a/b",
    "mkdir @M @M",
    "rm @F",
    "rm -f @F @F",
    "rm -rf m new",
    "rm -f %t/*.o",
    "cat @T missing > part",
];
const OF_THE_SHELL: &[&str] = &[
    "cd %t/d",
    "cd %t/l",
    "cd %t/l/..",
    "export A=@W",
    "export A=",
    "ulimit -n 50",
    "ulimit -n 70",
    "ulimit -s 4000",
    "ulimit -v 4000000",
    "ulimit -f 51200",
    ":",
    "missing",
    "%t/a.x",
];
/// Their last part is right only after their first.
const WHOLE_LINES: &[&str] = &["cd %t && cd l", "cd %t && cd l/../e/..", "pushd %t/l && show >> %t/log && popd"];
const ECHOES: &[&str] = &["echo @W @W", "echo @O @W", "echo @O @O @E @E", "echo -e @E", "echo"];
/// Each reads all its input, so that no verdict hangs on a race with SIGPIPE.
const READERS: &[&str] = &["cat", "sort", "grep -ac o", "wc -c", "sh -c 'cat; exit 2'"];
const WRAPPERS: &[&str] =
    &["!", "not", "!", "not", "env A=@W", "env -i", "env -u PATH", "env -u A", "env PATH=", "env -i A=2"];
const WORDS: &[&str] = &[
    "a.x",
    "'*'",
    "\"*.x\"",
    "''",
    "'a b'",
    r"a\ b",
    r#""a\"b""#,
    r#""a\b""#,
    r"'a\nb'",
    r"a\\tb",
    "-n",
    "a=b",
    "{a}",
    "a#b",
    "#",
    "(a)",
    "!",
    "$A",
    "'$A'",
    r#""\$A""#,
    r"\$A",
    r"a\$",
    r"\\a",
    r#""\`""#,
    "\"$(a)\"",
    "%%",
    "%%s",
    "[ab].x",
    "~",
    "é",
    "a'b'\"c\"",
    "%s",
    "%S",
    "%p",
    "%t",
    "%/t",
    "%:t",
    "%/et",
    "%basename_t",
    "%{s:stem}",
    "%{t:stem}",
    "%{s:basename}",
    "%{t:real}",
    "%{/s:regex_replacement}",
    "%{pathsep}",
    "%{fs-sep}",
    "%{fs-src-root}",
    "%(line)",
    "%(line+2)",
    "%{word}",
    "%{readfile:@T}",
    "'<%{readfile:@T}>'",
    "%if yes %{a%} %else %{b%}",
    "%if no %{a%} %else %{b%}",
];
const GLOBS: &[&str] =
    &["*.x", "?.x", "%t/*.x", "%t/d/*", "no*", "./*.x", "%t/[ab]*", "%t/*/", "%t/l/../*", "'b '*", "../e*"];
const FILES: &[&str] = &["new", "new/a", "x.o", "%t/y.o", "'p q'", "%t/a.x/b", "%t/d/e/f"];
const FOLDERS: &[&str] = &["m", "m/a", "'m n'", "%t/a.x/b", "%t/d/e", "%t/a.x"];
const DIFF_FLAGS: &[&str] =
    &["-b", "-w", "-u", "-U1", "--strip-trailing-cr", "-I '#'", r"-I '.*\d+$'", "-I a", "-bI '$'", r"'-I\s'"];
const ECHO_FLAGS: &[&str] = &["-n", "-e", "-e", "-ne", "-E", "-", "--"];
const ESCAPES: &[&str] = &[
    r"'a\nb'",
    r"'\0101'",
    r"'\101'",
    r"'\x41\t'",
    r"'\xe9'",
    r"'\e\q'",
    r#"'\"'"#,
    r"'\\n'",
    r"'\u00e9'",
    r"'a\cb'",
    r"'\0'",
    "é",
    r"'\18'",
];
const REDIRECTIONS: &[&str] = &[
    "> o",
    ">> o",
    "2> o",
    "2>> o",
    "&> o",
    ">& o",
    "> o 2>&1",
    "2>&1 > o",
    "> o 2> p",
    "2> /dev/null",
    "< %t/a.x",
    ">o",
    "< missing",
    "> no/o",
    "> %t/a.?",
];

struct Writer(Rng);

impl Writer {
    fn pick(&mut self, templates: &[&str]) -> String {
        let mut pieces = self.0.choice(templates).unwrap().split('@');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            text += &match &piece[..1] {
                "W" => self.pick(WORDS),
                "G" => self.pick(GLOBS),
                "F" => self.pick(FILES),
                "M" => self.pick(FOLDERS),
                "D" => self.pick(DIFF_FLAGS),
                "O" => self.pick(ECHO_FLAGS),
                "E" => self.pick(ESCAPES),
                "T" => format!("%S/texts/{}", self.0.usize(..TEXTS.len())),
                letter => panic!("no list for @{letter}"),
            };
            text += &piece[1..];
        }
        text
    }

    fn wrapped(&mut self, templates: &[&str]) -> String {
        let mut command = self.pick(templates);
        while self.0.u8(..5) < 2 {
            command = format!("{} {command}", self.pick(WRAPPERS));
        }
        command
    }

    fn pipeline(&mut self) -> String {
        match self.0.u8(..10) {
            0 => self.pick(OF_THE_SHELL),
            1 | 2 => self.pick(&["", "", "not ", "! ", "not not "]) + &self.pick(QUIET),
            3 => format!("{} >> %t/log", self.pick(ECHOES)),
            4 => format!("{} | {} >> %t/log", self.pick(ECHOES), self.wrapped(READERS)),
            5 | 6 => {
                format!("{} {}| {} >> %t/log", self.wrapped(PROGRAMS), self.pick(&["", "2>&1 "]), self.wrapped(READERS))
            }
            7 => format!("{} >> %t/log", self.wrapped(PROGRAMS)),
            _ => format!("{} {}", self.wrapped(PROGRAMS), self.pick(REDIRECTIONS)),
        }
    }

    fn line(&mut self) -> String {
        if self.0.u8(..50) == 0 {
            return self.pick(WHOLE_LINES);
        }
        let mut line = self.pipeline();
        if self.0.u8(..3) == 0 {
            line = format!("{line} {} {}", self.pick(&["&&", "||", ";"]), self.pipeline());
        }
        line
    }
}

fn script(seed: u64) -> String {
    let mut writer = Writer(Rng::with_seed(seed));
    loop {
        let mut script = SET_UP.to_owned();
        for line in 0..4 {
            script += &format!("RUN: {} || echo failed {line} >> %t/log\n", writer.line());
        }
        script += &format!("RUN: {}\n", writer.line());
        // Under a limit, lit takes a crash or a failure to start for an ordinary error, and `env -i` lifts the limit.
        let evades_limit = ["kill", "%t/a.x ", "env -i"].iter().any(|part| script.contains(part));
        let is_listed = (script.contains("ulimit") && evades_limit) || script.contains("export A=%{word}");
        if !is_listed {
            return script;
        }
    }
}

/// By test: its verdict, and the files that it left.
fn run(project: &Project, lit: &str) -> BTreeMap<String, String> {
    let ran = project.run(&format!("rm -rf out; {lit} -o results.json ."));
    assert!(matches!(ran.code, Some(0 | 1)), "{}", ran.text);
    let mut seen = BTreeMap::new();
    for result in project.json("results.json")["tests"].as_array().unwrap() {
        let name = result["name"].as_str().unwrap().trim_start_matches("s :: ");
        let mut account = result["code"].to_string();
        let folder = project.path(&format!("out/Output/{name}.tmp"));
        for entry in walkdir::WalkDir::new(&folder).sort_by_file_name() {
            let path = entry.unwrap().into_path();
            let content = std::fs::read(&path).unwrap_or_default();
            account += &format!("\n{}: {}", path.strip_prefix(&folder).unwrap().display(), content.escape_ascii());
        }
        seen.insert(name.to_owned(), account);
    }
    seen
}

#[test]
fn random_scripts_do_the_same_as_in_pythons_lit() {
    let tools = [("bin/show", SHOW), ("bin/both", BOTH), ("bin/limits", LIMITS)];
    let project = Project::bare(&[&tools[..], &[("lit.cfg", PYTHON_CONFIG)]].concat());
    let packages = std::env::var("FLINT_LIT_PACKAGES").unwrap_or_default();
    let python = format!("PYTHONPATH='{}' python3", packages.rsplit(':').next().unwrap());
    if !project.has(&format!("{python} -c 'import lit; assert lit.__versioninfo__[0] == 23'")) {
        return;
    }
    project.write("binary", b"a \xFF b\nc\n");
    for (number, text) in TEXTS.iter().enumerate() {
        project.write(&format!("texts/{number}"), text);
    }
    let count = rounds(60);
    for seed in 0..count {
        project.write(&format!("{seed}.t"), script(seed));
    }
    let theirs = run(&project, &format!("{python} -c 'import lit.main; lit.main.main()'"));
    assert_eq!(theirs.len() as u64, count);
    assert!(theirs.values().filter(|account| account.starts_with("\"PASS")).count() as u64 > count / 4);
    let mut differences = Vec::new();
    for (name, ours) in run(&project, "lit --builtin grep,printf,true,false") {
        if ours != theirs[&name] {
            differences.push(format!("{name}:\n{}ours: {ours}\nPython: {}", project.read(&name), theirs[&name]));
        }
    }
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n\n"));
}
