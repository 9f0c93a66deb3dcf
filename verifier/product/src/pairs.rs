//! Pairs of functions, for regression verification: which have the same code, what a lemma claims about a pair, and how
//! such a claim summarizes a call.

mod calls;
mod claim;
mod footprint;
mod induction;
mod initialization;
mod lemma;
mod link;
mod listing;
mod loops;
mod pairing;

pub(crate) use calls::Calls;
pub use claim::{Accumulator, Claim};
pub use footprint::{Footprint, Parameter};
pub use induction::Induction;
pub(crate) use lemma::Lemma;
pub(crate) use link::link;
pub use listing::{Listing, Mention};
pub use pairing::{Functions, Pairing, Sources};
