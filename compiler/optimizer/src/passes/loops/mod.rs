//! Loop passes. Each first brings loops into the two canonical forms of [`canonical`].

pub(crate) mod canonical;
pub(crate) mod deletion;
mod hints;
pub(crate) mod idiom;
pub(crate) mod indvars;
pub(crate) mod licm;
pub(crate) mod rotate;
pub(crate) mod simplify;
pub(crate) mod tidy;
pub(crate) mod unroll;
pub(crate) mod unswitch;
pub(crate) mod vectorize;
