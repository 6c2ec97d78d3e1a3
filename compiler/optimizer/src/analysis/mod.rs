//! Facts about a function. Dominators and post-dominators are in `flint-ir`.
//!
//! Those of the control-flow graph are [kept](cache) between passes. Each other query either has a fixed budget, or
//! belongs to a value that a pass builds once, so that no pass takes more than linear time in practice.

pub(crate) mod address;
pub(crate) mod alias;
pub(crate) mod bits;
pub(crate) mod cache;
pub(crate) mod changes;
mod choices;
pub(crate) mod conditions;
pub(crate) mod denormals;
pub(crate) mod evolution;
pub(crate) mod frontiers;
pub(crate) mod loops;
pub(crate) mod memo;
pub(crate) mod memory;
pub(crate) mod objects;
mod offsets;
pub(crate) mod range;
mod tbaa;
pub(crate) mod trips;
pub(crate) mod values;
