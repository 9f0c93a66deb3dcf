//! Standard input, as all the texts that `input.ctd` admits.
//!
//! The grammar is compiled to a [`Recipe`]: a small machine that writes an input, and takes each of its
//! choices from an unknown function of how many choices it has made. Every program has its own [`Reader`],
//! which runs that machine as far as the program reads. The readers share the functions and so the input,
//! however differently they take it apart.

mod reader;
mod recipe;

pub(crate) use reader::{Next, Reader};
pub use recipe::{Choice, Recipe};
