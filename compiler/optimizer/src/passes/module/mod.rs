//! Passes over a whole module.

pub(crate) mod attributes;
pub(crate) mod globals;
pub(crate) mod references;
pub(crate) mod strip;
