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
pub(crate) mod classes;
pub(crate) mod conditions;
pub(crate) mod denormals;
pub(crate) mod edges;
pub(crate) mod evolution;
pub(crate) mod forms;
pub(crate) mod frontiers;
pub(crate) mod known;
pub(crate) mod loops;
pub(crate) mod memo;
pub(crate) mod memory;
mod nonzero;
pub(crate) mod number;
pub(crate) mod objects;
mod offsets;
mod order;
mod path_bits;
pub(crate) mod place;
mod poison;
mod powers;
pub(crate) mod range;
mod sign_bits;
mod tbaa;
mod unequal;
pub(crate) mod values;
