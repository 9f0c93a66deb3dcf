//! The analyses on small programs, each with its expected verdict beside it.

mod alignments;
mod arguments;
mod certificates;
mod chains;
mod compositions;
mod course_library;
mod coverage;
mod descriptions;
mod exact;
mod exhaustive;
mod files;
mod findings;
mod grammars;
mod kept_state;
mod meaning;
mod mutants;
mod numerics;
mod optimiser;
mod outputs;
mod overflows;
mod parts;
mod proofs;
mod properties;
mod regressions;
mod rounding;
mod rounds;
mod shapes;
mod sizes;
mod sorting;

use std::io::Write;
use std::process::{Command, Stdio};

use proofmark_ir::Unit;
use proofmark_model::settings::Compare;
use proofmark_model::verdict::Proof;
use proofmark_model::{Method, Settings};
use proofmark_search::{AnalysisInput, ProofOutcome, prove};

const HEADERS: &str = "#include <assert.h>\n#include <ctype.h>\n#include <limits.h>\n#include <math.h>\n\
                       #include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#line 1 \"a.c\"\n";

/// A source without `main` is treated as the body of `main`.
fn unit(source: &str) -> Unit {
    let source = if source.contains("main(") {
        source.to_owned()
    } else {
        format!("int main(void) {{ {source} }}")
    };
    let mut gcc = Command::new("gcc")
        .args(["-E", "-std=gnu17", "-O1", "-x", "c", "-"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    gcc.stdin
        .take()
        .unwrap()
        .write_all(format!("{HEADERS}{source}\n").as_bytes())
        .unwrap();
    Unit::new(&gcc.wait_with_output().unwrap().stdout)
}

/// An analysis input with no tests and no pool, so that the verdict comes from the analysis alone.
fn analysis_input(grammar: &str, reference: &str, submission: &str) -> AnalysisInput {
    let mut settings = Settings::default();
    settings.output.compare = Compare::Exact;
    AnalysisInput {
        settings,
        reference: vec![unit(reference)],
        submission: vec![unit(submission)],
        grammar: Some(grammar.into()),
        result_parts: Default::default(),
        contract: None,
        tests: Vec::new(),
        test_names: Vec::new(),
        pool: Vec::new(),
        seed: 1,
    }
}

/// The verdict in a few words.
fn verdict(analysis_input: &AnalysisInput, methods: &[Method]) -> String {
    match on_large_stack(|| prove(analysis_input, methods)) {
        ProofOutcome {
            fault: Some(fault), ..
        } => format!("{:?}", fault.kind),

        ProofOutcome {
            proof: Proof::Proved {
                method, assumes, ..
            },
            ..
        } if assumes.is_empty() => format!("{method:?}"),
        ProofOutcome {
            proof: Proof::Proved { assumes, .. },
            ..
        } => format!("assuming {assumes:?}"),
        ProofOutcome { suspects, .. } if !suspects.is_empty() => "suspect".into(),
        ProofOutcome {
            proof: Proof::Unknown { cause, .. },
            ..
        } => format!("unknown: {cause}"),
        ProofOutcome { proof, .. } => {
            assert!(matches!(proof, Proof::Bounded { .. }), "{proof:?}");
            "bounded".into()
        }
    }
}

/// Runs `work` on a stack that is large enough for the interpreter's recursion, as the analysis
/// does.
fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(256 << 20);
        thread.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}
