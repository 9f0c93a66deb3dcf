//! Analyses of the reference that help a teacher to set up an assignment. None of them gives a
//! verdict.

mod coverage;
pub(crate) mod grammar;
pub(crate) mod probes;
pub(crate) mod signature;

use proofmark_interp::{Environment, Folder, Limits, Machine, Run};
use proofmark_ir::Program;
use proofmark_model::Input;

pub use coverage::Coverage;
pub use grammar::Observed;

/// The limits for one run.
const LIMITS: Limits = Limits {
    steps: 3_000_000,
    memory: 64 << 20,
    output: 1 << 20,
    depth: 10_000,
};

/// A run of a whole program, with its log.
fn run(program: &Program, input: &Input) -> Run {
    let Input::Program {
        stdin,
        argv,
        files,
        large_files,
    } = input
    else {
        unreachable!("only a function is called");
    };
    let environment = Environment {
        folder: Some(Folder {
            files: files.keys().cloned().collect(),
            large_files: large_files.keys().cloned().collect(),
            ..Folder::default()
        }),
        keeps_stderr: false,
    };
    let machine = Machine::new(program, stdin, LIMITS).within(environment, files.clone());
    machine.logged(true).run(argv)
}
