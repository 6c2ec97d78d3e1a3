//! Bash syntax on our own shell, against a real bash.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::project::{CONFIG, Project, rounds};

/// `log` is there from the start, or a glob would race with the redirection that makes it.
const SET_UP: &str = "RUN: rm -rf %t && mkdir -p %t/d/e %t/d-x && cd %t\nRUN: echo one > a.x; echo two > 'b c.x'; echo 3 > d/f; echo 4 > d-x/f\n\
                      RUN: echo 'echo no shebang' > s; chmod +x s; ln -s d/e l; touch log\n";
const COMMANDS: &[&str] = &[
    "echo W W",
    "echo -n W",
    "echo -e W W",
    "echo W",
    "%S/show W W",
    "%S/show W",
    "cat a.x",
    "cat W",
    "ls -d W",
    "true",
    "false",
    ":",
    "missing W",
    "./a.x",
    "./s W",
    "./d",
    "sh -c 'exit 3'",
    "sh -c 'kill -KILL $$'",
    "env A=W %S/show W",
    "env echo -e W",
    "env missing",
    "not false",
    "not cat W",
    "mkdir W",
    "rm W",
    "touch W",
    "grep one a.x",
    "diff a.x W",
    "printenv A PWD OLDPWD SHLVL _",
];
/// These are bash's own, and send a script there.
const RARE_COMMANDS: &[&str] = &["printf W", "test -e W", "A=1 %S/show", "pwd", "cd l/..", "unset A"];
/// Each reads all its input, so that no verdict hangs on a race with SIGPIPE.
const READERS: &[&str] = &["cat", "sort", "grep -c o", "wc -l", "count 1", "not grep -c zzz"];
const OF_THE_SHELL: &[&str] = &["cd d", "cd l", "cd W", "cd ./d/", "export A=W", "export A=1 B=W", "yes | head -1"];
const WORDS: &[&str] = &[
    "a.x",
    "new",
    "d",
    "d/f",
    "*.x",
    "*",
    "d*/f",
    "?.x",
    "*/",
    "no*",
    "'*'",
    "\"*.x\"",
    r"\*",
    "''",
    "'a b'",
    r"a\ b",
    r#""a\"b""#,
    r#""a\b""#,
    r"'a\nb'",
    r"a\\tb",
    "-n",
    "-e",
    "a=b",
    "{a}",
    "a#b",
    "a,b",
    "!",
    "'$A'",
    "\"a$\"",
    r"\$A",
    "%%",
    "[",
    "./*.x",
    "%t/*.x",
    "$A",
    "{a,b}",
    "~",
    "#",
    "[ab].x",
    r"'\0101'",
    "\"`true`\"",
    ".*",
    "é",
];
const REDIRECTIONS: &[&str] = &[
    "> o",
    ">> o",
    "2> /dev/null",
    "< a.x",
    "< missing",
    "> no/o",
    ">o2 2>/dev/null",
    "2>/dev/null >&2",
    "<<< W",
    "> ''",
    ">| o",
    "> d",
];

fn command(random: &mut Rng, choices: &[&str], may_redirect: bool) -> String {
    let mut template = random.choice(choices).unwrap().to_string();
    if may_redirect && random.bool() {
        template = format!("{template} {}", random.choice(REDIRECTIONS).unwrap());
    }
    // Most scripts should stay plain, and the last words of the list are not.
    let mut word = || {
        let end = if random.u8(..4) == 0 { WORDS.len() } else { WORDS.len() - 9 };
        WORDS[random.usize(..end)]
    };
    template.split('W').map(String::from).reduce(|so_far, next| so_far + word() + &next).unwrap()
}

fn pipeline(random: &mut Rng) -> String {
    let body = match random.u8(..6) {
        _ if random.u8(..40) == 0 => command(random, RARE_COMMANDS, true),
        0 => command(random, OF_THE_SHELL, false),
        1 | 2 => format!("{} | {} >> %t/log", command(random, COMMANDS, false), command(random, READERS, false)),
        3 => format!("{} >> %t/log", command(random, COMMANDS, false)),
        _ => command(random, COMMANDS, true),
    };
    if random.u8(..6) == 0 { format!("! {body}") } else { body }
}

fn script(seed: u64) -> String {
    let (mut random, mut script) = (Rng::with_seed(seed), SET_UP.to_owned());
    for line in 0..3 {
        let mut text = pipeline(&mut random);
        if random.bool() {
            text = format!("{text} {} {}", random.choice(["&&", "||", ";"]).unwrap(), pipeline(&mut random));
        }
        let ending = if line < 2 { format!(" || echo failed {line} >> %t/log") } else { String::new() };
        script += &format!("RUN: {text}{ending}\n");
    }
    script
}

/// By test: its verdict, and the files that it left.
fn run(project: &Project, flag: &str) -> BTreeMap<String, String> {
    let ran = project.run(&format!("rm -rf out; lit {flag} ."));
    let mut seen = BTreeMap::new();
    for result in ran.results() {
        let (code, name) = result.split_once(' ').unwrap();
        let mut account = code.to_owned();
        for entry in walkdir::WalkDir::new(project.path(&format!("out/Output/{name}.tmp"))).sort_by_file_name() {
            let path = entry.unwrap().into_path();
            account += &format!(
                "\n{}: {:?}",
                path.display(),
                std::fs::read(&path).unwrap_or_default().escape_ascii().to_string()
            );
        }
        seen.insert(name.to_owned(), account);
    }
    seen
}

#[test]
fn random_scripts_do_the_same_as_in_a_real_bash() {
    let config = format!("{CONFIG}syntax = 'bash'\nexec-root = 'out'");
    let project = Project::new(&[("lit.toml", &config), ("show", "#!/bin/sh\nprintf '<%s>' \"$A\" \"$@\"; echo")]);
    if !project.has("bash -c :") {
        return;
    }
    let count = rounds(150);
    for seed in 0..count {
        project.write(&format!("{seed}.t"), script(seed));
    }
    let (ours, real) = (run(&project, "--fast"), run(&project, "--no-fast"));
    assert_eq!(real.len() as u64, count);
    for (name, account) in &real {
        assert!(ours[name] == *account, "{}\nours: {}\nbash: {account}", project.read(name), ours[name]);
    }
    // Only a real bash leaves a script behind.
    let in_bash =
        project.run("rm -rf out; lit --fast -q .; ls out/Output/*.script").text.matches(".script").count() as u64;
    assert!((1..count * 2 / 3).contains(&in_bash), "{in_bash} of {count} scripts went to bash");
}

#[test]
fn a_speed_flag_says_when_a_script_needs_a_real_bash() {
    let project = Project::new(&[("a.t", "RUN: for x in 1; do true; done"), ("b.t", "RUN: true")]);
    project.run("lit --syntax bash --warm-start opt .").expect(0, &["warning: --warm-start", "(s :: a.t)"]);
    project
        .run("lit --syntax bash --fast --debug .")
        .expect(0, &["real bash, because of 'for' (s :: a.t)"])
        .lacks("warning");
}
