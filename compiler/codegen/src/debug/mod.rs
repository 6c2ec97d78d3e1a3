//! Debug information, as DWARF 4 in one compile unit. It watches the other steps and has no say in the code.
//!
//! For each function, `bindings` works out which value each variable has at each instruction of the IR, and `plan`
//! turns that into rows, scopes and locations over the machine code. `unit` then describes the whole module.

mod bindings;
mod files;
mod node;
mod plan;
mod scopes;
mod types;
mod unit;

pub use self::bindings::Source;
pub use self::files::Files;
pub use self::plan::{Description, Marks};
pub use self::unit::write_sections;
