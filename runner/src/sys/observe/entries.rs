//! What the tracer of functions is told, which is the same on systems that have none.

use std::path::Path;
use std::sync::Arc;

/// Where in its file each function of a program or library starts, in ascending order.
pub type Entries = Arc<[u64]>;

/// Gives the entries of a file, or `None` if it is not to be traced.
pub type FindEntries = Box<dyn Fn(&Path) -> Option<Entries> + Send + Sync>;
