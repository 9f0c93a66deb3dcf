//! Runs the IR on abstract heaps, each of which stands for lists and trees of every size.
//!
//! A [`State`] shows the nodes that variables name. All others are folded into *summaries*: a subtree, or a segment
//! between two shown nodes with subtrees hanging from it. A summary is any tree that can be laid from a set of
//! *tiles*, where a tile is one node with the pointers between it and each neighbour, in both directions. So a back
//! pointer, a reversed link and a list are no special cases, and no rule knows a struct.
//!
//! Where a fact compares the links with those at the start, each node gets a *ghost* copy of them, which nothing can
//! write. Numbers are known by their order alone.
//!
//! Every step covers all that the concrete program can do, or ends in an [`Alarm`]. An alarm says nothing.

mod call;
mod canonical;
mod choices;
mod evaluate;
mod fold;
mod library;
mod machine;
mod memory;
mod order;
mod start;
mod state;
mod summary;
mod survey;
mod tile;
mod trail;
mod unfold;

pub use machine::{Arrival, Effects, Precision, Subject, Successors, Transition, Trends};
pub use order::Relation;
pub use state::{Skeleton, State};
pub use survey::Survey;
pub use trail::{Flow, Positions};

/// Something that may happen and that a proof cannot allow, or that the abstraction cannot follow.
pub type Alarm = proofmark_ir::Unsupported;
