//! A temporary project to run `lit` in.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const LIT: &str = env!("CARGO_BIN_EXE_lit");
pub const CONFIG: &str = "name = 's'\nsuffixes = ['.t']\n";

pub struct Project(tempfile::TempDir);

/// How a command ended, and its standard output followed by its standard error.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub text: String,
}

impl Project {
    /// A project of exactly these files.
    pub fn bare(files: &[(&str, &str)]) -> Project {
        let project = Project(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("")).unwrap();
        files.iter().for_each(|(name, content)| project.write(name, content));
        project
    }

    /// A project with a suite `s` of `.t` files at its top.
    pub fn new(files: &[(&str, &str)]) -> Project {
        Project::bare(&[&[("lit.toml", CONFIG)], files].concat())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join("project").join(name)
    }

    /// Writes a file, and makes it executable if it is a script.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, &content).unwrap();
        if content.as_ref().starts_with(b"#!") {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    /// Waits until the cache no longer distrusts the files that have just been written.
    pub fn settle(&self) {
        std::thread::sleep(Duration::from_millis(30));
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// A shell command in the project, in which `lit` is the built program. It sees none of CI's variables.
    pub fn command(&self, line: &str) -> Command {
        let folder = PathBuf::from(LIT).parent().unwrap().to_owned();
        let inherited = std::env::var("PATH").unwrap();
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(line).current_dir(self.path("")).env_clear().stdin(Stdio::null());
        command
            .env("PATH", format!("{}:{inherited}", folder.display()))
            .env("XDG_CACHE_HOME", self.0.path().join("cache"));
        command.envs(std::env::var_os("HOME").map(|home| ("HOME", home)));
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        Ran {
            code: output.status.code(),
            text: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into(),
        }
    }

    /// Starts a command whose output goes to the file `.log`.
    pub fn start(&self, line: &str) -> Background {
        self.write(".log", "");
        Background(self.command(&format!("exec {line} >> .log 2>&1")).spawn().unwrap())
    }

    /// Waits until a file has `text` at least `count` times.
    #[track_caller]
    pub fn wait_for(&self, name: &str, text: &str, count: usize) {
        let content = || fs::read_to_string(self.path(name)).unwrap_or_default();
        let mut seen = content();
        // A busy machine is slow, so only a file that has stopped changing ends the wait.
        while !eventually(|| content().matches(text).count() >= count) {
            let latest = content();
            assert!(latest != seen, "no {count} of {text:?} in:\n{latest}");
            seen = latest;
        }
    }

    /// Asserts that the process whose number is in a file ends.
    #[track_caller]
    pub fn assert_ends(&self, id_file: &str) {
        let has_ended = || {
            self.run(&format!("ps -o stat= -p $(cat {id_file})"))
                .text
                .trim()
                .chars()
                .next()
                .is_none_or(|state| state == 'Z')
        };
        assert!(eventually(has_ended), "the process in {id_file} is still running");
    }

    /// Whether a probe succeeds. If not, the calling test is skipped, which CI does not allow.
    pub fn has(&self, probe: &str) -> bool {
        let has = self.run(probe).code == Some(0);
        assert!(has || std::env::var_os("FLINT_REQUIRE_TOOLS").is_none(), "CI must provide: {probe}");
        if !has {
            eprintln!("skipped, because this fails: {probe}");
        }
        has
    }
}

/// How many rounds a seeded test makes: `usual`, unless `FLINT_TEST_ROUNDS` says otherwise.
pub fn rounds(usual: u64) -> u64 {
    std::env::var("FLINT_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().expect("FLINT_TEST_ROUNDS is a number"))
}

/// The folder of LLVM's programs.
pub fn llvm_bin() -> String {
    std::env::var("LLVM_BIN").unwrap_or_else(|_| "/usr/lib/llvm-22/bin".into())
}

/// Whether something comes to hold within a minute.
pub fn eventually(holds: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > Duration::from_secs(60) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

/// A running command, which is killed if the test fails first.
pub struct Background(Child);

impl Background {
    /// Sends a signal, and returns the exit code.
    pub fn stop(mut self, signal: &str) -> Option<i32> {
        Command::new("/bin/sh").arg("-c").arg(format!("kill -{signal} {}", self.0.id())).status().unwrap();
        self.0.wait().unwrap().code()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Ran {
    /// Asserts the exit code, and that the output has these pieces in this order.
    #[track_caller]
    pub fn expect(self, code: i32, pieces: &[&str]) -> Ran {
        assert_eq!(self.code, Some(code), "{}", self.text);
        let mut rest = self.text.as_str();
        for piece in pieces {
            rest = rest.split_once(piece).unwrap_or_else(|| panic!("no {piece:?} at its place in:\n{}", self.text)).1;
        }
        self
    }

    #[track_caller]
    pub fn lacks(self, piece: &str) -> Ran {
        assert!(!self.text.contains(piece), "{piece:?} is in:\n{}", self.text);
        self
    }

    /// Each result line as `CODE path`, in order.
    pub fn results(&self) -> Vec<String> {
        let result = |line: &str| {
            let (code, rest) =
                line.split_once(": ").filter(|(code, _)| code.chars().all(|c| c.is_ascii_uppercase()))?;
            Some(format!("{code} {}", rest.split_once(" :: ")?.1.rsplit_once(" (")?.0))
        };
        self.text.lines().filter_map(result).collect()
    }

    /// The path of each test whose pass was reused, sorted.
    pub fn reused(&self) -> Vec<&str> {
        let lines = self.text.lines().filter(|line| line.ends_with(", cached)"));
        let mut paths = Vec::from_iter(lines.filter_map(|line| Some(line.split_once(" :: ")?.1.rsplit_once(" (")?.0)));
        paths.sort_unstable();
        paths
    }

    pub fn sorted_results(&self) -> Vec<String> {
        let mut results = self.results();
        results.sort_by_key(|result| result.split_once(' ').map(|(_, path)| path.to_owned()));
        results
    }
}
