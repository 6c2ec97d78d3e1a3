//! The names of the built-in commands, and sets of them.

use flint_filecheck::GrepSyntax;
use serde::{Deserialize, Serialize};

/// A built-in command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Compiler(CompilerTool),
    State(StateCommand),
    Grep(GrepSyntax),
    FileCheck,
    Count,
    SplitFile,
    Not,
    Ignore,
    Env,
    Cat,
    Diff,
    Echo,
    Printf,
    Mkdir,
    Rm,
    True,
    False,
    Colon,
}

/// The stack of a thread that runs one of the compiler's tools.
pub const COMPILER_STACK: usize = 64 << 20;

/// What a build without the compiler says when it is needed.
#[cfg(not(feature = "compiler"))]
pub const NO_COMPILER: &str = "this lit was built without the feature 'compiler'";

/// One of the compiler's tools. Every build knows the names, so that a config means the same in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompilerTool {
    Opt,
    Llc,
    Lli,
    LlvmAs,
    LlvmDis,
    LlvmLink,
    LlvmReduce,
    VerifyUseListOrder,
    Refines,
}

/// A command that changes the shell itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateCommand {
    Cd,
    Pushd,
    Popd,
    Export,
    Unset,
    Umask,
    Ulimit,
}

/// Where a tool comes from, which decides in which suites it is built in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// Part of the internal shell of LLVM's lit.
    Shell,
    /// A stand-in for a system command.
    System,
    /// One of LLVM's test utilities.
    Utility,
    /// Part of the compiler.
    Compiler,
}

const TOOLS: [(&str, Tool, Family); 34] = [
    ("FileCheck", Tool::FileCheck, Family::Utility),
    ("not", Tool::Not, Family::Utility),
    ("count", Tool::Count, Family::Utility),
    ("split-file", Tool::SplitFile, Family::Utility),
    ("ignore", Tool::Ignore, Family::Utility),
    ("opt", Tool::Compiler(CompilerTool::Opt), Family::Compiler),
    ("llc", Tool::Compiler(CompilerTool::Llc), Family::Compiler),
    ("lli", Tool::Compiler(CompilerTool::Lli), Family::Compiler),
    ("llvm-as", Tool::Compiler(CompilerTool::LlvmAs), Family::Compiler),
    ("llvm-dis", Tool::Compiler(CompilerTool::LlvmDis), Family::Compiler),
    ("llvm-link", Tool::Compiler(CompilerTool::LlvmLink), Family::Compiler),
    ("llvm-reduce", Tool::Compiler(CompilerTool::LlvmReduce), Family::Compiler),
    ("verify-uselistorder", Tool::Compiler(CompilerTool::VerifyUseListOrder), Family::Compiler),
    ("refines", Tool::Compiler(CompilerTool::Refines), Family::Compiler),
    ("grep", Tool::Grep(GrepSyntax::Basic), Family::System),
    ("egrep", Tool::Grep(GrepSyntax::Extended), Family::System),
    ("fgrep", Tool::Grep(GrepSyntax::Fixed), Family::System),
    ("printf", Tool::Printf, Family::System),
    ("true", Tool::True, Family::System),
    ("false", Tool::False, Family::System),
    ("cat", Tool::Cat, Family::Shell),
    ("diff", Tool::Diff, Family::Shell),
    ("echo", Tool::Echo, Family::Shell),
    ("env", Tool::Env, Family::Shell),
    ("mkdir", Tool::Mkdir, Family::Shell),
    ("rm", Tool::Rm, Family::Shell),
    (":", Tool::Colon, Family::Shell),
    ("cd", Tool::State(StateCommand::Cd), Family::Shell),
    ("pushd", Tool::State(StateCommand::Pushd), Family::Shell),
    ("popd", Tool::State(StateCommand::Popd), Family::Shell),
    ("export", Tool::State(StateCommand::Export), Family::Shell),
    ("unset", Tool::State(StateCommand::Unset), Family::Shell),
    ("umask", Tool::State(StateCommand::Umask), Family::Shell),
    ("ulimit", Tool::State(StateCommand::Ulimit), Family::Shell),
];

impl Tool {
    /// The tool with this command name.
    pub fn from_name(name: &str) -> Option<Tool> {
        TOOLS.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    fn index(self) -> usize {
        TOOLS.iter().position(|entry| entry.1 == self).expect("every tool is in the table")
    }

    /// The command name.
    pub fn name(self) -> &'static str {
        TOOLS[self.index()].0
    }

    /// Whether programs that a test starts should find this tool on PATH in place of the system's.
    pub fn has_link(self) -> bool {
        matches!(TOOLS[self.index()].2, Family::Utility | Family::Compiler) || matches!(self, Tool::Grep(_))
    }

    /// Whether the tool's arguments may be files that it reads or writes.
    pub fn opens_arguments(self) -> bool {
        self.has_link() || matches!(self, Tool::Cat | Tool::Diff)
    }
}

/// A set of tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolSet(u64);

impl ToolSet {
    /// The tools of these families.
    pub fn of(families: &[Family]) -> ToolSet {
        TOOLS.iter().filter(|entry| families.contains(&entry.2)).map(|entry| entry.1).collect()
    }

    /// Whether `tool` is in the set.
    pub fn contains(self, tool: Tool) -> bool {
        self.0 & 1 << tool.index() != 0
    }

    /// The names of those in the set that programs should find on PATH.
    pub fn link_names(self) -> Vec<&'static str> {
        self.iter().filter(|tool| tool.has_link()).map(Tool::name).collect()
    }

    /// The tools in the set.
    pub fn iter(self) -> impl Iterator<Item = Tool> {
        TOOLS.iter().map(|entry| entry.1).filter(move |tool| self.contains(*tool))
    }
}

impl FromIterator<Tool> for ToolSet {
    fn from_iter<I: IntoIterator<Item = Tool>>(tools: I) -> ToolSet {
        ToolSet(tools.into_iter().fold(0, |bits, tool| bits | 1 << tool.index()))
    }
}

impl std::ops::BitOr for ToolSet {
    type Output = ToolSet;

    fn bitor(self, other: ToolSet) -> ToolSet {
        ToolSet(self.0 | other.0)
    }
}
