//! The command lines of the tools.

pub(crate) mod llc;
pub(crate) mod lli;
pub(crate) mod llvm_as;
pub(crate) mod llvm_dis;
pub(crate) mod llvm_link;
pub(crate) mod llvm_reduce;
pub(crate) mod opt;
pub(crate) mod refines;
pub(crate) mod verify_uselistorder;

use crate::Tool;
use crate::session::{Result, Session};

pub(crate) fn run(tool: Tool, session: &mut Session<'_>) -> Result<()> {
    match tool {
        Tool::LlvmAs => llvm_as::run(session),
        Tool::LlvmDis => llvm_dis::run(session),
        Tool::LlvmLink => llvm_link::run(session),
        Tool::LlvmReduce => llvm_reduce::run(session),
        Tool::Opt => opt::run(session),
        Tool::Llc => llc::run(session),
        Tool::Lli => lli::run(session),
        Tool::Refines => refines::run(session),
        Tool::VerifyUseListOrder => verify_uselistorder::run(session),
    }
}
