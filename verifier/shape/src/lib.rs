//! Runs the IR on abstract heaps, each of which stands for lists and trees of every size.
//!
//! A [`State`] represents the nodes that variables point to explicitly. All others are folded into *summaries*: a
//! subtree, or a segment between two explicit nodes with subtrees hanging from it. A summary stands for every tree that
//! can be built from a set of *tiles*. A tile is one node with a *bond* for each neighbour, which lists the pointers
//! between the two in both directions. So back pointers, reversed links and lists need no special cases, and no rule
//! depends on a particular struct.
//!
//! Where a fact compares the links with those at the start, each node gets a *ghost* copy of its links, which the
//! program cannot write. Numbers are abstracted to their relative order.
//!
//! Every step over-approximates the concrete program, or ends in an [`Alarm`]. An alarm may be spurious, and is never a
//! finding.

mod call;
mod canonical;
mod choices;
mod evaluate;
mod flow;
mod fold;
mod library;
mod machine;
mod memory;
mod order;
mod place;
mod provenance;
mod result_facts;
mod start;
mod state;
mod summary;
mod tile;
mod unfold;

pub use flow::Flow;
pub use library::text_of;
pub use machine::{Arrival, Effects, Precision, Subject, Successors, Transition, Trends};
pub use order::Relation;
pub use provenance::Positions;
pub use result_facts::ResultFacts;
pub use state::{Skeleton, State};

/// A possible fault, or a construct that the abstraction cannot represent. Either prevents a proof.
pub type Alarm = proofmark_ir::Unsupported;
