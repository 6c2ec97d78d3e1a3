//! Analyses and optimisation passes for LLVM IR.
//!
//! A [`Pipeline`] is parsed from the text of `-passes=` and run on a module:
//!
//! ```
//! use flint_optimizer::{Instruments, Pipeline, Settings};
//!
//! let mut pipeline = Pipeline::default();
//! pipeline.append("function(sroa,instcombine),globaldce", Settings::default()).unwrap();
//! let mut module = flint_ir::Module::default();
//! pipeline.run(&mut module, Instruments::default(), &|_| Ok(()), &mut std::io::stderr()).unwrap();
//! ```

mod analysis;
mod combine;
mod facts;
mod ir;
mod manager;
mod pass;
mod passes;
mod pipeline;
mod prelude;
mod registry;
mod rules;
mod session;
mod simplify;
mod step;
mod threads;

pub use manager::{Instruments, RunError, Verifier};
pub use pipeline::{Pipeline, PipelineError};
pub use session::{AliasAnalyses, Settings};
