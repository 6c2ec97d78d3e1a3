//! Runs our tools in process and their peers as processes, in a scratch folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use flint_filecheck::Invocation;

#[derive(Debug, PartialEq, Eq)]
pub struct Output {
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    fn new(status: u8, stdout: &[u8], stderr: &[u8]) -> Self {
        Output {
            status,
            stdout: String::from_utf8_lossy(stdout).into(),
            stderr: String::from_utf8_lossy(stderr).into(),
        }
    }
}

pub struct Folder(PathBuf);

impl Folder {
    pub fn new(name: &str) -> Self {
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        std::fs::create_dir_all(&path).unwrap();
        Folder(path)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.join(name), text).unwrap();
    }

    pub fn ours(&self, tool: impl FnOnce(Invocation) -> u8, args: &[&str], input: &str) -> Output {
        let args: Vec<OsString> = args.iter().map(OsString::from).collect();
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let status = tool(Invocation {
            args: &args,
            directory: &self.0,
            environment: &|_| None,
            stdin: &mut input.as_bytes(),
            stdout: &mut stdout,
            stderr: &mut stderr,
            stderr_is_terminal: false,
        });
        Output::new(status, &stdout, &stderr)
    }

    /// `None` if the peer crashed.
    pub fn theirs(&self, program: &str, args: &[&str], input: &str) -> Option<Output> {
        self.write("stdin", input);
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.0).env("LC_ALL", "C").env_remove("FILECHECK_OPTS");
        let output = command.stdin(std::fs::File::open(self.0.join("stdin")).unwrap()).output().unwrap();
        Some(Output::new(output.status.code()? as u8, &output.stdout, &output.stderr))
    }
}

/// The first program whose `--version` holds `banner`. Says so if there is none.
pub fn find_peer(candidates: &[&'static str], banner: &str) -> Option<&'static str> {
    let is_peer = |program: &&str| {
        let output = Command::new(program).arg("--version").output();
        output.is_ok_and(|output| String::from_utf8_lossy(&output.stdout).contains(banner))
    };
    let peer = candidates.iter().copied().find(is_peer);
    if peer.is_none() {
        eprintln!("skipped: none of {candidates:?} is {banner}");
    }
    peer
}

/// How many random cases a comparison runs: `usual`, or `FLINT_TEST_ROUNDS` for a longer search.
pub fn rounds(usual: u64) -> u64 {
    std::env::var("FLINT_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}

/// A random number of random choices, joined.
pub fn joined(rng: &mut fastrand::Rng, count: std::ops::Range<usize>, choices: &[&str]) -> String {
    (0..rng.usize(count)).map(|_| choices[rng.usize(..choices.len())]).collect()
}
