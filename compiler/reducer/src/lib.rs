//! Shrinks an input for as long as a [`Judge`] finds it interesting.
//!
//! One search serves every kind of input. An *edit* is a function that walks the input and asks a [`Picker`] at each
//! place where it could change something. The [`Search`] counts those places, tries the edit at all of them at once, then
//! at halves, quarters and so on, and keeps each result that the judge accepts. Edits therefore hold no search logic, and
//! the search knows nothing of IR.
//!
//! - [`ir`] shrinks a module. The judge sees only text that reads back and verifies.
//! - [`pipeline`] shrinks the text of `-passes=`.
//! - [`text`] shrinks lines and tokens, for all other input.
//!
//! This crate serves Flint's other crates and makes no promise of a stable interface.

pub mod ir;
pub mod pipeline;
mod search;
pub mod text;

pub use search::{Frame, Judge, Picker, Search, Stopped};
