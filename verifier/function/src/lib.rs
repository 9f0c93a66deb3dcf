//! Function assignments: a function's parameters and result type, which arguments are valid, and
//! the result of a call. This crate starts no process.
//!
//! An [`Interface`] is derived from the reference. The *contract* is the teacher's `requires`,
//! lengths and ranges, compiled as a C program of their own so that they have exactly C's
//! semantics.

mod argument;
mod bounds;
mod call;
mod clause;
mod contract;
mod earlier;
mod element;
mod enumerate;
mod interface;
mod kept_state;
mod kind;
pub mod native;
mod node;
mod notation;
mod placement;
mod precondition;
mod property;
mod rank;
mod result;
mod sample;
mod shape;
mod shrink;

pub use argument::{Argument, NodeValue};
pub use clause::{Clause, RESULT};
pub use contract::Contract;
pub use earlier::{has_returned, sequences};
pub use element::{Element, Struct};
pub use interface::{Claim, Interface, Parameter, mistake, property_mistake};
pub use kept_state::{has_unknown_effects, kept_state};
pub use kind::{Kind, Layout};
pub use node::{Field, Node, Shape};
pub use precondition::Refusal;
pub use property::{Progress, TESTED};
pub use result::{INVALID, same_result, split_transcript, transcript};
pub use sample::{Largest, MAX_LARGEST_CELLS, Values, hints};
pub use shape::{Fact, Flaw, Inspection, Inspector, SmallHeaps};
