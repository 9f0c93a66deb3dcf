//! The rows and fields to which pointers are confined.

use std::collections::HashMap;

use proofmark_ir::{Confinement, Overrun};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Part {
    pub object: usize,
    pub start: i64,
    pub size: u64,
    pub confinement: Confinement,
}

#[derive(Default)]
pub(crate) struct Parts {
    pub all: Vec<Part>,
    pub numbers: HashMap<Part, usize>,
}

impl Part {
    pub fn contains(&self, offset: i64, size: u64) -> bool {
        offset >= self.start && ((offset - self.start) as u64).saturating_add(size) <= self.size
    }

    pub fn with(mut self, overrun: Overrun) -> Self {
        self.confinement.overrun = overrun;
        self
    }
}
