//! The record of a call that a path keeps, so that the other program's call can take over its effects.

use proofmark_ir::FunctionId;
use proofmark_smt::Term;

use crate::{Array, Printed, Value};

/// An object that holds numbers of one type. A scalar variable is an array of length 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub array: Array,
    pub length: Term,
}

/// A call that the reference has made since the last pause.
#[derive(Clone, Debug)]
pub struct RecordedCall {
    pub function: FunctionId,
    /// For each argument, its value or the index that it points to.
    pub numbers: Vec<Term>,
    pub before: Vec<Region>,
    pub after: Vec<Region>,
    pub result: Value,
    pub printed: Printed,
}
