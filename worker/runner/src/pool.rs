//! Makes an assignment's pool: valid inputs from the grammars or `[function]`, with the reference's results.

use proofmark_model::{Digest, Input};

use proofmark_plan::{Remark, Topic};
use proofmark_search::request::Outputs;

use crate::allowance::Allowance;
use crate::suspicion::{ReferenceFault, origin};
use crate::{Invalid, JobContext, JobError, Trial, Variant, driver, sanitize};

const SAMPLES: usize = 200;
/// The most bytes that the inputs and the outputs may take together.
const POOL_BYTES: usize = 8 << 20;
const ALLOWED_TIMEOUTS: u32 = 8;

fn samples(context: &JobContext) -> Result<Option<Vec<Input>>, JobError> {
    if let Some(contract) = context.contract() {
        let samples = driver::samples(context, contract, SAMPLES)?;
        return Ok(Some(samples.into_iter().map(Input::Call).collect()));
    }
    let (Some(grammar), Some(grammars)) = (context.grammar()?, context.grammars()?) else {
        return Ok(None);
    };
    let text = Vec::from_iter(grammars.texts.into_values()).concat();
    Ok(Some(grammar.samples(Digest::of(&text).seed(), SAMPLES)))
}

pub(crate) fn generate(
    context: &JobContext,
    warnings: &mut Vec<Remark>,
) -> Result<Vec<Trial>, JobError> {
    let Some(samples) = samples(context)? else {
        return Ok(Vec::new());
    };
    let origin = origin(context);
    if samples.is_empty() {
        warnings.push(Remark::about(
            Topic::ValidInputs,
            format!(
                "{origin}: no input that it admits could be generated; simplify its conditions"
            ),
        ));
    }

    let (mut pool, mut room) = (Vec::new(), POOL_BYTES);
    let mut first_invalid = None;
    let mut allowance = Allowance::new(context, ALLOWED_TIMEOUTS);
    let mut interpreted = interpreted_outputs(context, &samples)?.into_iter();
    for input in samples {
        let interpreted = interpreted.next().flatten();
        let size = driver::size(&input)?;
        if size > room {
            continue;
        }
        if !allowance.take() {
            warnings.push(Remark::about(Topic::ValidInputs, format!(
                "{origin}: the reference is slow on its inputs, so fewer are tried; narrow their sizes"
            )));
            break;
        }
        match expect(context, &input, interpreted)? {
            Ok(trial) => {
                if let Some(left) = room.checked_sub(size + trial.expected.bytes()) {
                    room = left;
                    pool.push(trial);
                }
            }
            Err(invalid) => first_invalid = first_invalid.or(Some((input, invalid))),
        }
    }
    // The teacher has not claimed that inferred inputs are valid.
    if let Some((input, invalid)) = first_invalid.filter(|_| context.inferred.get().is_none()) {
        warnings.push(warning(context, input, invalid)?);
    }
    Ok(pool)
}

/// The reference's output on those inputs where the interpreter shows that it has no undefined behaviour.
fn interpreted_outputs(
    context: &JobContext,
    inputs: &[Input],
) -> Result<Vec<Option<String>>, JobError> {
    let reference = &context.assignment.reference;
    let Ok(mut analysis_input) = context.analysis_input(reference, &[], &[])? else {
        return Ok(Vec::new());
    };
    analysis_input.pool = inputs.to_vec();
    let outputs = context.analyse(Outputs { analysis_input }, 1.0)?;
    Ok(outputs.unwrap_or_default())
}

/// Like [`JobContext::expect`]. The sanitizers have nothing to add where the interpreter gave the same output.
fn expect(
    context: &JobContext,
    input: &Input,
    interpreted: Option<String>,
) -> Result<Result<Trial, Invalid>, JobError> {
    let trial = match context.expect_unconfirmed(input, context.limits(Variant::Plain))? {
        Ok(trial) => trial,
        invalid => return Ok(invalid),
    };
    let output = &trial.expected.stdout;
    let is_confirmed = interpreted.is_some_and(|it| *it.as_bytes() == **output)
        && context.accepts(input, output, output)?;
    Ok(match is_confirmed {
        true => Ok(trial),
        false => context.confirm(&trial)?.map(|()| trial),
    })
}

fn warning(context: &JobContext, input: Input, invalid: Invalid) -> Result<Remark, JobError> {
    let (witness, invalid, place) = match invalid {
        // This input is not shrunk, since the smallest one that exceeds a limit would depend on the machine.
        Invalid::TooDemanding(..) => (input, invalid, None),
        Invalid::Faulty(..) => {
            let (input, invalid) = context.shrink(input, invalid, |candidate| {
                let invalid = context.expect(candidate)?.err();
                Ok(invalid.filter(|invalid| matches!(invalid, Invalid::Faulty(..))))
            })?;
            let place = sanitize::place(context, &context.assignment.reference, &input)?;
            (input, invalid, place)
        }
    };
    let (Invalid::TooDemanding(reason, cause) | Invalid::Faulty(reason, cause)) = invalid;
    let fault = ReferenceFault {
        reason,
        cause,
        place,
        witness,
    };
    fault.remark(context)
}
