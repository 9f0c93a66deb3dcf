//! Analyses of the reference that help a teacher to set up an assignment. None of them gives a
//! verdict.

mod coverage;
mod grammar;
mod probes;
mod signature;

use proofmark_interp::{Limits, Machine};
use proofmark_ir::Program;
use serde::{Deserialize, Serialize};

use crate::AnalysisInput;
pub use coverage::Coverage;

/// The limits for one run.
const LIMITS: Limits = Limits {
    steps: 3_000_000,
    memory: 64 << 20,
    output: 1 << 20,
    depth: 10_000,
};

/// The reply to each is a `Result` with the type that the variant names, or with a cause as a
/// `String`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Question {
    /// Replies with a `String`: an `input.ctd` that admits the tests, and generalises little beyond
    /// them.
    Grammar,
    /// Replies with a `Vec<Input>` whose inputs answer the reference's reads with small values.
    Probes,
    /// Replies with the [`Coverage`] of the tests, and then of the pool.
    Coverage,
    /// Replies with a `Vec<settings::Function>`: drafts of `[function]`, the widest first, if the
    /// reference has no `main`.
    Function,
}

impl Question {
    /// Returns the reply as JSON.
    pub fn answer(self, analysis_input: &AnalysisInput) -> serde_json::Result<Vec<u8>> {
        let program = analysis_input.submission();
        match self {
            Self::Grammar => serde_json::to_vec(&grammar::infer(
                program.as_ref().ok(),
                &analysis_input.tests,
            )),
            Self::Probes => serde_json::to_vec(&program.map(|it| probes::inputs(&it))),
            Self::Coverage => serde_json::to_vec(&analysis_input.with_task(|task| {
                Coverage::of(
                    task,
                    analysis_input.tests.iter().chain(&analysis_input.pool),
                )
            })),
            Self::Function => serde_json::to_vec(&program.map(|it| signature::drafts(&it))),
        }
    }
}

fn machine<'p>(program: &'p Program, stdin: &[u8]) -> Machine<'p> {
    Machine::new(program, stdin, LIMITS).logged(true)
}
