//! The command lines of the tools.

mod llc;
mod lli;
mod llvm_as;
mod llvm_dis;
mod llvm_link;
mod opt;
mod verify_uselistorder;

use crate::Tool;
use crate::session::{Result, Session};

pub(crate) fn run(tool: Tool, session: &mut Session<'_>) -> Result<()> {
    match tool {
        Tool::LlvmAs => llvm_as::run(session),
        Tool::LlvmDis => llvm_dis::run(session),
        Tool::LlvmLink => llvm_link::run(session),
        Tool::Opt => opt::run(session),
        Tool::Llc => llc::run(session),
        Tool::Lli => lli::run(session),
        Tool::VerifyUseListOrder => verify_uselistorder::run(session),
    }
}
