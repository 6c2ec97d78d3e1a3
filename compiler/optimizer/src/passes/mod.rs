//! The passes, less `instcombine`. `registry.rs` gives them their names.

pub(crate) mod aa_eval;
pub(crate) mod adce;
pub(crate) mod bdce;
pub(crate) mod cfg;
pub(crate) mod cleanup;
pub(crate) mod copies;
pub(crate) mod coroutines;
pub(crate) mod correlated;
pub(crate) mod dse;
pub(crate) mod early_cse;
pub(crate) mod gvn;
pub(crate) mod inline;
pub(crate) mod jump_threading;
pub(crate) mod loops;
pub(crate) mod lower_expect;
pub(crate) mod lower_switch;
pub(crate) mod mem2reg;
pub(crate) mod module;
pub(crate) mod numbering;
pub(crate) mod reassociate;
pub(crate) mod sccp;
pub(crate) mod sink;
pub(crate) mod sroa;
pub(crate) mod tail_calls;
