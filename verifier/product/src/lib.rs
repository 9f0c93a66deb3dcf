//! The product construction: several runs side by side on one input, such as the reference's and the submission's.
//!
//! The searches explore these runs, and the checker follows them again to check a certificate. Nothing here decides
//! that a program is right, but every proof relies on these runs being faithful to the programs.
//!
//! Start at [`Task`], which says what is to be proved, and at [`Product`], which runs it. `src/tests/` has small
//! examples.

mod all_inputs;
mod compare;
mod entry;
mod heaps;
mod invariant;
mod pairs;
mod product;
mod property;
mod rejection;
mod results;
mod state;
mod steps;
mod summarized;
mod task;
#[cfg(test)]
mod tests;

pub use all_inputs::{Advance, AllInputs, Compared};
pub use compare::Verdict;
pub use heaps::{Constraint, HeapProduct, HeapState, Pause, ResultRange, Strategy};
pub use invariant::{
    AnyIndex, Atom, Case, Fact, Index, Invariant, Legend, Multiset, Permutation, Rank, Relation,
    Sign, Sum, Total,
};
pub use pairs::{
    Accumulator, Claim, Footprint, Functions, Induction, Listing, Mention, Pairing, Parameter,
    Sources,
};
pub use product::Product;
pub use rejection::Rejection;
pub use state::{Pass, State};
pub use steps::{
    Arrival, MAX_FORKS, Node, Repeat, Round, Schedule, Source, Stage, UnrollRatio, edges, follow,
};
pub use task::{Domain, Observation, Side, Task};
