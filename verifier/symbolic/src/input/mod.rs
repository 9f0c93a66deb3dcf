//! A program's input, as all the texts that its grammars admit.
//!
//! The grammars are compiled to an [`InputAutomaton`], which generates an input. It takes each choice from an
//! uninterpreted function, applied to the number of choices so far. Every program has its own [`Reader`], which runs
//! the automaton as far as the program reads. The readers share the functions, so they see the same input however
//! differently they parse it.

mod arguments;
mod assertions;
mod automaton;
mod counts;
mod liveness;
mod parts;
mod ranges;
mod reader;
mod slice;

pub(crate) use arguments::Word;
pub use arguments::{Argument, CommandLine};
pub use automaton::{Choice, InputAutomaton};
pub(crate) use reader::{Next, Reader};
pub(crate) use slice::Slice;
