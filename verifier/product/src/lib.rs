//! The product construction: several runs side by side on one input, such as the reference's and the submission's.
//!
//! The searches explore these runs, and the checker follows them again to check a certificate. Nothing here decides
//! that a program is right, but every proof relies on these runs being faithful to the programs.

mod compare;
mod entry;
mod invariant;
mod pairs;
mod product;
mod property;
mod rejection;
mod results;
mod steps;
mod task;

pub use compare::Verdict;
pub use invariant::{
    AnyIndex, Atom, Case, Fact, Index, Invariant, Legend, Rank, Relation, Sign, Sum, Total,
};
pub use pairs::{
    Accumulator, Claim, Footprint, Functions, Induction, Listing, Mention, Pairing, Parameter,
    Sources,
};
pub use product::{Product, State};
pub use rejection::Rejection;
pub use steps::{
    Arrival, MAX_FORKS, Node, Pass, Repeat, Round, Schedule, Source, Stage, UnrollRatio, edges,
    follow,
};
pub use task::{Domain, Observation, Side, Task};
