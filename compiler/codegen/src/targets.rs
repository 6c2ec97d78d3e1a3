//! The table of targets. Each is a folder, and a row here.

use flint_ir::Architecture;

use crate::machine::BackEnd;

/// The back end for a family of processors.
pub fn back_end(architecture: Architecture) -> Option<&'static dyn BackEnd> {
    Some(match architecture {
        Architecture::X86_64 => &crate::x86::Mode::Long,
        Architecture::X86 => &crate::x86::Mode::Protected,
        Architecture::Arm(_) => &crate::arm::Arm,
        Architecture::AArch64 => &crate::aarch64::AArch64,
        _ => return None,
    })
}

/// The same rows, for an error.
pub const NAMES: &str = "x86-64, i386, 32-bit ARM and little-endian AArch64";
