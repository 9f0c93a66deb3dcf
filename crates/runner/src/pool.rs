//! Makes an assignment's pool: valid inputs from `input.ctd`, with the reference's outputs.

use std::mem::discriminant;

use proofmark_course::{Input, readable};

use crate::allowance::Allowance;
use crate::{Invalid, JobError, Trial, Workbench, diagnostics};

const SAMPLES: usize = 200;
/// For the inputs and the outputs together.
const POOL_BYTES: usize = 8 << 20;
const ALLOWED_TIMEOUTS: u32 = 8;
const EXAMPLE_CHARS: usize = 300;

pub(crate) fn generate(
    bench: &Workbench,
    warnings: &mut Vec<String>,
) -> Result<Vec<Trial>, JobError> {
    let (Some(grammar), Some(digest)) = (bench.grammar()?, bench.assignment.grammar) else {
        return Ok(Vec::new());
    };
    if !bench.runs_on_stdin_alone() {
        warnings.push(
            "input.ctd: no inputs are generated, since every test passes arguments or files".into(),
        );
        return Ok(Vec::new());
    }
    let samples = grammar.samples(digest.seed(), SAMPLES);
    if samples.is_empty() {
        warnings.push(
            "input.ctd: no input that it admits could be generated; simplify its conditions".into(),
        );
    }

    let (mut pool, mut room) = (Vec::new(), POOL_BYTES);
    let mut first_invalid = None;
    let mut allowance = Allowance::new(bench, ALLOWED_TIMEOUTS);
    for stdin in samples {
        if stdin.len() > room {
            continue;
        }
        if !allowance.take() {
            warnings.push("input.ctd: the reference is slow on its inputs, so fewer are tried; narrow their sizes".into());
            break;
        }
        match bench.expect(&Input::stdin(&*stdin))? {
            Ok(trial) => {
                if let Some(left) = room.checked_sub(stdin.len() + trial.expected.stdout.len()) {
                    room = left;
                    pool.push(trial);
                }
            }
            Err(invalid) => first_invalid = first_invalid.or(Some((stdin, invalid))),
        }
    }
    if let Some((stdin, invalid)) = first_invalid {
        warnings.push(warning(bench, stdin, invalid)?);
    }
    Ok(pool)
}

fn warning(bench: &Workbench, stdin: Vec<u8>, invalid: Invalid) -> Result<String, JobError> {
    let (stdin, invalid) = match invalid {
        // The smallest input that passes a limit would depend on the machine.
        Invalid::TooDemanding(_) => (stdin, invalid),
        Invalid::Faulty(_) => {
            let kind = discriminant(&invalid);
            bench.shrink(stdin, invalid, |candidate| {
                let invalid = bench.expect(&Input::stdin(candidate))?.err();
                Ok(invalid.filter(|invalid| discriminant(invalid) == kind))
            })?
        }
    };
    let (Invalid::TooDemanding(cause) | Invalid::Faulty(cause)) = invalid;
    let example = diagnostics::shortened(&readable(&stdin), EXAMPLE_CHARS);
    Ok(format!(
        "the reference fails on an input that input.ctd admits: {cause}; no student is graded on such inputs, \
         but correct the reference or narrow input.ctd\ninput: {example:?}"
    ))
}
