//! `lit bisect`: the first commit whose tools fail today's tests.
//!
//! Git's own bisection runs in a temporary worktree. Its state is private to that worktree, so the user's checkout, and
//! even a bisection in progress there, stay untouched.

mod cmake;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use crate::cli::Bisect;
use crate::model::account;
use crate::model::event::Record;
use crate::model::outcome::Code;
use crate::report;
use crate::run::schedule::Plan;
use crate::settings::{Execution, Setup};
use crate::suite::discover::{Discovered, config_file_for, discover, is_toml};
use crate::suite::toml::{BisectKeys, Keys};
use crate::sys::console::print;
use crate::sys::scratch::Scratch;
use crate::sys::{self, child, files, text};
use cmake::BuildTree;

/// What a commit's tools made of the tests.
#[derive(Clone)]
enum Verdict {
    Good,
    /// With the account of the failure.
    Bad(String),
    /// With the reason why the tests could not run.
    Skip(String),
}

/// One of the two commits that the user names.
#[derive(Clone, Copy)]
enum End {
    Good,
    Bad,
}

/// Runs the command.
pub fn main(options: &Bisect) -> Result<u8> {
    let scratch = Scratch::new()?;
    let tests = discover(&options.inputs, &options.setup, &scratch)?.tests;
    let first = tests.first().context("did not discover any tests for the given paths")?;
    let config_file = config_file_for(&first.source, &options.setup).filter(|file| is_toml(file));
    let defaults: BisectKeys =
        config_file.map(|file| Keys::read(&file)).transpose()?.and_then(|keys| keys.bisect).unwrap_or_default();
    let tree = BuildTree::of(first)?;
    let tools = options.tools.clone().or(defaults.tools);
    ensure!(
        tools.is_some() || tree.is_some(),
        "name the folder of the tools with --tools, or under [bisect] in lit.toml, or name the tests in a CMake build tree"
    );
    ensure!(
        options.target.is_empty() || tools.is_none(),
        "--target is for a CMake build tree, without a folder of tools"
    );

    // The tests may live outside the repository, and so may the user.
    let sources = tree.as_ref().filter(|_| tools.is_none()).map(|tree| tree.source.as_path());
    let places = sources.into_iter().chain([Path::new("."), first.source.parent().unwrap_or(&first.source)]);
    let repository = places.into_iter().find_map(|place| git(place, ["rev-parse", "--show-toplevel"]).ok());
    let repository = PathBuf::from(repository.context("neither this folder nor the tests are in a git repository")?);
    let commit = |revision: &str| {
        git(&repository, ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])
            .ok()
            .with_context(|| format!("'{revision}' is not a commit"))
    };
    let (good, bad) = (commit(options.good.as_deref().unwrap_or_default())?, commit(&options.bad)?);
    ensure!(good != bad, "the good and the bad commit are the same");

    let worktree = Worktree::add(&repository, scratch.folder("bisect")?.join("worktree"), &bad)?;
    let hash = text::stable_hash(sys::bytes(repository.as_os_str()).iter().copied());
    let cache = files::cache_folder().join(format!("bisect-{hash:016x}"));
    let build = options.build.clone().or(defaults.build);
    let mut search = Search {
        options,
        scratch: &scratch,
        repository: &repository,
        worktree: &worktree.path,
        build,
        tools,
        tree,
        cache,
        verdicts: HashMap::new(),
    };
    search.check_end(&bad, End::Bad)?;
    search.check_end(&good, End::Good)?;
    search.narrow(&good, &bad)
}

/// Runs git, and returns its standard output. Its warnings are no part of an answer.
fn git<A: AsRef<OsStr>>(folder: &Path, arguments: impl IntoIterator<Item = A>) -> Result<String> {
    let (status, output, errors) = child::run_apart(git_command(folder).args(arguments), None)?;
    ensure!(status.is_success(), "git failed: {}", (errors + &output).trim());
    Ok(output.trim_end().to_owned())
}

fn git_command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).env("LC_ALL", "C").arg("-c").arg(format!("core.hooksPath={}", sys::NULL_DEVICE));
    // A new worktree has no submodules to recurse into. A build that needs them fetches them.
    command.args(["-c", "submodule.recurse=false"]);
    leave_callers_repository(&mut command);
    command
}

/// In a git hook or alias, these would point every command at the user's checkout.
fn leave_callers_repository(command: &mut Command) {
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
}

/// A temporary worktree, which is removed when this is dropped.
struct Worktree {
    repository: PathBuf,
    path: PathBuf,
}

impl Worktree {
    fn add(repository: &Path, path: PathBuf, commit: &str) -> Result<Worktree> {
        let worktree = Worktree { repository: repository.into(), path };
        git(
            repository,
            ["worktree".as_ref(), "add".as_ref(), "--detach".as_ref(), worktree.path.as_os_str(), commit.as_ref()],
        )?;
        Ok(worktree)
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        // Not through `child::run`: this has to finish after a Ctrl-C too.
        let _ =
            git_command(&self.repository).args(["worktree", "remove", "--force", "--force"]).arg(&self.path).output();
    }
}

struct Search<'a> {
    options: &'a Bisect,
    scratch: &'a Scratch,
    repository: &'a Path,
    worktree: &'a Path,
    build: Option<String>,
    /// Where in the worktree the build leaves the tools. Without this, commits are built like `tree`.
    tools: Option<PathBuf>,
    /// The user's build tree, if the tests' config is in one.
    tree: Option<BuildTree>,
    /// A folder that lasts from one bisection to the next, which the build may use.
    cache: PathBuf,
    verdicts: HashMap<String, Verdict>,
}

impl Search<'_> {
    fn check_end(&mut self, commit: &str, end: End) -> Result<()> {
        git(self.worktree, ["checkout", "--force", "--detach", commit])?;
        match (self.judge(commit)?, end) {
            (Verdict::Good, End::Good) | (Verdict::Bad(_), End::Bad) => Ok(()),
            (Verdict::Good, _) => bail!("the tests pass at the bad commit {commit:.12}, so there is nothing to find"),
            (Verdict::Bad(failure), _) => bail!("the tests fail at the good commit {commit:.12} too:\n{failure}"),
            (Verdict::Skip(reason), End::Good) => bail!("cannot test the good commit {commit:.12}: {reason}"),
            (Verdict::Skip(reason), End::Bad) => bail!("cannot test the bad commit {commit:.12}: {reason}"),
        }
    }

    fn narrow(&mut self, good: &str, bad: &str) -> Result<u8> {
        // With --no-checkout, git only names the next commit, so files that a build changed cannot get in its way.
        let mut answer = git(self.worktree, ["bisect", "start", "--no-checkout", bad, good, "--"])?;
        while answer.lines().any(|line| line.starts_with("Bisecting:")) {
            let commit = git(self.worktree, ["rev-parse", "BISECT_HEAD"])?;
            git(self.worktree, ["checkout", "--force", "--detach", &commit])?;
            let word = match self.judge(&commit)? {
                Verdict::Good => "good",
                Verdict::Bad(_) => "bad",
                Verdict::Skip(_) => "skip",
            };
            // Git fails when only skipped commits are left. What is left is read from its refs below.
            answer = child::run(git_command(self.worktree).args(["bisect", word, &commit]), None)?.1;
        }
        let left = git(self.worktree, ["rev-list", "refs/bisect/bad", "--not", "--glob=refs/bisect/good-*"])?;
        let left: Vec<_> = left.lines().collect();
        let failure = left.first().and_then(|commit| self.verdicts.get(*commit));
        let Some(Verdict::Bad(failure)) = failure else { bail!("git could not finish the bisection:\n{answer}") };
        if let [culprit] = left[..] {
            let details = git(
                self.worktree,
                ["show", "--no-color", "--no-show-signature", "--stat", "--format=medium", culprit],
            )?;
            print(&format!("\n{culprit} is the first bad commit\n{details}\n\n{failure}"))?;
            return Ok(0);
        }
        let titles =
            left.iter().map(|commit| Ok(format!("  {}\n", self.title(commit)?))).collect::<Result<String>>()?;
        let (oldest, newest) = (left[left.len() - 1], left[0]);
        print("\nCommits that could not be tested leave the answer open.\n")?;
        print(&format!("The first bad commit is in {oldest:.12}^..{newest:.12}:\n{titles}\n{failure}"))?;
        Ok(1)
    }

    fn title(&self, commit: &str) -> Result<String> {
        git(self.worktree, ["log", "-1", "--no-show-signature", "--abbrev=12", "--format=%h %s", commit])
    }

    /// Builds the commit that is checked out, and runs the tests on its tools.
    fn judge(&mut self, commit: &str) -> Result<Verdict> {
        print(&format!("{}: ", self.title(commit)?))?;
        let verdict = match self.build()? {
            Some(fault) => Verdict::Skip(fault),
            None => self.run_tests()?,
        };
        print(&match &verdict {
            Verdict::Good => "good\n".into(),
            Verdict::Bad(_) => "bad\n".into(),
            Verdict::Skip(reason) => format!("skipped, {}\n", reason.lines().next().unwrap_or_default()),
        })?;
        self.verdicts.insert(commit.into(), verdict.clone());
        Ok(verdict)
    }

    /// Returns what went wrong, if the commit does not build.
    fn build(&self) -> Result<Option<String>> {
        let mut steps = Vec::new();
        let own_tree = self.own_tree();
        if let (Some(tree), None) = (&self.tree, &self.tools) {
            steps.push(tree.configure(self.repository, self.worktree, &own_tree)?);
            if self.build.is_none() {
                steps.push(tree.build(&own_tree, &self.options.target)?);
            }
        }
        if let Some(build) = &self.build {
            files::create_folder(&self.cache)?;
            steps.push(child::shell(build));
        }
        for mut command in steps {
            leave_callers_repository(&mut command);
            command.current_dir(self.worktree).env("LIT_BISECT_CACHE", &self.cache).env("LIT_BISECT_BUILD", &own_tree);
            let (status, log) = child::run(&mut command, None)?;
            if !status.is_success() {
                return Ok(Some(format!("the build failed with {status}\n{}", account::excerpt(log.as_bytes()))));
            }
        }
        let missing = self.tools.as_ref().filter(|tools| !self.worktree.join(tools).is_dir());
        Ok(missing.map(|tools| format!("there is no folder {}", tools.display())))
    }

    /// The build tree that all commits share, so that each builds only what it has changed.
    fn own_tree(&self) -> PathBuf {
        self.worktree.with_file_name("build")
    }

    /// Today's tests, with the tools of the commit that has been built.
    fn discover(&self) -> Result<Discovered> {
        let mut setup = Setup { no_cache: true, ..self.options.setup.clone() };
        let mut built = Some(self.own_tree());
        if let Some(tools) = self.tools.as_ref().map(|tools| self.worktree.join(tools)) {
            setup.compiler_server = Some(tools.join("lit")).filter(|lit| sys::is_executable(lit));
            built = cmake::root_above(&tools).filter(|root| root.starts_with(self.worktree)).map(PathBuf::from);
            setup.path.insert(0, tools);
        }
        let mut discovered = discover(&self.options.inputs, &setup, self.scratch)?;
        if let (Some(tree), Some(built)) = (&self.tree, built) {
            tree.redirect(&mut discovered.tests, &built)?;
        }
        Ok(discovered)
    }

    fn run_tests(&self) -> Result<Verdict> {
        let Discovered { tests, python, .. } = self.discover()?;
        let (execution, records) = (Execution::default(), Mutex::new(Vec::new()));
        Plan::new(&tests, &execution, python.as_ref())?.run_all(
            &tests,
            &|| sys::interrupt().is_some(),
            &|verdict| {
                records.lock().unwrap_or_else(PoisonError::into_inner).push(Record::from(verdict));
            },
        )?;
        child::check_interrupt()?;
        let mut records = records.into_inner().unwrap_or_else(PoisonError::into_inner);
        records.sort_by(|one, other| one.name.cmp(&other.name));
        let failures: String = records.iter().filter(|record| record.code.is_failure()).map(report::account).collect();
        if !failures.is_empty() {
            Ok(Verdict::Bad(failures))
        } else if records.iter().all(|record| record.code <= Code::Unsupported) {
            Ok(Verdict::Skip("the tests are unsupported there".into()))
        } else {
            Ok(Verdict::Good)
        }
    }
}
