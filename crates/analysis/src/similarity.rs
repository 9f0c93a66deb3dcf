//! The parts of the `similarity` job that read source code.

use proofmark_ir::{Dialect, Function, Unit, lower};
use proofmark_similarity::{Fingerprints, Graph};
use serde::{Deserialize, Serialize};

/// A preprocessed program, and which of its functions are the author's work.
#[derive(Debug, Serialize, Deserialize)]
pub struct Authored {
    pub units: Vec<Unit>,
    pub flags: Vec<String>,

    /// A function assignment ignores `main`.
    pub with_main: bool,
}

impl Authored {
    /// `None` if it does not parse.
    pub(crate) fn graph(&self) -> Option<Graph> {
        let program = lower(&self.units, &Dialect::of(&self.flags)).ok()?;
        let is_own = |function: &&Function| {
            program.line(function.at).is_own() && (self.with_main || function.name != "main")
        };
        Some(Graph::of_functions(program.functions.iter().filter(is_own)))
    }
}

pub(crate) fn fingerprints(submissions: &[Vec<Vec<u8>>]) -> Vec<Fingerprints> {
    let of = |files: &Vec<Vec<u8>>| {
        Fingerprints::of(&files.iter().map(Vec::as_slice).collect::<Vec<_>>())
    };
    submissions.iter().map(of).collect()
}
