//! Analyses of the reference that help a teacher to set up an assignment. None of them gives a
//! verdict.

mod coverage;
pub(crate) mod grammar;
pub(crate) mod probes;
pub(crate) mod signature;

use proofmark_interp::{Limits, Machine};
use proofmark_ir::Program;

pub use coverage::Coverage;
pub use grammar::Observed;

/// The limits for one run.
const LIMITS: Limits = Limits {
    steps: 3_000_000,
    memory: 64 << 20,
    output: 1 << 20,
    depth: 10_000,
};

fn machine<'p>(program: &'p Program, stdin: &[u8]) -> Machine<'p> {
    Machine::new(program, stdin, LIMITS).logged(true)
}
